//! The targets, and their switches.

use anyhow::Result;
use clearway_service::App;
use clearway_service::api::view::{ToolState, ToolView};
use serde_json::json;

use super::change::conclude;
use crate::arguments::{Format, Switched};
use crate::show;

pub(super) async fn list(engine: &App, format: Format) -> Result<()> {
    let snapshot = engine.observe().await;
    let tools = engine.tools(&snapshot).await?;
    if format.json {
        return show::json(&json!({ "tools": tools }));
    }
    for tool in &tools {
        show::heading(format!("{}  {}", tool.target.id(), state(tool)));
        show::table(
            &tool
                .holds
                .iter()
                .map(|fact| [fact.label.clone(), fact.value.clone()])
                .collect::<Vec<_>>(),
        );
        tool.problem.iter().for_each(|problem| show::line(format!("  {problem}")));
    }
    Ok(snapshot.check_settings()?)
}

pub(super) async fn switch(
    engine: &App,
    Switched { target, consent }: Switched,
    on: bool,
) -> Result<()> {
    let action = engine.plan_target(&engine.observe().await, target, on).await?;
    conclude(consent, engine, action, ["Done.", "There is nothing to change."]).await
}

fn state(tool: &ToolView) -> &'static str {
    match tool.state {
        ToolState::Paused => "paused",
        ToolState::Stale => "off, with a proxy of its own that is not this network's",
        ToolState::Changed if tool.on => "on, but something else has changed it",
        _ if tool.on => "on",
        _ if tool.installed => "off",
        _ => "off, and not installed",
    }
}
