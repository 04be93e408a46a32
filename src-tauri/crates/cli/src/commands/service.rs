//! Starting and ending the background service, so that no tool is left with a dead address.

use std::io::{IsTerminal, stdin};
use std::path::Path;

use anyhow::{Result, ensure};
use clearway_service::{App, Client, RelayUser};

use crate::arguments::{Consent, Ending};
use crate::consent::Done;
use crate::{Outcome, show};

/// A target that is switched on is consent enough, so this asks only for a restart or root's rights.
pub(super) async fn start(engine: &App, consent: Consent) -> Result<()> {
    if !consent.dry_run {
        engine.start_service().await?;
        let plain = engine.plan_start(&engine.observe().await, false).await?;
        engine.perform(plain).await?;
    }
    let rest = engine.plan_start(&engine.observe().await, true).await?;
    let needs_answer = engine.preview(&rest).await?.changes_anything();
    let answer = if needs_answer { or_only_shown(consent) } else { consent };
    match answer.carry_out(engine, rest).await? {
        _ if consent.dry_run => {}
        Done::Withheld => {
            show::line("Started. `clearway start --yes` also makes the change above.")
        }
        Done::Written | Done::NothingToWrite => show::line("Started."),
    }
    Ok(())
}

pub(super) async fn restart(engine: &App) -> Result<()> {
    engine.end_service().await?;
    engine.start_service().await?;
    show::line("Restarted.");
    Ok(())
}

/// Like Off, it takes the address out without asking.
pub(super) async fn stop(engine: &App, ending: Ending) -> Result<()> {
    let was_running = Client::for_this_user()?.is_running().await;
    let action = engine.plan_stop(&engine.peek().await);
    if ending.consent.dry_run {
        ending.consent.carry_out(engine, action).await?;
        return offer_restarts(engine, ending).await.map(drop);
    }
    engine.perform(action).await?.iter().for_each(show::line);
    end(engine, ending, was_running).await
}

/// Ends the service once the address is out of every file and every running engine.
pub(super) async fn end(engine: &App, ending: Ending, was_running: bool) -> Result<()> {
    let left = engine.left_with_relay();
    ensure!(
        left.is_empty(),
        "the relay's address is still in {}, so the background service has not been stopped; mend that, and run this again",
        left.join(", ")
    );
    let users = offer_restarts(engine, ending).await?;
    let titles = users.iter().map(|user| user.title.as_str()).collect::<Vec<_>>().join(", ");
    if users.is_empty() {
        engine.end_service().await?;
        show::line(if was_running { "Stopped." } else { "Clearway is not running." });
    } else if was_running {
        show::line(format!(
            "Still using the relay: {titles}. The background service forwards until you have restarted each, and then ends."
        ));
    } else {
        show::warning(format!("restart {titles}, which cannot pull with the relay's address"));
    }
    Ok(())
}

/// For a shell that cannot tell from the pid file.
pub(super) async fn listens(state: &Path, port: u16) -> Outcome {
    let listens = Client::for_state(state).relay_listens_on(port).await;
    if listens { Outcome::Fine } else { Outcome::CouldNot }
}

/// Gives the engines that still use the relay afterwards.
pub(super) async fn offer_restarts(engine: &App, ending: Ending) -> Result<Vec<RelayUser>> {
    let users = engine.relay_users(&engine.observe().await).await;
    let action = engine.plan_restarts(&users);
    let preview = engine.preview(&action).await?;
    if ending.no_restart || !preview.changes_anything() {
        return Ok(users);
    }
    show::preview(&preview, false);
    if !or_only_shown(ending.consent).is_given()? {
        return Ok(users);
    }
    engine.perform(action).await?;
    engine.note_restarted(&users).await;
    Ok(engine.relay_users(&engine.observe().await).await)
}

/// A script that cannot be asked goes on without the part that needs an answer.
fn or_only_shown(consent: Consent) -> Consent {
    Consent { dry_run: consent.dry_run || !consent.yes && !stdin().is_terminal(), ..consent }
}
