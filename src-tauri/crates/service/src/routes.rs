//! Which routes there are, and probing them side by side.

use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_core::route::{Route, RouteKind};
use clearway_probe::registry::protocol::Image;
use clearway_probe::web::Curl;
use clearway_probe::{Probe, ProbeConfig, ProbeContext, engine_hosts, kube};
use clearway_targets::kubeconfig::{Cluster, Context};
use futures_util::future::join_all;
use tokio::time::Instant;
use url::Url;

use crate::api::status::Status;
use crate::engine::RunMode;
use crate::{App, Snapshot};

const RANCHER_CONTEXT: &str = "rancher-desktop";

impl App {
    /// Probes every route as tools with these variables travel it. The timeout counts from `start`.
    pub async fn status(&self, snapshot: &Snapshot, vars: &Vars, start: Instant) -> Status {
        let ctx = self.probe_context(snapshot, vars, start + self.timeout);
        let in_distros = async {
            let distros = engine_hosts::distros(&snapshot.user, ctx.deadline).await;
            let left = ctx.deadline.saturating_duration_since(Instant::now());
            join_all(distros.iter().map(|distro| self.distro_routes(snapshot, distro, left)))
                .await
                .concat()
        };
        let (own, in_distros, pulls) = tokio::join!(
            run(self.probes(snapshot, vars), &ctx),
            in_distros,
            self.registry_routes(snapshot, &ctx)
        );
        snapshot
            .summary()
            .with_relay(self.relay_state(snapshot).await)
            .with_routes(snapshot.in_order([own, in_distros, pulls].concat()))
    }

    /// Probes one URL as the caller's curl would.
    pub async fn check(&self, snapshot: &Snapshot, url: &Url, start: Instant) -> Route {
        let ctx = self.probe_context(snapshot, &self.vars, start + self.timeout);
        snapshot.curl(&self.vars).single(url).run(ctx).await
    }

    pub(crate) fn probe_context(
        &self,
        snapshot: &Snapshot,
        vars: &Vars,
        deadline: Instant,
    ) -> ProbeContext {
        // Each context takes several.
        clearway_os::peer::raise_open_file_limit();
        if self.face == RunMode::Background {
            let images =
                snapshot.settings().probes.registries.iter().filter_map(|name| Image::parse(name));
            let hosts = images.filter_map(|image| Some(image.url.host_str()?.to_owned()));
            self.dialer.accounts().expect_probes(hosts, deadline);
        }
        ProbeContext::new(ProbeConfig {
            // A look-up that hangs since the last network must not be joined on this one.
            dialer: self.dialer.with_dns_cache(Duration::ZERO).on_network(&snapshot.network),
            network: snapshot.network.clone(),
            vars: vars.clone(),
            known_proxies: snapshot.known_proxies(),
            web: snapshot.settings().probes.web.clone(),
            bypassed: snapshot.memory().bypassed.clone(),
            roots: snapshot.memory().roots.clone(),
            relay: snapshot.relay_port(),
            deadline,
        })
    }

    /// Those that start on this computer itself.
    pub(crate) fn probes(&self, snapshot: &Snapshot, vars: &Vars) -> Vec<Probe> {
        let (settings, curl) = (snapshot.settings(), snapshot.curl(vars));
        let mut probes = self.kube_probes(snapshot, vars);
        probes.extend(snapshot.rancher_desktop());
        probes.extend(curl.grid(&settings.probes.web, &snapshot.effective.proxies()));
        probes.extend(settings.routes.iter().map(|route| curl.user_route(route)));
        probes
    }

    pub(crate) fn kube_probes(&self, snapshot: &Snapshot, vars: &Vars) -> Vec<Probe> {
        let mut probes: Vec<_> =
            snapshot.kubeconfig.problems.iter().map(kube::unreadable).collect();
        probes.extend(snapshot.kubeconfig.contexts.iter().map(|context| {
            let probe = snapshot.kubectl(context, vars);
            match self.face == RunMode::Command || snapshot.is_watched(context) {
                true => probe,
                false => probe.skipped(
                    "Not tested in the background: it is neither local, current nor pinned.",
                ),
            }
        }));
        probes
    }
}

pub(crate) async fn run(probes: Vec<Probe>, ctx: &ProbeContext) -> Vec<Route> {
    let running = probes.into_iter().map(|probe| {
        let (untested, task) = (probe.route.clone(), tokio::spawn(probe.run(ctx.clone())));
        async { task.await.unwrap_or(untested) }
    });
    join_all(running).await
}

impl Snapshot {
    /// Results as they are shown: clusters, then registries, then the web.
    pub(crate) fn in_order(&self, mut routes: Vec<Route>) -> Vec<Route> {
        routes.sort_by_key(|route| {
            (route.kind != RouteKind::KubeApi, route.kind != RouteKind::Registry)
        });
        routes.into_iter().map(|route| self.judge(route)).collect()
    }

    /// A probe's result as it is shown.
    pub(crate) fn judge(&self, route: Route) -> Route {
        let muted = self.settings().probes.muted.contains(&route.id);
        self.memory().excuse(Route { muted, ..route }, self.is_at_work())
    }

    pub(crate) fn curl<'a>(&self, vars: &'a Vars) -> Curl<'a> {
        Curl { dialect: self.curl, vars, relay: self.relay_port() }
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
