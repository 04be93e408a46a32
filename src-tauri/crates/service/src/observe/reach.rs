//! The answers to `reachable` rules. Nobody waits long for one: a late answer corrects the choice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use clearway_core::network::Network;
use clearway_core::proxy::endpoint::Endpoint;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

/// Allows for two lost packets.
const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Clone, Default)]
pub(crate) struct Reach {
    known: watch::Sender<Known>,
    news: Arc<Notify>,
}

#[derive(Default)]
struct Known {
    network: Network,
    /// Goes up with the network, so that an answer from the one before is dropped.
    visit: u64,
    reached: BTreeSet<Endpoint>,
    /// Whether each endpoint's latest question has its answer.
    asked: BTreeMap<Endpoint, bool>,
}

impl Reach {
    /// Those of `wanted` that have answered on this network, after waiting at most `wait` for more.
    pub(crate) async fn of(
        &self,
        wanted: &BTreeSet<Endpoint>,
        network: &Network,
        wait: Duration,
    ) -> BTreeSet<Endpoint> {
        self.known.send_modify(|known| {
            if known.network != *network {
                let (network, visit) = (network.clone(), known.visit + 1);
                *known = Known { network, visit, ..Known::default() };
            }
            for endpoint in wanted {
                known.asked.entry(endpoint.clone()).or_insert_with(|| {
                    tokio::spawn(self.clone().ask(endpoint.clone(), known.visit));
                    false
                });
            }
        });
        let answered =
            |known: &Known| wanted.iter().all(|one| known.asked.get(one) != Some(&false));
        let _ =
            timeout(wait, async { self.known.subscribe().wait_for(answered).await.is_ok() }).await;
        &self.known.borrow().reached & wanted
    }

    /// The old answers stand until the new ones are in.
    pub(crate) fn ask_again(&self) {
        self.known.send_modify(|known| known.asked.retain(|_, answered| !*answered));
    }

    /// Ends when an answer differs from the one before.
    pub(crate) async fn changed(&self) {
        self.news.notified().await;
    }

    async fn ask(self, endpoint: Endpoint, visit: u64) {
        let reached = clearway_dial::reachable(&endpoint, Instant::now() + TIMEOUT).await;
        self.known.send_modify(|known| {
            if known.visit != visit {
                return;
            }
            known.asked.insert(endpoint.clone(), true);
            if if reached {
                known.reached.insert(endpoint)
            } else {
                known.reached.remove(&endpoint)
            } {
                self.news.notify_one();
            }
        });
    }
}
