//! Asks the forwarders in WSL distros whether a connection is their user's.
//!
//! In mirrored mode a forwarder cannot listen, since the relay has the port. The distro's programs then reach
//! the relay directly, from sockets that only the distro can see.

use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};
use tokio::time::timeout;

/// Leaves time for the background service to find a distro that has just started, and start its forwarder.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(10);
/// For forwarders that are running, before others are looked for.
const QUERY_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_QUEUED: usize = 64;

#[derive(Default)]
pub(crate) struct ForwarderRegistry {
    running: watch::Sender<Vec<mpsc::Sender<OwnerQuery>>>,
    missing: Notify,
}

/// Whether the connection from this port of 127.0.0.1 is the user's. Dropping it says no.
pub(crate) struct OwnerQuery {
    pub(crate) source_port: u16,
    confirmed: mpsc::Sender<()>,
}

impl OwnerQuery {
    pub(crate) fn confirm(self) {
        let _ = self.confirmed.try_send(());
    }
}

impl ForwarderRegistry {
    /// Adds a forwarder, until its queries are dropped.
    pub(crate) fn join(&self) -> mpsc::Receiver<OwnerQuery> {
        let (sender, queries) = mpsc::channel(MAX_QUEUED);
        self.running.send_modify(|running| {
            running.retain(|forwarder| !forwarder.is_closed());
            running.push(sender);
        });
        queries
    }

    /// Whether any says yes, of those that run now or start soon.
    pub(crate) async fn confirm(&self, source_port: u16) -> bool {
        // Elsewhere, a connection with no owner is nearly always one that its client has closed.
        if !cfg!(windows) && self.running.borrow().is_empty() {
            return false;
        }
        let (confirmed, mut confirmations) = mpsc::channel(1);
        let mut running = self.running.subscribe();
        let ask_each = async {
            loop {
                let forwarders = running.borrow_and_update().clone();
                for forwarder in forwarders {
                    let query = OwnerQuery { source_port, confirmed: confirmed.clone() };
                    let _ = timeout(QUERY_TIMEOUT, forwarder.send(query)).await;
                }
                if timeout(QUERY_TIMEOUT, running.changed()).await.is_err() {
                    self.missing.notify_one();
                    let _ = running.changed().await;
                }
            }
        };
        tokio::select! {
            response = timeout(CONFIRM_TIMEOUT, confirmations.recv()) => response.is_ok(),
            never = ask_each => never,
        }
    }

    /// Ends when a connection is waiting that none has confirmed. Cancel-safe.
    pub(crate) async fn missing(&self) {
        self.missing.notified().await;
    }
}
