//! The commands that write.

use std::path::Path;

use anyhow::Result;
use clearway_service::api::status::{Mode, Status};
use clearway_service::{Action, App, UndoScope};
use tokio::time::Instant;

use super::report::outcome;
use crate::arguments::Consent;
use crate::consent::Done;
use crate::{Outcome, show};

/// One fault can hide another, as a dead proxy hides a missing bypass.
const MAX_ROUNDS: usize = 4;

pub(super) async fn fix(engine: &App, route: Option<String>, consent: Consent) -> Result<Outcome> {
    let (mut snapshot, mut vars) = (engine.observe().await, engine.vars().clone());
    let mut status = engine.status(&snapshot, &vars, Instant::now()).await;
    let mut wanted = route.clone();
    for round in 0..MAX_ROUNDS {
        let action = engine.plan_fix(&snapshot, &status.routes, wanted.as_deref()).await?;
        let preview = engine.preview(&action).await?;
        // A restart that has not helped will not help the next time either.
        if !preview.changes_anything() || round > 0 && preview.files.is_empty() {
            if round == 0 && action.sets_variables() {
                show::line("The fix is in place already; this terminal has not read it yet.");
            } else {
                show::line(if round == 0 { "There is nothing that Clearway can fix." } else { "" });
                break;
            }
        }
        let sets_variables = action.sets_variables();
        if consent.carry_out(engine, action).await? == Done::Withheld {
            return Ok(outcome(&only(status, route.as_deref())));
        }
        snapshot = engine.observe().await;
        if sets_variables {
            vars = snapshot.effective.shell.applied_to(engine.vars());
            show::line(
                "Probing with the variables that the next prompt will have. A terminal from before Clearway's first change has to be opened again.",
            );
        }
        status = engine.status(&snapshot, &vars, Instant::now()).await;
        // A web route's id names its way, so a fix may have replaced it.
        wanted.take_if(|name| !status.routes.iter().any(|route| route.is_called(name)));
        if wanted != route {
            break;
        }
    }
    show::status(&status, false);
    status.problems.iter().for_each(show::warning);
    Ok(outcome(&only(status, wanted.as_deref())))
}

fn only(mut status: Status, name: Option<&str>) -> Status {
    status.routes.retain(|route| name.is_none_or(|name| route.is_called(name)));
    status
}

/// A target that is switched on is consent enough, so this does not ask.
pub(super) async fn pick(engine: &App, profile: String, consent: Consent) -> Result<()> {
    let mode = match profile.as_str() {
        "auto" => Mode::Auto,
        "off" => Mode::Off,
        _ => Mode::Pinned(profile),
    };
    let is_off = mode == Mode::Off;
    let action = engine.plan_use(&engine.observe().await, mode).await?;
    let shortfall = action.shortfall();
    if (Consent { yes: true, ..consent }).carry_out(engine, action).await? != Done::Withheld {
        if is_off {
            engine.check_off()?;
            shortfall.map_or(Ok(()), Err)?;
        }
        let now = engine.glance().await.summary();
        match now.mode {
            Mode::Off => show::line("Clearway is off, and your own settings apply."),
            _ => show::line(format!("Profile {} ({}), {}.", now.profile, now.proxy, now.reason)),
        }
    }
    Ok(())
}

pub(super) async fn apply(engine: &App, consent: Consent) -> Result<()> {
    let action = engine.plan_apply(&engine.observe().await).await?;
    conclude(consent, engine, action, ["Applied.", "There is nothing to change."]).await
}

pub(super) async fn trust(engine: &App, file: Option<&Path>, consent: Consent) -> Result<()> {
    let action = engine.plan_trust(&engine.observe().await, file).await?;
    conclude(consent, engine, action, ["Trusted.", "It is trusted already."]).await
}

pub(super) async fn undo(engine: &App, id: Option<u32>, all: bool, consent: Consent) -> Result<()> {
    let which = if all { UndoScope::All } else { id.map_or(UndoScope::Last, UndoScope::Id) };
    let action = engine.plan_undo(&engine.peek().await, which)?;
    conclude(consent, engine, action, ["Undone.", "There is nothing to undo."]).await
}

pub(super) async fn localhost(
    engine: &App,
    cluster: &str,
    verify: bool,
    consent: Consent,
) -> Result<()> {
    let action = engine.plan_localhost(&engine.peek().await, cluster, verify).await?;
    conclude(consent, engine, action, ["Done.", "It points there already."]).await
}

/// Does as much of the action as can be done, and fails if that is not all.
pub(super) async fn conclude(
    consent: Consent,
    engine: &App,
    action: Action,
    [written, nothing_to_write]: [&str; 2],
) -> Result<()> {
    let shortfall = action.shortfall();
    let done = consent.carry_out(engine, action).await?;
    match (shortfall, done) {
        (Some(problem), _) => return Err(problem.into()),
        (None, Done::Written) => show::line(written),
        (None, Done::NothingToWrite) => show::line(nothing_to_write),
        (None, Done::Withheld) => {}
    }
    Ok(())
}
