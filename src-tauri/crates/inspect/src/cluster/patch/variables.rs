//! The values that a container's proxy variables should have.

use std::net::IpAddr;

use clearway_core::proxy::{LOOPBACK, ProxyUrl};
use clearway_core::unique;
use ipnet::IpNet;
use serde_json::{Value, json};

use super::PatchOptions;
use crate::cluster::workloads::{role_of, value_of};
use crate::cluster::{API_VARIABLE, ClusterError, ClusterFacts, DEFAULT_DOMAIN, items};
use crate::lint::{ProxyVar, go_reads, respelled_for_go};

/// The Secret that the user is asked to make for a proxy with a password.
pub(super) const SECRET: &str = "proxy";

pub(super) struct ProxyEnv {
    /// A role is absent where the workload has no such proxy, or one that is kept in a Secret.
    pub(super) proxies: Vec<(ProxyVar, ProxyUrl)>,
    pub(super) no_proxy: Vec<String>,
    pub(super) notes: Vec<String>,
    /// The live containers' own entries.
    present: Vec<Value>,
}

/// What the live containers have for one role.
pub(super) enum Inherited {
    Nothing,
    Hidden,
    Proxy(ProxyUrl),
}

impl ProxyEnv {
    pub(super) fn new(
        options: &PatchOptions,
        facts: &ClusterFacts,
        live: &[&Value],
    ) -> Result<Self, ClusterError> {
        let (mut proxies, mut notes) = (Vec::new(), Vec::new());
        let roles = [ProxyVar::Https, ProxyVar::Http];
        let [https, http] = roles.map(|role| proxy_for(options, live, role));
        let found = match (https?, http?) {
            (Inherited::Nothing, Inherited::Nothing) => return Err(no_proxy_in(options)),
            (Inherited::Nothing, Inherited::Proxy(only)) => {
                [only.clone(), only].map(Inherited::Proxy)
            }
            (https, http) => [https, http],
        };
        for (role, found) in roles.into_iter().zip(found) {
            match found {
                Inherited::Proxy(proxy) => proxies.push((role, proxy)),
                Inherited::Hidden => {
                    let name = role.names()[1];
                    notes.push(format!(
                        "{name} comes from a Secret, so the patch leaves it unchanged."
                    ));
                }
                Inherited::Nothing => {}
            }
        }
        let lists: Vec<_> = values(live, ProxyVar::Bypass).collect();
        if lists.contains(&None) {
            notes.push("NO_PROXY comes from a Secret, which was not read. Add its entries with --no-proxy.".to_owned());
        }
        let own = lists.iter().flatten().flat_map(|list| list.split(',')).flat_map(as_go_reads);
        let added = options.no_proxy.iter().flat_map(|entry| as_go_reads(&entry.to_string()));
        let no_proxy = unique(needed(facts).into_iter().chain(own).chain(added));
        let present = live.iter().flat_map(|container| items(container, "/env")).cloned().collect();
        Ok(Self { proxies, no_proxy, notes, present })
    }

    pub(super) fn proxy_with_password(&self) -> Option<&ProxyUrl> {
        self.proxies.iter().map(|(_, proxy)| proxy).find(|proxy| has_password(proxy))
    }

    /// Items for an `env` list.
    pub(super) fn entries(&self) -> Vec<Value> {
        let mut entries = Vec::new();
        for (role, proxy) in &self.proxies {
            for name in role.names().into_iter().rev() {
                entries.push(if has_password(proxy) {
                    let secret = json!({ "name": SECRET, "key": "url" });
                    json!({ "name": name, "valueFrom": { "secretKeyRef": secret } })
                } else {
                    json!({ "name": name, "value": proxy.to_string() })
                });
            }
        }
        let names = ProxyVar::Bypass.names().into_iter().rev();
        entries.extend(names.map(|name| json!({ "name": name, "value": self.no_proxy.join(",") })));
        entries
    }

