//! Looking into manifests, clusters, programs and sockets. None of it touches this computer's settings.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::proxy::vars::Vars;
use clearway_core::route::Route;
use clearway_core::settings::web_url;
use clearway_inspect::cluster::patch;
pub use clearway_inspect::cluster::patch::{ClusterPatch, PatchFormat, PatchRequest, SOCAT_IMAGE};
pub use clearway_inspect::cluster::pod::{PROBE_IMAGE, PodPlan, PodProbe};
use clearway_inspect::cluster::{self, Kubectl};
pub use clearway_inspect::cluster::{ClusterError, ClusterFacts, ClusterQuery};
use clearway_inspect::grpc::diagnosis;
use clearway_inspect::grpc::{self, Bridge};
use clearway_inspect::lint::{self, Linter};
pub use clearway_inspect::lint::{LintReport, LintSource};
use clearway_inspect::trace;
pub use clearway_inspect::trace::{Streams, TraceError, TraceReport, TracedKind, TracedRoute};
use clearway_os::process::shutdown_signal;
use tokio::time::{Instant, sleep};

use crate::engine::RunMode;
use crate::{App, Error, Snapshot};

/// The window has no Ctrl-C, so a program that it traces is stopped after this long.
const TRACE_TIMEOUT: Duration = Duration::from_secs(60);
/// Under these, a VM or container reaches this computer.
const HOST_ALIAS_ENDING: &str = ".internal";

impl Snapshot {
    /// The current one comes first.
    pub(crate) fn contexts(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.kubeconfig.contexts.iter().map(|one| one.name.as_str()).collect();
        names.sort_by_key(|&name| self.kubeconfig.current.as_deref() != Some(name));
        names
    }
}

impl App {
    /// A cluster is read only if `query` names its context.
    pub async fn lint(
        &self,
        snapshot: &Snapshot,
        sources: Vec<LintSource>,
        query: &ClusterQuery,
    ) -> Result<LintReport, Error> {
        let mut facts = ClusterFacts::from_query(query)?;
        let reads_workloads = sources.is_empty();
        let mut reading = self.blocking(move |_| Ok(Linter::read(&sources))).await?;
        if query.context.is_some() {
            let kubectl = self.kubectl(snapshot, query.context.as_deref())?;
            facts = cluster::read_facts(&kubectl, query).await?;
            facts.notes.extend(facts.old_kubelets());
            if reads_workloads {
                lint::read_cluster(&kubectl, query.namespace.as_deref(), &mut reading).await?;
            }
        }
        Ok(reading.check(&facts))
    }

    pub async fn cluster_facts(
        &self,
        snapshot: &Snapshot,
        query: &ClusterQuery,
    ) -> Result<ClusterFacts, Error> {
        Ok(cluster::read_facts(&self.kubectl(snapshot, query.context.as_deref())?, query).await?)
    }

    pub async fn cluster_patch(
        &self,
        snapshot: &Snapshot,
        request: &PatchRequest,
    ) -> Result<ClusterPatch, Error> {
        let is_relay = |proxy: &ProxyUrl| {
            let at = &proxy.endpoint;
            let is_ours = at.host.starts_with("host.") && at.host.ends_with(HOST_ALIAS_ENDING)
                || at.ip().is_some_and(|ip| snapshot.network.interface_with(ip).is_some());
            is_ours && at.port == snapshot.relay_port()
        };
        let kubectl = match self.kubectl(snapshot, request.cluster.context.as_deref()) {
            Err(Error::Cluster(error)) => Err(error),
            other => Ok(other?),
        };
        Ok(patch::generate(kubectl, request, &is_relay).await?)
    }

