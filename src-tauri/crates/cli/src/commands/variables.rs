//! `env` and `exec`, which write no file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use clearway_core::redact::mask_value;
use clearway_core::shell::Shell;
use clearway_os::process;
use clearway_service::api::{Session, env};
use clearway_service::snapshot::Snapshot;

use crate::arguments::Format;
use crate::show;

pub(super) async fn env(session: &Session, shell: Option<Shell>, format: Format) -> Result<()> {
    if env::is_suppressed(session) {
        return Ok(());
    }
    let snapshot = prepare(session).await?;
    let (vars, warning) = env::printable(&snapshot, session.vars());
    warning.iter().for_each(show::warning);
    if format.json {
        let shown = vars.proxies().chain(vars.bypass_lists());
        let shown: BTreeMap<_, _> = shown.map(|(name, value)| (name, mask_value(value))).collect();
        return show::json(&serde_json::json!({ "variables": shown }));
    }
    anstream::print!("{}", env::export_commands(&snapshot, shell, session.vars()));
    Ok(())
}

/// Returns only if the command cannot be started.
pub(super) async fn exec(session: &Session, command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("Name a command after --.")?;
    let (before, after) = (session.vars(), prepare(session).await?.applied_to(session.vars()));
    // Windows by itself would not find `npm.cmd` for `npm`.
    let found =
        program.to_str().filter(|_| cfg!(windows)).and_then(|name| process::which(name, before));
    let mut command = Command::new(found.unwrap_or_else(|| program.into()));
    // Only the differences are set, so that a value which is not Unicode is passed on unchanged.
    command.args(arguments).envs(after.iter().filter(|&(name, new)| before.raw(name) != Some(new)));
    for (name, _) in before.iter().filter(|(name, _)| after.raw(name).is_none()) {
        command.env_remove(name);
    }
    Err(anyhow!("Cannot run `{}`: {}", program.display(), process::exec(&mut command)))
}

async fn prepare(session: &Session) -> Result<Arc<Snapshot>> {
    let snapshot = env::prepare(session).await?;
    snapshot.effective.problem.iter().filter(|_| !snapshot.is_off()).for_each(show::warning);
    Ok(snapshot)
}
