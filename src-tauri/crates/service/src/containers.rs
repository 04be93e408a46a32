//! What the `containers` target needs from a snapshot: the agent's builds, its settings and its routes.

use std::path::PathBuf;
use std::sync::Arc;

use clearway_agent::protocol::Settings;
use clearway_core::proxy::Upstream;
use clearway_core::settings::Target;
use clearway_probe::Probe;
use clearway_probe::container::{self, ContainerConfig};
use clearway_targets::containers::{AgentBuild, AgentSite, Unsupported};
use clearway_targets::docker;
use clearway_targets::guest::ContainerEngine;
use clearway_targets::runtimes::EngineHost;
use ipnet::{IpNet, Ipv4Net};
use sha2::{Digest, Sha256};

use crate::program;
use crate::snapshot::Snapshot;

/// The agent's program for one architecture.
pub(crate) struct AgentFile {
    path: PathBuf,
    pub(crate) bytes: Vec<u8>,
}

impl AgentFile {
    pub(crate) fn for_site(site: &AgentSite<'_>) -> Result<Self, Unsupported> {
        let machine = &site.info.machine;
        let read = |path| Some(Self { bytes: std::fs::read(&path).ok()?, path });
        program::agent(machine).and_then(read).ok_or_else(|| Unsupported::NoBuild(machine.clone()))
    }

    pub(crate) fn build(&self) -> AgentBuild<'_> {
        let digest = hex::encode(Sha256::digest(&self.bytes));
        AgentBuild { path: &self.path, size: self.bytes.len(), digest }
    }
}

/// Whether agents are to run. They have nowhere to send traffic without the relay.
pub(crate) fn is_on(snapshot: &Snapshot) -> bool {
    snapshot.manages(Target::Containers) && snapshot.effective.relay.is_some()
}

/// Whether an agent carries this engine's pulls, so that the engine needs no proxy of its own.
pub(crate) fn carries_pulls(
    snapshot: &Snapshot,
    hosts: &[EngineHost],
    (host, engine): (&EngineHost, &ContainerEngine),
) -> bool {
    let site = |host| {
        let site = AgentSite::of(host, &snapshot.network).ok();
        site.filter(|site| program::agent(&site.info.machine).is_some())
    };
    let redirects_all = |host| {
        site(host).is_some_and(|site| {
            site.info.engines.iter().all(|one| site.redirects_containers_of(one))
        })
    };
    // Nothing says which engine a node runs in, so every other one has to have an agent.
    let mut outer =
        hosts.iter().filter(|host| !host.instance.is_container && !host.engines().is_empty());
    is_on(snapshot)
        && if host.instance.is_container {
            outer.clone().next().is_some() && outer.all(redirects_all)
        } else {
            site(host).is_some_and(|site| site.redirects_pulls_of(engine))
        }
}

pub(crate) fn agent_settings(snapshot: &Snapshot) -> Settings {
    let network = &snapshot.network;
    let own = network.interfaces.iter().flat_map(|interface| &interface.addresses);
    let own = own.map(|address| IpNet::from(address.addr()));
    let guests = network.local_links().flat_map(|link| &link.addresses).map(IpNet::trunc);
    let ipv4 = |range| if let IpNet::V4(range) = range { Some(range) } else { None };
    let domain = |suffix: &String| suffix.trim_matches('.').to_ascii_lowercase();
    Settings {
        relay_ports: clearway_core::unique(snapshot.stored.relay_ports()),
        ca_pem: snapshot.persisted().ca_certs.iter().map(|cert| cert.pem.as_str()).collect(),
        search_domains: network.dns_suffixes.iter().map(domain).collect(),
        local_ranges: Ipv4Net::aggregate(&own.chain(guests).filter_map(ipv4).collect()),
    }
}

pub(crate) fn probes(snapshot: &Snapshot, hosts: &[EngineHost]) -> Vec<Probe> {
    let settings = snapshot.settings();
    let is_allowed = |target| settings.is_on(target) || settings.may_switch(target);
    let config = Arc::new(ContainerConfig {
        is_on: is_on(snapshot),
        may_turn_on: !snapshot.is_off()
            && is_allowed(Target::Containers)
            && is_allowed(Target::Relay),
        has_proxy: snapshot.effective.upstream != Upstream::Direct,
        docker_proxy: docker::proxy_for_containers(&snapshot.user),
        is_build_missing: |machine| program::agent(machine).is_none(),
    });
    hosts.iter().flat_map(|host| container::probes(host, &settings.probes.web, &config)).collect()
}
