//! Which routes there are, and probing them side by side.

use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::route::{Route, RouteKind};
use clearway_core::status::Status;
use clearway_core::vars::Vars;
use clearway_probe::web::Curl;
use clearway_probe::{Probe, Scene, Surroundings, kube};
use clearway_targets::kubeconfig::{Cluster, Context};
use clearway_targets::runtimes::Site;
use futures_util::future::join_all;
use tokio::time::Instant;
use url::Url;

use crate::engine::Face;
use crate::{Engine, Observation};

const RANCHER_CONTEXT: &str = "rancher-desktop";

impl Engine {
    /// Probes every route as tools with these variables travel it. The timeout counts from `start`.
    pub async fn status(&self, seen: &Observation, vars: &Vars, start: Instant) -> Status {
        let scene = self.scene(seen, vars, start + self.timeout);
        let (mut routes, pulls) = tokio::join!(
            run(self.probes(seen, vars, &[]), &scene),
            self.registry_routes(seen, &scene)
        );
        let at = routes.partition_point(|route| route.kind == RouteKind::KubeApi);
        routes.splice(at..at, pulls);
        let relay = self.relay_state(seen).await;
        seen.summary()
            .with_relay(relay)
            .with_routes(routes.into_iter().map(|route| seen.judge(route)).collect())
    }

    /// Probes one URL as the caller's curl would.
    pub async fn check(&self, seen: &Observation, url: &Url, start: Instant) -> Route {
        let scene = self.scene(seen, &self.vars, start + self.timeout);
        seen.curl(&self.vars).single(url).run(scene).await
    }

    pub(crate) fn scene(&self, seen: &Observation, vars: &Vars, deadline: Instant) -> Scene {
        Scene::new(Surroundings {
            // A look-up that hangs since the last network must not be joined on this one.
            dialer: self.dialer.remembering_names(Duration::ZERO),
            network: seen.network.clone(),
            vars: vars.clone(),
            known_proxies: seen.known_proxies(),
            web: seen.settings().probes.web.clone(),
            bypassed: seen.memory().bypassed.clone(),
            roots: seen.memory().roots.clone(),
            relay: seen.settings().relay.port,
            deadline,
        })
    }

    pub(crate) fn probes(&self, seen: &Observation, vars: &Vars, sites: &[Site]) -> Vec<Probe> {
        let (settings, curl) = (seen.settings(), seen.curl(vars));
        let mut probes: Vec<_> = seen.kubeconfig.problems.iter().map(kube::unreadable).collect();
        probes.extend(seen.kubeconfig.contexts.iter().map(|context| {
            let probe = seen.kubectl(context, vars);
            match self.face == Face::Command || seen.is_watched(context) {
                true => probe,
                false => probe.skipped(
                    "Not tested in the background: it is neither local, current nor pinned.",
                ),
            }
        }));
        probes.extend(seen.rancher_desktop());
        probes.extend(seen.pulls(sites));
        probes.extend(curl.grid(&settings.probes.web, &seen.handout.proxies()));
        probes.extend(settings.routes.iter().map(|route| curl.user_route(route)));
        probes
    }
}

pub(crate) async fn run(probes: Vec<Probe>, scene: &Scene) -> Vec<Route> {
    let running = probes.into_iter().map(|probe| {
        let (untested, task) = (probe.route.clone(), tokio::spawn(probe.run(scene.clone())));
        async { task.await.unwrap_or(untested) }
    });
    join_all(running).await
}

impl Observation {
    /// A probe's result as it is shown.
    pub(crate) fn judge(&self, route: Route) -> Route {
        let muted = self.settings().probes.muted.contains(&route.id);
        self.memory().excuse(Route { muted, ..route }, self.is_at_work())
    }

    pub(crate) fn curl<'a>(&self, vars: &'a Vars) -> Curl<'a> {
        Curl { dialect: self.curl, vars, relay: self.settings().relay.port }
    }

    pub(crate) fn kubectl(&self, context: &Context, vars: &Vars) -> Probe {
        let missing =
            || Problem::new(format!("no kubeconfig has its cluster, `{}`", context.cluster));
        kube::kubectl(&context.name, self.cluster_of(context).ok_or_else(missing), vars)
    }

    pub(crate) fn local_contexts(&self) -> impl Iterator<Item = &Context> {
        self.kubeconfig.contexts.iter().filter(|context| self.is_local_context(context))
    }

    fn is_local_context(&self, context: &Context) -> bool {
        self.cluster_of(context).is_some_and(|cluster| self.is_local(cluster))
    }

    fn is_watched(&self, context: &Context) -> bool {
        self.kubeconfig.current.as_ref() == Some(&context.name)
            || self.settings().probes.pinned.contains(&context.name)
            || self.is_local_context(context)
    }

    fn cluster_of(&self, context: &Context) -> Option<&Cluster> {
        self.kubeconfig.cluster(&context.cluster)
    }

    fn rancher_desktop(&self) -> Option<Probe> {
        let vars = &self.rancher_desktop.as_ref()?.vars;
        let own = self.kubeconfig.contexts.iter().find(|context| context.name == RANCHER_CONTEXT);
        let context = own.or_else(|| self.local_contexts().next())?;
        let cluster = self.cluster_of(context)?;
        Some(kube::app(RANCHER_CONTEXT, "Rancher Desktop", &context.name, cluster, vars))
    }
}
