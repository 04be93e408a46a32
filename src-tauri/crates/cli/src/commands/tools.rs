//! `tools`.

use anyhow::Result;
use clearway_service::api::Session;
use clearway_service::api::tools::{ToolState, ToolView, tools};
use clearway_service::snapshot::ShellWait;
use serde_json::json;

use crate::arguments::Format;
use crate::show;

pub(super) async fn list(session: &Session, format: Format) -> Result<()> {
    let tools = tools(session).await?;
    if format.json {
        return show::json(&json!({ "tools": tools }));
    }
    for tool in &tools {
        show::heading(format!("{}  {}", tool.target.id(), state(tool)));
        show::table(tool.holds.iter().map(|row| [row.label.clone(), row.value.clone()]));
        tool.problem.iter().for_each(|problem| show::line(format!("  {problem}")));
    }
    Ok(session.snapshot(ShellWait::Skip).await.check_settings()?)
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