    /// The same for a strategic merge, which must also take out what would clash or mislead.
    pub(super) fn merged_entries(&self) -> Vec<Value> {
        let mut entries = self.entries();
        for entry in &mut entries {
            let mut old = self.present.iter().filter(|old| old["name"] == entry["name"]);
            let had_a_source = old.any(|old| old.get("valueFrom").is_some());
            if entry.get("valueFrom").is_some() {
                entry["value"] = Value::Null;
                if had_a_source {
                    entry["valueFrom"]["configMapKeyRef"] = Value::Null;
                }
            } else if had_a_source {
                entry["valueFrom"] = Value::Null;
            }
        }
        let is_set =
            |role| role == ProxyVar::Bypass || self.proxies.iter().any(|(set, _)| *set == role);
        let misspelled = self.present.iter().filter_map(|old| {
            let (role, name) = role_of(old).zip(old["name"].as_str())?;
            (is_set(role) && !role.names().contains(&name)).then(|| name.to_owned())
        });
        let delete = |name| json!({ "name": name, "$patch": "delete" });
        entries.extend(unique(misspelled).into_iter().map(delete));
        entries
    }
}

pub(super) fn has_password(proxy: &ProxyUrl) -> bool {
    proxy.credentials.as_ref().is_some_and(|login| !login.password.expose().is_empty())
}

pub(super) fn no_proxy_in(options: &PatchOptions) -> ClusterError {
    let place = options.request.workload.as_deref().unwrap_or("the cluster's workloads");
    ClusterError::NoProxy(place.to_owned())
}

pub(super) fn proxy_for(
    options: &PatchOptions,
    live: &[&Value],
    role: ProxyVar,
) -> Result<Inherited, ClusterError> {
    if let Some(given) = &options.proxy {
        return Ok(Inherited::Proxy(given.clone()));
    }
    let mut found: Vec<ProxyUrl> = Vec::new();
    for value in values(live, role) {
        let Some(text) = value.filter(|text| !text.contains("$(")) else {
            return Ok(Inherited::Hidden);
        };
        found.push(options.usable(&text)?);
    }
    let mut found = unique(found);
    if found.len() > 1 {
        let choices = found.iter().map(ToString::to_string).collect();
        let what = "Several proxies are in use";
        return Err(ClusterError::Ambiguous { what, choices, flag: "--proxy" });
    }
    Ok(found.pop().map_or(Inherited::Nothing, Inherited::Proxy))
}

/// The values of a role that are in force and not empty; `None` for one that cannot be seen.
fn values(live: &[&Value], role: ProxyVar) -> impl Iterator<Item = Option<String>> {
    live.iter().flat_map(move |container| {
        let env = items(container, "/env");
        let is_last = |&(index, entry): &(usize, &Value)| {
            env[index + 1..].iter().all(|later| later["name"] != entry["name"])
        };
        let own = env.iter().enumerate().filter(|(_, entry)| role_of(entry) == Some(role));
        let own = own.filter(is_last).filter_map(|(_, entry)| match value_of(entry, container) {
            Some(text) => (!text.trim().is_empty()).then_some(Some(text)),
            None => entry.get("valueFrom").map(|_| None),
        });
        own.collect::<Vec<_>>()
    })
}

/// What the cluster itself needs. An IPv6 range would make Python's httpx fail every request.
fn needed(facts: &ClusterFacts) -> Vec<String> {
    let domain = facts.domain.as_deref().unwrap_or(DEFAULT_DOMAIN);
    let mut entries = Vec::from(LOOPBACK.map(str::to_owned));
    entries.extend(facts.service_ips.iter().map(IpAddr::to_string));
    if facts.service_ips.is_empty() {
        entries.push(API_VARIABLE.to_owned());
    }
    let ranges =
        [&facts.service_ranges, &facts.pod_ranges, &facts.node_ranges].into_iter().flatten();
    entries.extend(ranges.filter(|range| matches!(range, IpNet::V4(_))).map(IpNet::to_string));
    let nodes = facts.nodes.iter().flat_map(|node| &node.addresses);
    let in_a_range =
        |ip: &IpAddr| ip.is_ipv4() && facts.node_ranges.iter().any(|range| range.contains(ip));
    entries.extend(nodes.filter(|ip| !in_a_range(ip)).map(IpAddr::to_string));
    entries.extend([".svc".to_owned(), format!(".{domain}"), format!(".{domain}.")]);
    entries.extend(facts.cloud_hosts.iter().cloned());
    entries
}

/// An entry as it is written if that works, and else as it was meant.
fn as_go_reads(entry: &str) -> Vec<String> {
    let entry = entry.trim();
    let is_reference = entry.starts_with("$(") && entry.ends_with(')');
    if is_reference || go_reads(entry) && !entry.starts_with('$') {
        return vec![entry.to_owned()];
    }
    respelled_for_go(entry)
}
