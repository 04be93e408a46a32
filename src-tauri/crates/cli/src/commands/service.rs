//! `start`, `stop`, `restart` and `uninstall`.

use std::io::{IsTerminal, stdin};
use std::path::Path;

use anyhow::Result;
use clearway_service::api::service::{self, RelayUser};
use clearway_service::api::{Session, changes};
use clearway_service::ipc::Client;

use crate::arguments::{Consent, Ending};
use crate::consent::Review;
use crate::outcome::Outcome;
use crate::show;

/// Turning a target on is consent enough, so this asks only before a restart or using root.
pub(super) async fn start(session: &Session, consent: Consent) -> Result<()> {
    if !consent.dry_run {
        service::start(session).await?;
    }
    let offer = service::plan_start(session).await?;
    let answer =
        if offer.preview.changes_anything() { dry_run_in_scripts(consent) } else { consent };
    match answer.review(session, &offer).await? {
        _ if consent.dry_run => {}
        Review::Declined => show::line(
            "Started. The change above was skipped. Run `clearway start --yes` to make it.",
        ),
        Review::Written | Review::NothingToWrite => show::line("Started."),
    }
    Ok(())
}

pub(super) async fn restart(session: &Session) -> Result<()> {
    service::restart(session).await?;
    show::line("Restarted.");
    Ok(())
}

/// Like `use off`, it removes the relay's address without asking.
pub(super) async fn stop(session: &Session, ending: Ending) -> Result<()> {
    let was_running = Client::for_this_user()?.is_running().await;
    let offer = service::plan_stop(session).await?;
    if ending.consent.dry_run {
        ending.consent.review(session, &offer).await?;
        return offer_restarts(session, ending).await.map(drop);
    }
    changes::accept(session, offer.id).await?.iter().for_each(show::line);
    end(session, ending, was_running).await?;
    Ok(offer.error.map_or(Ok(()), Err)?)
}

pub(super) async fn uninstall(session: &Session, ending: Ending) -> Result<()> {
    let was_running = Client::for_this_user()?.is_running().await;
    let offer = service::plan_uninstall(session).await?;
    match ending.consent.review(session, &offer).await? {
        Review::Declined if ending.consent.dry_run => {
            offer_restarts(session, ending).await.map(drop)
        }
        Review::Declined => Ok(()),
        Review::Written | Review::NothingToWrite => {
            end(session, ending, was_running).await?;
            changes::check_undone(changes::history(session).await?)?;
            Ok(offer.error.map_or(Ok(()), Err)?)
        }
    }
}

/// For a shell that cannot tell from the pid file whether the relay is up.
pub(super) async fn listens(state: &Path, port: u16) -> Outcome {
    if Client::for_state(state).relay_listens_on(port).await {
        Outcome::Success
    } else {
        Outcome::Error
    }
}

/// Ends the service once the relay's address is gone from every file and every running engine.
async fn end(session: &Session, ending: Ending, was_running: bool) -> Result<()> {
    service::check_safe_to_end(session)
        .inspect_err(|_| show::aside("The background service has not been stopped."))?;
    let users = offer_restarts(session, ending).await?;
    let titles = show::list(users.iter().map(|user| &user.title));
    if users.is_empty() {
        // Since this command began, the service may have started, or ended by itself.
        let has_stopped = service::end(session).await? || was_running;
        show::line(if has_stopped { "Stopped." } else { "Clearway is not running." });
    } else if Client::for_this_user()?.is_running().await {
        show::line(format!(
            "Still using the relay: {titles}. The background service keeps running until you restart them, then stops."
        ));
    } else {
        show::warning(format!(
            "Restart {titles}. A container engine cannot pull while it still has the relay's address."
        ));
    }
    Ok(())
}

/// Returns the engines that still use the relay afterwards.
async fn offer_restarts(session: &Session, ending: Ending) -> Result<Vec<RelayUser>> {
    let users = service::relay_users(session).await;
    let offer = service::plan_restarts(session, &users).await?;
    if ending.no_restart || !offer.preview.changes_anything() {
        return Ok(users);
    }
    show::preview(&offer.preview, false);
    if !dry_run_in_scripts(ending.consent).is_given()? {
        return Ok(users);
    }
    changes::accept(session, offer.id).await?;
    service::record_restarts(session, &users).await;
    Ok(service::relay_users(session).await)
}

/// A script cannot be asked, so it goes on without the part that needs an answer.
fn dry_run_in_scripts(consent: Consent) -> Consent {
    Consent { dry_run: consent.dry_run || !consent.yes && !stdin().is_terminal(), ..consent }
}
