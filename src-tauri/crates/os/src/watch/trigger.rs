//! How the OS's event sources reach the watcher.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;

const POLL_INTERVAL: Duration = Duration::from_secs(15);

/// Holds one notification until it is awaited, so a burst of OS events becomes one.
pub(super) type Trigger = Arc<Notify>;

#[derive(Clone, Default)]
pub(super) struct Triggers {
    pub(super) network: Trigger,
    pub(super) proxy: Trigger,
    pub(super) files: Trigger,
    pub(super) wake: Trigger,
}

/// The fallback for an event source that has failed to start.
pub(super) fn poll(what: &str, error: &dyn Display, trigger: &Trigger, tasks: &mut JoinSet<()>) {
    tracing::warn!("cannot watch {what} ({error}), so it is read every {POLL_INTERVAL:?}");
    let trigger = trigger.clone();
    tasks.spawn(async move {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            trigger.notify_one();
        }
    });
}
