//! The settings that a cluster's workloads need, as text for the user to commit. Nothing here writes.

mod render;
mod subject;
#[cfg(test)]
mod tests;
mod tunnel;
mod variables;
mod yaml;

use clearway_core::proxy::bypass::{BypassEntry, split};
use clearway_core::proxy::url::{ProxyUrl, names_a_pac_file};
use clearway_core::unique;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::tunnel::SOCAT_IMAGE;
use self::tunnel::Tunnel;
use super::workloads::{self, Workload};
use super::{ClusterError, ClusterFacts, ClusterQuery, Kubectl, read_facts};

/// How many workloads have their ConfigMaps read at a time.
const AT_ONCE: usize = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum PatchFormat {
    Flux,
    #[default]
    Kustomize,
    Helm,
    Env,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct PatchRequest {
    pub cluster: ClusterQuery,
    pub format: PatchFormat,
    /// If null, the one that the workload has.
    pub proxy: Option<String>,
    /// `KIND/NAME`. If null, Flux's controllers for `flux`, and otherwise all that have a proxy.
    pub workload: Option<String>,
    pub container: Option<String>,
    /// More entries for NO_PROXY.
    pub no_proxy: Vec<String>,
    /// Each `HOST[:PORT]` gets a sidecar that carries it through the proxy. The patch then sets no variable.
    pub tunnels: Vec<String>,
    /// The sidecar's image, which has socat.
    pub image: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ClusterPatch {
    /// The file's content, which repeats the notes as comments.
    pub text: String,
    /// What was denied or assumed, and what is left to do.
    pub notes: Vec<String>,
}

/// A request that has been checked.
struct Order<'o> {
    request: &'o PatchRequest,
    proxy: Option<ProxyUrl>,
    no_proxy: Vec<BypassEntry>,
    tunnels: Vec<Tunnel>,
    /// Whether a proxy is this computer's relay, under whatever address.
    is_relay: &'o (dyn Fn(&ProxyUrl) -> bool + Sync),
}

/// With `--proxy` and `--service-cidr` it needs no cluster, and then says that it has read none.
pub async fn generate(
    kubectl: Result<Kubectl, ClusterError>,
    request: &PatchRequest,
    is_relay: &(dyn Fn(&ProxyUrl) -> bool + Sync),
) -> Result<ClusterPatch, ClusterError> {
    let order = Order::new(request, is_relay)?;
    let mut given = ClusterFacts::from_query(&request.cluster)?;
    let has_tunnels = !order.tunnels.is_empty();
    if has_tunnels && order.proxy.is_some() && request.workload.is_none() {
        return render::patch(&order, &given, &[]);
    }
    let can_do_without = order.proxy.is_some() && (has_tunnels || !given.service_ips.is_empty());
    match async { read(&kubectl?, &order).await }.await {
        Ok((facts, workloads)) => render::patch(&order, &facts, &workloads),
        Err(
            error @ (ClusterError::Unreachable { .. }
            | ClusterError::NoContext
            | ClusterError::Kubectl(_)),
        ) if can_do_without => {
            given
                .notes
                .push(format!("No cluster was read, so this rests on the options alone: {error}."));
            render::patch(&order, &given, &[])
        }
        Err(error) => Err(error),
    }
}

async fn read(
    kubectl: &Kubectl,
    order: &Order<'_>,
) -> Result<(ClusterFacts, Vec<Workload>), ClusterError> {
    let PatchRequest { cluster, workload, format, .. } = order.request;
    let mut facts = match order.tunnels.is_empty() {
        true => read_facts(kubectl, cluster).await?,
        false => ClusterFacts::default(),
    };
    let (namespace, notes) = (cluster.namespace.as_deref(), &mut facts.notes);
    let found = match workload {
        Some(name) => workloads::find(kubectl, name, namespace, notes).await.map(|one| vec![one]),
        None => workloads::list(kubectl, namespace, notes).await,
    };
    let mut found = match found {
        Err(error @ (ClusterError::Denied(_) | ClusterError::NoWorkload(_)))
            if order.proxy.is_some() =>
        {
            notes.push(error.as_note());
            Vec::new()
        }
        other => other?,
    };
    let is_for_flux = *format == PatchFormat::Flux && workload.is_none();
    found.retain(|one| one.is_flux || !is_for_flux);
    for some in found.chunks_mut(AT_ONCE) {
        let filling: Vec<_> = some.iter_mut().map(|one| one.fill_in(kubectl)).collect();
        notes.extend(join_all(filling).await.concat());
    }
    found.retain(|one| workload.is_some() || is_for_flux || one.has_a_proxy());
    Ok((facts, found))
}

impl<'o> Order<'o> {
    fn new(
        request: &'o PatchRequest,
        is_relay: &'o (dyn Fn(&ProxyUrl) -> bool + Sync),
    ) -> Result<Self, ClusterError> {
        let entry = |text: &str| {
            text.parse().map_err(|_| ClusterError::invalid(text, "a host, domain or address range"))
        };
        let no_proxy = request.no_proxy.iter().flat_map(|list| split(list)).map(entry);
        let tunnels = unique(request.tunnels.iter().cloned());
        let mut order = Self {
            request,
            proxy: None,
            no_proxy: no_proxy.collect::<Result<_, _>>()?,
            tunnels: tunnels.iter().map(|host| host.parse()).collect::<Result<_, _>>()?,
            is_relay,
        };
        if request.format == PatchFormat::Env && !order.tunnels.is_empty() {
            return Err(ClusterError::TunnelInEnvFile);
        }
        order.proxy = request.proxy.as_deref().map(|text| order.usable(text)).transpose()?;
        Ok(order)
    }

    fn usable(&self, text: &str) -> Result<ProxyUrl, ClusterError> {
        if names_a_pac_file(text) {
            return Err(ClusterError::PacFile);
        }
        let proxy = ProxyUrl::repair(text)?;
        let at = &proxy.endpoint;
        let is_local = at.is_loopback() || at.ip().is_some_and(|ip| ip.is_unspecified());
        match is_local || (self.is_relay)(&proxy) {
            true => Err(ClusterError::LocalProxy(proxy.endpoint)),
            false => Ok(proxy),
        }
    }
}
