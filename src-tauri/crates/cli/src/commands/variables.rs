//! The profile's variables for one shell or one command, with no file written.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use clearway_core::redact::mask_value;
use clearway_core::shell::Shell;
use clearway_service::{App, Snapshot};

use crate::arguments::Format;
use crate::show;

pub(super) async fn env(engine: &App, shell: Option<Shell>, format: Format) -> Result<()> {
    if engine.must_stay_out() {
        return Ok(());
    }
    let snapshot = observe(engine).await?;
    let (vars, withheld) = snapshot.printable(engine.vars());
    withheld.iter().for_each(show::warning);
    if format.json {
        let shown = vars.proxies().chain(vars.bypass_lists());
        let shown: BTreeMap<_, _> = shown.map(|(name, value)| (name, mask_value(value))).collect();
        return show::json(&serde_json::json!({ "variables": shown }));
    }
    anstream::print!("{}", snapshot.exports(shell, engine.vars()));
    Ok(())
}

/// Returns only if the command cannot be started.
pub(super) async fn exec(engine: &App, command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("name a command after --")?;
    let (before, after) = (engine.vars(), observe(engine).await?.applied_to(engine.vars()));
    let mut command = Command::new(engine.find_program(program));
    // Only the differences, so that a value which is not text gets through whole.
    command.args(arguments).envs(after.iter().filter(|&(name, new)| before.raw(name) != Some(new)));
    for (name, _) in before.iter().filter(|(name, _)| after.raw(name).is_none()) {
        command.env_remove(name);
    }
    let error = clearway_service::exec(&mut command);
    Err(anyhow!("cannot run `{}`: {error}", program.display()))
}

async fn observe(engine: &App) -> Result<Snapshot> {
    let snapshot = engine.observe().await;
    snapshot.check_settings()?;
    snapshot.effective.problem.iter().filter(|_| !snapshot.is_off()).for_each(show::warning);
    if let Some(relay) = &snapshot.effective.relay {
        engine.ensure_relay(relay.endpoint.port).await?;
    }
    Ok(snapshot)
}
