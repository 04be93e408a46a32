//! What the background service does when it is to end for good: after `stop`, or once its program is deleted.

use std::time::Duration;

use clearway_core::backoff::retry_delay;
use tokio::time::{Instant, sleep, timeout};

use super::hub::Hub;
use crate::App;
use crate::api::Event;
use crate::program::is_installed;

/// An upgrade may delete the program a moment before it puts the new one there.
const UPGRADE_TIMEOUT: Duration = Duration::from_secs(5);
const UPGRADE_POLL: Duration = Duration::from_millis(100);

/// Never returns. It ends the service by [`Event::Quit`].
pub(super) async fn watch(hub: &Hub) {
    let engine = &hub.engine;
    loop {
        hub.refreshed.notified().await;
        if is_deleted().await {
            // The relay goes on until logout, for the programs that have its address.
            take_address_out(engine, true).await;
            while !is_installed() {
                hub.refreshed.notified().await;
            }
            tracing::info!("Clearway's program is back");
            engine.note(|memory| memory.stopped = false).await;
            let _ = hub.refresh().await;
        } else if has_drained(hub).await {
            let _ = hub.events.send(Event::Quit);
        }
    }
}

/// Gives an upgrade the time to put the program back.
pub(super) async fn is_deleted() -> bool {
    let deadline = Instant::now() + UPGRADE_TIMEOUT;
    while !is_installed() {
        if Instant::now() >= deadline {
            return true;
        }
        sleep(UPGRADE_POLL).await;
    }
    false
}

/// The user's own files come first, since a prompt for root's rights may never be answered.
pub(super) async fn take_address_out(engine: &App, may_ask: bool) {
    tracing::warn!("Clearway's program has been deleted, so the relay's address is taken out");
    for with_root in [false].into_iter().chain(may_ask.then_some(true)) {
        let snapshot = engine.peek().await;
        let action =
            engine.blocking(move |engine| Ok(engine.plan_stop_for_good(&snapshot, with_root)));
        match async { engine.perform(action.await?).await }.await {
            Ok(notes) => notes.iter().for_each(|note| tracing::warn!("{note}")),
            Err(error) => tracing::error!("{error}"),
        }
    }
}

/// After `stop`, waits until nothing needs the relay. False if the service is to go on.
async fn has_drained(hub: &Hub) -> bool {
    let engine = &hub.engine;
    let is_stopped = || engine.store.read().memory.stopped;
    let mut rounds = 0;
    while is_stopped() {
        rounds += 1;
        let resumed = async {
            while is_stopped() {
                hub.refreshed.notified().await;
            }
        };
        // Nothing announces that an engine has restarted.
        if timeout(retry_delay(rounds), resumed).await.is_ok() {
            hub.refreshed.notify_one();
            return false;
        }
        let left = engine.blocking(|engine| Ok(engine.left_with_relay())).await;
        if left.is_ok_and(|left| left.is_empty())
            && engine.relay_users(&engine.observe().await).await.is_empty()
        {
            return is_stopped();
        }
    }
    false
}
