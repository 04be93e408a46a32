//! The options of a patch, and their validation.

use std::path::Path;

use clearway_core::proxy::{
    BypassEntry, Endpoint, ProxyUrl, names_a_pac_file, split_bypass_list, split_port,
};
use clearway_core::unique;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::cluster::facts::is_dns_name;
use crate::cluster::{ClusterError, ClusterQuery};

/// The kind of file that a patch is written for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum PatchFormat {
    Flux,
    #[default]
    Kustomize,
    Helm,
    Env,
}

/// The options of `clearway cluster patch`.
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
    /// Whether the pods also get the CA certificates that the user has trusted.
    pub ca: bool,
}

/// A generated patch, for the user to commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ClusterPatch {
    /// The file's content, which repeats the notes as comments.
    pub text: String,
    /// What was denied or assumed, and what is left to do.
    pub notes: Vec<String>,
}

/// What a patch needs to know about the computer on which it is made.
pub struct ThisComputer<'c> {
    /// Whether a proxy is the relay, under whatever address.
    pub is_relay: &'c (dyn Fn(&ProxyUrl) -> bool + Sync),
    /// The file with the public and company CA certificates, once the user has trusted one.
    pub ca_bundle: Option<&'c Path>,
    /// The proxies that have just asked for a sign-in.
    pub signs_in_to: Vec<Endpoint>,
}

/// A [`PatchRequest`] whose values have been parsed.
pub(super) struct PatchOptions<'o> {
    pub(super) request: &'o PatchRequest,
    pub(super) proxy: Option<ProxyUrl>,
    pub(super) no_proxy: Vec<BypassEntry>,
    /// The hosts that a sidecar forwards through the proxy.
    pub(super) tunnels: Vec<Endpoint>,
    pub(super) computer: &'o ThisComputer<'o>,
}

impl<'o> PatchOptions<'o> {
    pub(super) fn new(
        request: &'o PatchRequest,
        computer: &'o ThisComputer<'o>,
    ) -> Result<Self, ClusterError> {
        let entry = |text: &str| {
            text.parse().map_err(|_| ClusterError::invalid(text, "a host, domain or address range"))
        };
        let no_proxy = request.no_proxy.iter().flat_map(|list| split_bypass_list(list)).map(entry);
        let tunnels = unique(request.tunnels.iter().cloned());
        let mut options = Self {
            request,
            proxy: None,
            no_proxy: no_proxy.collect::<Result<_, _>>()?,
            tunnels: tunnels.iter().map(|host| tunnel(host)).collect::<Result<_, _>>()?,
            computer,
        };
        if request.format == PatchFormat::Env && !options.tunnels.is_empty() {
            return Err(ClusterError::TunnelInEnvFile);
        }
        let has_volumes = request.format != PatchFormat::Env && options.tunnels.is_empty();
        match (request.ca, computer.ca_bundle) {
            (true, None) => return Err(ClusterError::NoCaCert),
            (true, Some(_)) if !has_volumes => return Err(ClusterError::CaNeedsVolume),
            _ => {}
        }
        options.proxy = request.proxy.as_deref().map(|text| options.usable(text)).transpose()?;
        Ok(options)
    }

    pub(super) fn usable(&self, text: &str) -> Result<ProxyUrl, ClusterError> {
        if names_a_pac_file(text) {
            return Err(ClusterError::PacFile);
        }
        let proxy = ProxyUrl::repair(text)?;
        let at = &proxy.endpoint;
        let is_local = at.is_loopback() || at.ip().is_some_and(|ip| ip.is_unspecified());
        if is_local || (self.computer.is_relay)(&proxy) {
            return Err(ClusterError::LocalProxy(proxy.endpoint));
        }
        Ok(proxy)
    }
}

fn tunnel(given: &str) -> Result<Endpoint, ClusterError> {
    let endpoint = if given.contains("://") {
        given.parse().ok().as_ref().and_then(Endpoint::of)
    } else {
        let (host, port) = split_port(given.trim());
        port.map_or(Ok(443), str::parse).ok().map(|port| Endpoint::new(host, port))
    };
    let endpoint = endpoint.map(|at| Endpoint::new(at.host.trim_end_matches('.'), at.port));
    let named = endpoint.filter(|at| is_dns_name(&at.host) && at.ip().is_none() && at.port != 0);
    let wanted =
        "a host name. hostAliases can redirect only names, so write it like api.example.com:443";
    named.ok_or_else(|| ClusterError::invalid(given, wanted))
}
