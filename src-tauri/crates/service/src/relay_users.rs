//! The container engines that run with the relay's address, and keep it until they restart.

use clearway_core::proxy::url::ProxyUrl;
use clearway_edit::Restart;
use clearway_probe::registry;
use clearway_targets::guest::{self, EngineFix};
use clearway_targets::runtimes::EngineHost;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::engine_hosts::SLACK;
use crate::{App, Snapshot};

/// An engine that could not pull if the relay ended now.
pub struct RelayUser {
    /// Such as `Docker in build`.
    pub title: String,
    /// Empty if only the user can restart it.
    pub(crate) restarts: Vec<Restart>,
}

impl App {
    /// An engine that does not tell its proxy counts if it had the relay in its files and has not been restarted.
    pub async fn relay_users(&self, snapshot: &Snapshot) -> Vec<RelayUser> {
        let (engine_hosts, withdrawn) =
            (self.find_sites(snapshot).await, &snapshot.memory().withdrawn);
        let running = engine_hosts.iter().filter(|engine_host| engine_host.instance.is_running);
        let engines = running.flat_map(|engine_host| {
            engine_host.engines().iter().map(move |one| (engine_host, one))
        });
        let users = engines.map(|(engine_host, engine)| async move {
            let title = engine_host.instance.title_of(engine.kind.title());
            let waits = withdrawn.engines.contains(&title) && !withdrawn.restarted.contains(&title);
            self.uses_relay(snapshot, engine_host, engine).await.unwrap_or(waits).then(|| {
                let plan = engine_host.plan(
                    &snapshot.user,
                    engine,
                    &EngineFix::Proxy(None),
                    &snapshot.proxy_config(),
                );
                RelayUser { title, restarts: plan.map(|plan| plan.restarts).unwrap_or_default() }
            })
        });
        join_all(users).await.into_iter().flatten().collect()
    }

    /// `None` if the engine does not tell.
    pub(crate) async fn uses_relay(
        &self,
        snapshot: &Snapshot,
        engine_host: &EngineHost,
        engine: &guest::ContainerEngine,
    ) -> Option<bool> {
        let deadline = Instant::now() + self.timeout * SLACK;
        let vars = registry::variables(engine_host, engine, &snapshot.vars, deadline).await?;
        let mut proxies = vars.proxies().filter_map(|(_, value)| ProxyUrl::repair(value).ok());
        let (current, former) = (snapshot.relay_port(), &snapshot.memory().ports.former);
        Some(
            proxies.any(|proxy| {
                proxy.endpoint.port == current || former.contains(&proxy.endpoint.port)
            }),
        )
    }
}
