//! Ends the background service for good: after `clearway stop`, or once its program has been deleted.

use std::time::Duration;

use clearway_core::backoff::retry_delay;
use tokio::time::{Instant, sleep, timeout};

use crate::context::AppContext;
use crate::handle::DaemonHandle;
use crate::ipc::Push;
use crate::program::is_installed;
use crate::snapshot::{self, ShellWait};
use crate::{action, engines, plan};

/// An upgrade may delete the program a moment before it installs the new one.
const UPGRADE_TIMEOUT: Duration = Duration::from_secs(5);
const UPGRADE_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Never returns. It ends the service with [`Push::Quit`].
pub(super) async fn watch(app: &AppContext, handle: &DaemonHandle) {
    loop {
        handle.refreshed.notified().await;
        if is_deleted().await {
            // The relay keeps running until logout, for the programs that have its address.
            remove_relay_address(app, true).await;
            while !is_installed() {
                handle.refreshed.notified().await;
            }
            tracing::info!("Clearway's program is back");
            app.try_persist(|saved| saved.stopped = false).await;
            let _ = handle.reload().await;
        } else if has_drained(app, handle).await {
            handle.push(Push::Quit);
        }
    }
}

/// Waits long enough for an upgrade to put the program back.
pub(super) async fn is_deleted() -> bool {
    let deadline = Instant::now() + UPGRADE_TIMEOUT;
    while !is_installed() {
        if Instant::now() >= deadline {
            return true;
        }
        sleep(UPGRADE_POLL_INTERVAL).await;
    }
    false
}

/// The user's own files come first, since a prompt for root's rights may never be answered.
pub(super) async fn remove_relay_address(app: &AppContext, may_prompt: bool) {
    tracing::warn!(
        "Clearway's program has been deleted, so the relay's address is removed from your tools"
    );
    for with_root in [false, true].into_iter().filter(|&with_root| may_prompt || !with_root) {
        let snapshot = snapshot::take(app, ShellWait::Skip).await;
        let planned =
            app.blocking(move |app| Ok(plan::stop::after_deletion(app, &snapshot, with_root)));
        match async { action::perform(app, planned.await?).await }.await {
            Ok(notes) => notes.iter().for_each(|note| tracing::warn!("{note}")),
            Err(error) => tracing::error!("{error}"),
        }
    }
}

/// After `clearway stop`, waits until nothing needs the relay. Returns false if the service is to go on.
async fn has_drained(app: &AppContext, handle: &DaemonHandle) -> bool {
    let is_stopped = || app.store.read().persisted.stopped;
    let mut attempts = 0;
    while is_stopped() {
        attempts += 1;
        let resumed = async {
            while is_stopped() {
                handle.refreshed.notified().await;
            }
        };
        // The OS does not announce that a container engine has restarted, so this polls.
        if timeout(retry_delay(attempts), resumed).await.is_ok() {
            handle.refreshed.notify_one();
            return false;
        }
        if app.blocking(plan::stop::check_safe_to_end).await.is_ok()
            && engines::relay_users(app, &snapshot::take(app, ShellWait::Full).await)
                .await
                .is_empty()
        {
            return is_stopped();
        }
    }
    false
}
