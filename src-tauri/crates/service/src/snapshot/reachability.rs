//! Tests the profiles' `reachable` rules. Nobody waits long for a result: a late one corrects the choice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use clearway_core::network::Network;
use clearway_core::proxy::Endpoint;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

/// Allows for two lost packets.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Clone, Default)]
pub(crate) struct Reachability {
    results: watch::Sender<Results>,
    changed: Arc<Notify>,
}

#[derive(Default)]
struct Results {
    network: Network,
    /// Goes up with each network, so that a result from the one before is ignored.
    generation: u64,
    reachable: BTreeSet<Endpoint>,
    /// Whether the latest test of each endpoint has finished.
    is_done: BTreeMap<Endpoint, bool>,
}

impl Reachability {
    /// The endpoints that have answered on this network, after waiting at most `wait` for the others.
    pub(crate) async fn check(
        &self,
        endpoints: &BTreeSet<Endpoint>,
        network: &Network,
        wait: Duration,
    ) -> BTreeSet<Endpoint> {
        self.results.send_modify(|results| {
            if results.network != *network {
                let (network, generation) = (network.clone(), results.generation + 1);
                *results = Results { network, generation, ..Results::default() };
            }
            for endpoint in endpoints {
                results.is_done.entry(endpoint.clone()).or_insert_with(|| {
                    tokio::spawn(self.clone().test(endpoint.clone(), results.generation));
                    false
                });
            }
        });
        let all_done = |results: &Results| {
            endpoints.iter().all(|endpoint| results.is_done.get(endpoint) != Some(&false))
        };
        let _ = timeout(wait, async { self.results.subscribe().wait_for(all_done).await.is_ok() })
            .await;
        &self.results.borrow().reachable & endpoints
    }

    /// Has the next `check` test every endpoint again. The old results stand until then.
    pub(crate) fn recheck(&self) {
        self.results.send_modify(|results| results.is_done.retain(|_, is_done| !*is_done));
    }

    /// Waits for a result that differs from the one before.
    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    async fn test(self, endpoint: Endpoint, generation: u64) {
        let is_reachable =
            clearway_dial::reachable(&endpoint, Instant::now() + CONNECT_TIMEOUT).await;
        self.results.send_modify(|results| {
            if results.generation != generation {
                return;
            }
            results.is_done.insert(endpoint.clone(), true);
            let has_changed = if is_reachable {
                results.reachable.insert(endpoint)
            } else {
                results.reachable.remove(&endpoint)
            };
            if has_changed {
                self.changed.notify_one();
            }
        });
    }
}
