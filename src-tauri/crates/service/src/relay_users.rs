//! The container engines that run with the relay's address, and keep it until they restart.

use clearway_core::proxy::url::ProxyUrl;
use clearway_edit::Restart;
use clearway_probe::registry;
use clearway_targets::guest::{self, Mend};
use clearway_targets::runtimes::Site;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::sites::SLACK;
use crate::{Engine, Observation};

/// An engine that could not pull if the relay ended now.
pub struct RelayUser {
    /// Such as `Docker in build`.
    pub title: String,
    /// Empty if only the user can restart it.
    pub(crate) restarts: Vec<Restart>,
}

impl Engine {
    /// An engine that does not tell its proxy counts if it had the relay in its files and has not been restarted.
    pub async fn relay_users(&self, seen: &Observation) -> Vec<RelayUser> {
        let (sites, withdrawn) = (self.find_sites(seen).await, &seen.memory().withdrawn);
        let running = sites.iter().filter(|site| site.instance.is_running);
        let engines = running.flat_map(|site| site.engines().iter().map(move |one| (site, one)));
        let users = engines.map(|(site, engine)| async move {
            let title = site.instance.title_of(engine.kind.title());
            let waits = withdrawn.engines.contains(&title) && !withdrawn.restarted.contains(&title);
            self.uses_relay(seen, site, engine).await.unwrap_or(waits).then(|| {
                let plan = site.plan(&seen.user, engine, &Mend::Proxy(None), &seen.giving());
                RelayUser { title, restarts: plan.map(|plan| plan.restarts).unwrap_or_default() }
            })
        });
        join_all(users).await.into_iter().flatten().collect()
    }

    /// `None` if the engine does not tell.
    pub(crate) async fn uses_relay(
        &self,
        seen: &Observation,
        site: &Site,
        engine: &guest::Engine,
    ) -> Option<bool> {
        let deadline = Instant::now() + self.timeout * SLACK;
        let vars = registry::variables(site, engine, &seen.vars, deadline).await?;
        let mut proxies = vars.proxies().filter_map(|(_, value)| ProxyUrl::repair(value).ok());
        let (current, former) = (seen.relay_port(), &seen.memory().ports.former);
        Some(
            proxies.any(|proxy| {
                proxy.endpoint.port == current || former.contains(&proxy.endpoint.port)
            }),
        )
    }
}
