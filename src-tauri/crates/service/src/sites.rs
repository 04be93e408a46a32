//! The container engines that this user has, and their routes.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::proxy::url::ProxyUrl;
use clearway_core::proxy::vars::Vars;
use clearway_core::route::Route;
use clearway_probe::registry::protocol::Image;
use clearway_probe::registry::{self, Container, Means};
use clearway_probe::{Probe, Scene, sites};
use clearway_targets::guest::{Giving, HostAt};
use clearway_targets::runtimes::Site;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::api::view::Fact;
use crate::{Engine, Observation, routes};

/// Where nobody waits for a status, a slow runtime gets this many times the usual timeout.
pub(crate) const SLACK: u32 = 4;

impl Engine {
    pub(crate) async fn find_sites(&self, seen: &Observation) -> Vec<Site> {
        self.find_sites_within(seen, self.timeout * SLACK).await
    }

    pub(crate) async fn find_sites_within(
        &self,
        seen: &Observation,
        patience: Duration,
    ) -> Vec<Site> {
        let searches = sites::searches(&seen.user, &seen.settings().vms, Instant::now() + patience);
        join_all(searches).await.concat()
    }

    /// Probes each runtime's engines as soon as they are found.
    pub(crate) async fn registry_routes(&self, seen: &Observation, scene: &Scene) -> Vec<Route> {
        let searches =
            sites::searches(&seen.user, &seen.settings().vms, scene.deadline).into_iter();
        let probed =
            searches.map(|search| async { routes::run(seen.pulls(&search.await), scene).await });
        join_all(probed).await.concat()
    }

    /// Starts a container on the engine of the route with this id, or on every engine that builds images.
    pub async fn container_routes(&self, seen: &Observation, route: Option<&str>) -> Vec<Route> {
        let probes = &seen.settings().probes;
        let Some(of) = probes.registries.first().and_then(|name| Image::parse(name)) else {
            return Vec::new();
        };
        let bundle = seen.handout.shell.ca_bundle.as_deref();
        let container = Container { image: &probes.container, of: &of, bundle, vars: &seen.vars };
        let sites = self.find_sites(seen).await;
        let wanted = route.map(|route| seen.engine_of(&sites, route));
        let engines =
            sites.iter().flat_map(|site| site.engines().iter().map(move |engine| (site, engine)));
        let engines = engines.filter(|&one| wanted.is_none_or(|wanted| wanted == Some(one)));
        join_all(engines.map(|(site, engine)| container.probe(site, engine)))
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    /// Each engine with its proxy, or why that is not known.
    pub(crate) async fn engine_facts(&self, seen: &Observation, sites: &[Site]) -> Vec<Fact> {
        let mut facts = Vec::new();
        let told = self.told(seen, sites).await;
        for site in sites {
            let own = told.iter().filter(|(other, ..)| *other == site);
            facts.extend(own.map(|(_, title, vars)| {
                let proxy = vars
                    .as_ref()
                    .map(|vars| vars.proxies().next().map_or("no proxy", |(_, value)| value));
                let unknown = if site.instance.is_running {
                    "does not say what its proxy is"
                } else {
                    "it is stopped"
                };
                Fact::new(title, clearway_core::secret::mask_value(proxy.unwrap_or(unknown)))
            }));
            let why =
                site.survey.as_ref().err().map_or("no container engine runs there", String::as_str);
            facts.extend(site.engines().is_empty().then(|| Fact::new(&site.instance.name, why)));
        }
        facts
    }

    /// Where engines have a proxy on `port`, and the gateways of the settings' VMs.
    pub(crate) async fn relay_addresses(
        &self,
        seen: &Observation,
        sites: &[Site],
        port: u16,
    ) -> Vec<IpAddr> {
        let told = self.told(seen, sites).await.into_iter().filter_map(|(.., vars)| vars);
        let ours = |vars: Vars| {
            let mut proxies = vars.proxies().filter_map(|(_, value)| ProxyUrl::repair(value).ok());
            proxies.find(|proxy| proxy.endpoint.port == port)?.endpoint.ip()
        };
        let is_named = |site: &&Site| {
            site.instance.host == HostAt::GatewayOr(None)
                && seen.settings().vms.iter().any(|vm| vm.name == site.instance.id)
        };
        let gateways = sites
            .iter()
            .filter(is_named)
            .filter_map(|site| site.survey.as_ref().ok()?.uplink.as_ref());
        told.filter_map(ours).chain(gateways.map(|&(_, gateway)| gateway.into())).collect()
    }

    async fn told<'s>(
        &self,
        seen: &Observation,
        sites: &'s [Site],
    ) -> Vec<(&'s Site, String, Option<Vars>)> {
        let (deadline, mut asking) = (Instant::now() + self.timeout / 2, Vec::new());
        for site in sites {
            for engine in site.engines() {
                asking.push(async move {
                    let title = site.instance.title_of(engine.kind.title());
                    (site, title, registry::variables(site, engine, &seen.vars, deadline).await)
                });
            }
        }
        join_all(asking).await
    }
}

impl Observation {
    pub(crate) fn giving(&self) -> Giving {
        let relay = self.handout.relay.as_ref().map(|relay| relay.endpoint.port);
        let (bypass, network) = (self.handout.shell.bypass_entries(), self.network.clone());
        Giving { relay, bypass, network, needs_the_relay: self.expressible().is_err() }
    }

    pub(crate) fn pulls(&self, sites: &[Site]) -> Vec<Probe> {
        let means = Arc::new(Means { user: self.user.clone(), giving: self.giving() });
        sites
            .iter()
            .flat_map(|site| registry::pulls(site, &self.settings().probes.registries, &means))
            .collect()
    }

    /// The engine whose route has this id.
    pub(crate) fn engine_of<'s>(
        &self,
        sites: &'s [Site],
        route: &str,
    ) -> Option<(&'s Site, &'s clearway_targets::guest::Engine)> {
        let mut images = self.settings().probes.registries.iter();
        let route =
            images.find_map(|image| route.strip_suffix(&format!(":{image}"))).unwrap_or(route);
        let mut engines =
            sites.iter().flat_map(|site| site.engines().iter().map(move |engine| (site, engine)));
        engines.find(|(site, engine)| site.route_id(Some(engine)) == route)
    }
}