    /// The context that a probe would use, for the user to confirm.
    pub fn context(&self, snapshot: &Snapshot, named: Option<&str>) -> Result<String, Error> {
        match (
            named.or(snapshot.kubeconfig.current.as_deref()),
            snapshot.kubeconfig.problems.first(),
        ) {
            (Some(name), _) if snapshot.contexts().contains(&name) => Ok(name.to_owned()),
            (_, Some(problem)) => Err(problem.clone().into()),
            (Some(name), None) => Err(Error::unknown("context", name, snapshot.contexts())),
            (None, None) => Err(ClusterError::NoContext.into()),
        }
    }

    /// Only reads; [`Self::probe_from_pod`] starts the pod.
    pub async fn plan_pod(
        &self,
        snapshot: &Snapshot,
        request: &PodProbe,
    ) -> Result<PodPlan, Error> {
        let usual = format!("https://{}/", snapshot.settings().probes.web_endpoint());
        let internet = web_url(request.url.as_deref().unwrap_or(&usual)).map_err(Problem::new)?;
        Ok(PodPlan::new(self.kubectl(snapshot, Some(&request.context))?, request, &internet)
            .await?)
    }

    pub async fn probe_from_pod(&self, plan: PodPlan) -> Result<Vec<Route>, Error> {
        Ok(plan.run(shutdown_signal()).await?)
    }

    /// Runs a program with this process's variables, to its end or to Ctrl-C.
    pub async fn trace(
        &self,
        command: &[OsString],
        streams: Streams,
    ) -> Result<TraceReport, Error> {
        Ok(trace::run(command, &self.vars, streams, shutdown_signal()).await?)
    }

    /// Runs a command line, with no shell, and with the variables that a new terminal has.
    pub(crate) async fn trace_line(
        &self,
        snapshot: &Snapshot,
        line: &str,
    ) -> Result<TraceReport, Error> {
        let command = trace::split_command(line).ok_or(TraceError::OpenQuote)?;
        Ok(trace::run(&command, &snapshot.vars, Streams::Detached, sleep(TRACE_TIMEOUT)).await?)
    }

    /// With a `context`, also names that cluster's nodes whose kubelet would be rejected.
    pub async fn check_socket(
        &self,
        snapshot: &Snapshot,
        address: &str,
        context: Option<&str>,
    ) -> Result<Route, Error> {
        let path = diagnosis::path_in(address).unwrap_or_else(|| address.into());
        let unnamed = |_| Problem::new("name the socket, like unix:///run/csi/csi.sock");
        let path = &std::path::absolute(path).map_err(unnamed)?;
        let start = Instant::now();
        let [a, b, c] = diagnosis::authorities(path).map(|authority| async move {
            let reception = grpc::call(path, &authority, start + self.timeout).await;
            (reception, u32::try_from(start.elapsed().as_millis()).unwrap_or(u32::MAX))
        });
        let mut route = diagnosis::diagnose(path, &tokio::join!(a, b, c).into());
        let rejects_path = matches!(&route.hops[..], [sound, raw, _] if sound.ok && !raw.ok);
        if let Some(context) = context.filter(|_| rejects_path) {
            let query =
                ClusterQuery { context: Some(context.to_owned()), ..ClusterQuery::default() };
            route.summary +=
                &format!(" {}", self.cluster_facts(snapshot, &query).await?.affected_nodes());
        }
        Ok(route)
    }

    fn kubectl(&self, snapshot: &Snapshot, context: Option<&str>) -> Result<Kubectl, Error> {
        let vars: &Vars = if self.face == RunMode::Command { &self.vars } else { &snapshot.vars };
        Ok(Kubectl::new(self.context(snapshot, context)?, vars.clone()))
    }
}

/// Serves until it is asked to stop. `tell` hears what a log should say.
pub async fn bridge(listen: &Path, to: &Path, tell: fn(String)) -> Result<(), Error> {
    let serving = async {
        let bridge = Bridge::listen(listen, to).await?;
        tell(format!("Bridging {} to {}.", listen.display(), to.display()));
        bridge.serve(tell).await;
        Ok(())
    };
    tokio::select! {
        biased;
        () = shutdown_signal() => Ok(()),
        outcome = serving => outcome,
    }
}
