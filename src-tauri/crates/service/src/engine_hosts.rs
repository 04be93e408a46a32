//! The container engines that this user has, and their routes.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::proxy::url::ProxyUrl;
use clearway_core::proxy::vars::Vars;
use clearway_core::route::Route;
use clearway_probe::registry::protocol::Image;
use clearway_probe::registry::{self, ContainerProbe, FixContext};
use clearway_probe::{Probe, ProbeContext, engine_hosts};
use clearway_targets::guest::{GuestProxyConfig, HostAccess};
use clearway_targets::runtimes::EngineHost;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::api::view::LabeledValue;
use crate::{App, Snapshot, routes};

/// Where nobody waits for a status, a slow runtime gets this many times the usual timeout.
pub(crate) const SLACK: u32 = 4;

impl App {
    pub(crate) async fn find_sites(&self, snapshot: &Snapshot) -> Vec<EngineHost> {
        self.find_sites_within(snapshot, self.timeout * SLACK).await
    }

    pub(crate) async fn find_sites_within(
        &self,
        snapshot: &Snapshot,
        patience: Duration,
    ) -> Vec<EngineHost> {
        let searches = engine_hosts::searches(
            &snapshot.user,
            &snapshot.settings().vms,
            Instant::now() + patience,
        );
        join_all(searches).await.concat()
    }

    /// Probes each runtime's engines as soon as they are found.
    pub(crate) async fn registry_routes(
        &self,
        snapshot: &Snapshot,
        ctx: &ProbeContext,
    ) -> Vec<Route> {
        let searches =
            engine_hosts::searches(&snapshot.user, &snapshot.settings().vms, ctx.deadline)
                .into_iter();
        let probed =
            searches.map(|search| async { routes::run(snapshot.pulls(&search.await), ctx).await });
        join_all(probed).await.concat()
    }

    /// Starts a container on the engine of the route with this id, or on every engine that builds images.
    pub async fn container_routes(&self, snapshot: &Snapshot, route: Option<&str>) -> Vec<Route> {
        let probes = &snapshot.settings().probes;
        let Some(of) = probes.registries.first().and_then(|name| Image::parse(name)) else {
            return Vec::new();
        };
        let bundle = snapshot.effective.shell.ca_bundle.as_deref();
        let container = ContainerProbe {
            image: &probes.container,
            registry_image: &of,
            bundle,
            vars: &snapshot.vars,
        };
        let engine_hosts = self.find_sites(snapshot).await;
        let wanted = route.map(|route| snapshot.engine_of(&engine_hosts, route));
        let engines = engine_hosts.iter().flat_map(|engine_host| {
            engine_host.engines().iter().map(move |engine| (engine_host, engine))
        });
        let engines = engines.filter(|&one| wanted.is_none_or(|wanted| wanted == Some(one)));
        join_all(engines.map(|(engine_host, engine)| container.probe(engine_host, engine)))
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    /// Each engine with its proxy, or why that is not known.
    pub(crate) async fn engine_facts(
        &self,
        snapshot: &Snapshot,
        engine_hosts: &[EngineHost],
    ) -> Vec<LabeledValue> {
        let mut facts = Vec::new();
        let told = self.told(snapshot, engine_hosts).await;
        for engine_host in engine_hosts {
            let own = told.iter().filter(|(other, ..)| *other == engine_host);
            facts.extend(own.map(|(_, title, vars)| {
                let proxy = vars
                    .as_ref()
                    .map(|vars| vars.proxies().next().map_or("no proxy", |(_, value)| value));
                let unknown = if engine_host.instance.is_running {
                    "does not say what its proxy is"
                } else {
                    "it is stopped"
                };
                LabeledValue::new(
                    title,
                    clearway_core::redact::mask_value(proxy.unwrap_or(unknown)),
                )
            }));
            let why = engine_host
                .guest_info
                .as_ref()
                .err()
                .map_or("no container engine runs there".to_owned(), ToString::to_string);
            facts.extend(
                engine_host
                    .engines()
                    .is_empty()
                    .then(|| LabeledValue::new(&engine_host.instance.name, why)),
            );
        }
        facts
    }

    /// Where engines have a proxy on `port`, and the gateways of the settings' VMs.
    pub(crate) async fn relay_addresses(
        &self,
        snapshot: &Snapshot,
        engine_hosts: &[EngineHost],
        port: u16,
    ) -> Vec<IpAddr> {
        let told =
            self.told(snapshot, engine_hosts).await.into_iter().filter_map(|(.., vars)| vars);
        let ours = |vars: Vars| {
            let mut proxies = vars.proxies().filter_map(|(_, value)| ProxyUrl::repair(value).ok());
            proxies.find(|proxy| proxy.endpoint.port == port)?.endpoint.ip()
        };
        let is_named = |engine_host: &&EngineHost| {
            engine_host.instance.host == HostAccess::GatewayOr(None)
                && snapshot.settings().vms.iter().any(|vm| vm.name == engine_host.instance.id)
        };
        let gateways = engine_hosts
            .iter()
            .filter(is_named)
            .filter_map(|engine_host| engine_host.guest_info.as_ref().ok()?.uplink.as_ref());
        told.filter_map(ours).chain(gateways.map(|&(_, gateway)| gateway.into())).collect()
    }

    async fn told<'s>(
        &self,
        snapshot: &Snapshot,
        engine_hosts: &'s [EngineHost],
    ) -> Vec<(&'s EngineHost, String, Option<Vars>)> {
        let (deadline, mut asking) = (Instant::now() + self.timeout / 2, Vec::new());
        for engine_host in engine_hosts {
            for engine in engine_host.engines() {
                asking.push(async move {
                    let title = engine_host.instance.title_of(engine.kind.title());
                    (
                        engine_host,
                        title,
                        registry::variables(engine_host, engine, &snapshot.vars, deadline).await,
                    )
                });
            }
        }
        join_all(asking).await
    }
}

impl Snapshot {
    pub(crate) fn proxy_config(&self) -> GuestProxyConfig {
        let relay = self.effective.relay.as_ref().map(|relay| relay.endpoint.port);
        let (bypass, network) = (self.effective.shell.bypass_entries(), self.network.clone());
        GuestProxyConfig { relay, bypass, network, is_relay_missing: self.expressible().is_err() }
    }

    pub(crate) fn pulls(&self, engine_hosts: &[EngineHost]) -> Vec<Probe> {
        let means =
            Arc::new(FixContext { user: self.user.clone(), proxy_config: self.proxy_config() });
        engine_hosts
            .iter()
            .flat_map(|engine_host| {
                registry::probes(engine_host, &self.settings().probes.registries, &means)
            })
            .collect()
    }

    /// The engine whose route has this id.
    pub(crate) fn engine_of<'s>(
        &self,
        engine_hosts: &'s [EngineHost],
        route: &str,
    ) -> Option<(&'s EngineHost, &'s clearway_targets::guest::ContainerEngine)> {
        let mut images = self.settings().probes.registries.iter();
        let route =
            images.find_map(|image| route.strip_suffix(&format!(":{image}"))).unwrap_or(route);
        let mut engines = engine_hosts.iter().flat_map(|engine_host| {
            engine_host.engines().iter().map(move |engine| (engine_host, engine))
        });
        engines.find(|(engine_host, engine)| engine_host.route_id(Some(engine)) == route)
    }
}
