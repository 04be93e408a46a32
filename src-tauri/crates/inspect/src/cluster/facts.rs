//! The addresses and names that must not go to the proxy, worked out from what the API has answered.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::{ClusterError, DEFAULT_DOMAIN, cloud, items, text};

/// From this minor version on, a kubelet calls CSI and device plugins with `localhost` as `:authority`.
const FIRST_FIXED_KUBELET: u32 = 26;
/// A cloud replaces nodes, with any address of their network. Its size is not in the API; this is the usual one.
const NODE_NETWORK_BITS: u8 = 16;

/// Which cluster to read, and the address ranges that the user gave for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct ClusterQuery {
    /// Null for the current context.
    pub context: Option<String>,
    pub namespace: Option<String>,
    /// One range, or two separated by a comma. Each of these three overrides what the cluster reports.
    pub service_cidr: Option<String>,
    pub pod_cidr: Option<String>,
    pub node_cidr: Option<String>,
}

/// A cluster's addresses and names, which its pods must reach without the proxy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ClusterFacts {
    pub context: Option<String>,
    /// Where pods reach the API.
    pub service_ips: Vec<IpAddr>,
    #[ts(as = "Vec<String>")]
    pub service_ranges: Vec<IpNet>,
    #[ts(as = "Vec<String>")]
    pub pod_ranges: Vec<IpNet>,
    #[ts(as = "Vec<String>")]
    pub node_ranges: Vec<IpNet>,
    pub nodes: Vec<ClusterNode>,
    /// Null if it could not be read.
    pub domain: Option<String>,
    pub cloud: Option<String>,
    /// The cloud's metadata addresses and internal names.
    pub cloud_hosts: Vec<String>,
    /// What was denied or assumed.
    pub notes: Vec<String>,
    /// Notes on the pod and node ranges, which only a patch needs.
    pub range_notes: Vec<String>,
}

/// A node of the cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ClusterNode {
    pub name: String,
    pub addresses: Vec<IpAddr>,
    pub kubelet: String,
    /// Whether its kubelet sends a plugin's socket path as `:authority`.
    pub sends_path_as_authority: bool,
}

/// What the API has answered; null or empty where it has not.
#[derive(Default)]
pub(super) struct ApiObjects {
    pub(super) version: Value,
    pub(super) api_service: Value,
    pub(super) service_cidrs: Value,
    pub(super) nodes: Vec<Value>,
    pub(super) kubelet_config: Value,
    pub(super) kubeadm_config: Value,
    pub(super) coredns_config: Value,
}

impl ClusterFacts {
    /// The facts that follow from the query alone.
    pub fn from_query(query: &ClusterQuery) -> Result<Self, ClusterError> {
        let service_ranges = given_ranges(&query.service_cidr)?;
        Ok(Self {
            service_ips: service_ranges.iter().filter_map(first_address).collect(),
            service_ranges,
            pod_ranges: given_ranges(&query.pod_cidr)?,
            node_ranges: given_ranges(&query.node_cidr)?,
            ..Self::default()
        })
    }

    /// A warning that names the nodes on which a plugin with a strict gRPC server cannot register.
    pub fn old_kubelets(&self) -> Option<String> {
        let old = self.nodes.iter().filter(|node| node.sends_path_as_authority);
        let old: Vec<_> = old.map(|node| format!("{} ({})", node.name, node.kubelet)).collect();
        (!old.is_empty()).then(|| {
            format!(
                "Kubelets before 1.{FIRST_FIXED_KUBELET} send a plugin's socket path as :authority, which Node and Rust servers reject: {}.",
                old.join(", ")
            )
        })
    }

    /// The [`Self::old_kubelets`] warning, or a sentence that says why there is none.
    pub fn affected_nodes(&self) -> String {
        let context = self.context.as_deref().unwrap_or_default();
        self.old_kubelets().unwrap_or_else(|| {
            if self.nodes.is_empty() {
                format!("No node of {context} could be read.")
            } else {
                format!("No node of {context} has a kubelet before 1.{FIRST_FIXED_KUBELET}.")
            }
        })
    }

    pub(super) fn completed_by(mut self, api: &ApiObjects) -> Self {
        self.nodes = api.nodes.iter().map(node).collect();
        let kubeadm = text(&api.kubeadm_config, "/data/ClusterConfiguration").unwrap_or_default();
        self.take_services(api, kubeadm);
        self.take_pods(api, kubeadm);
        self.take_cloud(api);
        let corefile = text(&api.coredns_config, "/data/Corefile").unwrap_or_default();
        let domain = text(&api.kubelet_config, "/kubeletconfig/clusterDomain")
            .filter(|domain| !domain.is_empty())
            .or_else(|| setting(corefile, "kubernetes "))
            .or_else(|| setting(kubeadm, "dnsDomain:"));
        let domain = domain.map(|name| name.trim_matches('.').to_lowercase());
        self.domain = domain.filter(|name| is_dns_name(name));
        if self.domain.is_none() {
            self.notes.push(format!("Assumed: the cluster's domain is {DEFAULT_DOMAIN}."));
        }
        self
    }

    fn take_services(&mut self, api: &ApiObjects, kubeadm: &str) {
        if self.service_ranges.is_empty() {
            let mut objects = items(&api.service_cidrs, "/items").to_vec();
            objects.sort_by_key(|object| text(object, "/metadata/name") != Some("kubernetes"));
            self.service_ranges =
                objects.iter().flat_map(|one| parsed(one, "/spec/cidrs")).collect();
        }
        if self.service_ranges.is_empty() {
            self.service_ranges = ranges(setting(kubeadm, "serviceSubnet:"));
        }
        let mut real: Vec<IpAddr> = parsed(&api.api_service, "/spec/clusterIPs");
        if real.is_empty() {
            let ip = text(&api.api_service, "/spec/clusterIP");
            real.extend(ip.and_then(|ip| ip.parse::<IpAddr>().ok()));
        }
        let note = match (real.first(), self.service_ranges.first().and_then(first_address)) {
            (Some(_), None) => Some("Not known: the service range. The API's own IP is enough unless programs connect to other services by IP. Pass --service-cidr to set it.".to_owned()),
            (Some(ip), _) if !self.service_ranges.iter().any(|range| range.contains(ip)) => {
                Some(format!("The API's service IP, {ip}, is outside the service range that was given."))
            }
            (Some(_), _) => None,
            (None, Some(first)) => {
                real.push(first);
                Some(format!("Assumed: the API's service IP is {first}, the first of the service range."))
            }
            (None, None) => Some("Not known: the API's service IP. Pass --service-cidr to set it.".to_owned()),
        };
        self.service_ips = real;
        self.notes.extend(note);
    }

    fn take_pods(&mut self, api: &ApiObjects, kubeadm: &str) {
        if self.pod_ranges.is_empty() {
            self.pod_ranges = ranges(setting(kubeadm, "podSubnet:"));
        }
        if !self.pod_ranges.is_empty() {
            return;
        }
        let own: Vec<IpNet> =
            api.nodes.iter().flat_map(|node| parsed(node, "/spec/podCIDRs")).collect();
        self.pod_ranges = IpNet::aggregate(&own);
        self.range_notes.push(if own.is_empty() { "Not known: the pod range. Pass --pod-cidr to set it.".to_owned() } else { "Assumed: the pod range is that of the current nodes, which will not cover new ones. Pass --pod-cidr to set the whole range.".to_owned() });
    }

    fn take_cloud(&mut self, api: &ApiObjects) {
        let provider = api.nodes.iter().find_map(|node| text(node, "/spec/providerID"));
        let version = text(&api.version, "/gitVersion").unwrap_or_default();
        let Some(cloud) = cloud::detect(provider.unwrap_or_default(), version) else { return };
        self.cloud = Some(cloud.name.to_owned());
        self.cloud_hosts = cloud.direct.iter().map(|&host| host.to_owned()).collect();
        if !self.node_ranges.is_empty() {
            return;
        }
        let addresses = self.nodes.iter().flat_map(|node| &node.addresses);
        let private = addresses.filter(|ip| matches!(ip, IpAddr::V4(v4) if v4.is_private()));
        let around =
            private.filter_map(|&ip| Some(IpNet::new(ip, NODE_NETWORK_BITS).ok()?.trunc()));
        self.node_ranges = IpNet::aggregate(&around.collect());
        self.range_notes.push(if self.node_ranges.is_empty() { "Not known: the nodes' network. Pass --node-cidr to set it.".to_owned() } else { format!("Assumed: the nodes' network is the /{NODE_NETWORK_BITS} around their addresses. Pass --node-cidr to set the real one.") });
    }
}

fn node(object: &Value) -> ClusterNode {
    let kubelet = text(object, "/status/nodeInfo/kubeletVersion").unwrap_or_default().to_owned();
    let minor = kubelet.strip_prefix("v1.").and_then(|rest| rest.split('.').next()?.parse().ok());
    let internal =
        items(object, "/status/addresses").iter().filter(|one| one["type"] == "InternalIP");
    ClusterNode {
        name: text(object, "/metadata/name").unwrap_or_default().to_owned(),
        addresses: internal.filter_map(|one| text(one, "/address")?.parse().ok()).collect(),
        sends_path_as_authority: minor.is_some_and(|minor: u32| minor < FIRST_FIXED_KUBELET),
        kubelet,
    }
}

pub(super) fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    name.split('.').all(is_label)
}

/// The word after `key`, on the first line that starts with it.
fn setting<'t>(config: &'t str, key: &str) -> Option<&'t str> {
    let rest = config.lines().find_map(|line| line.trim_start().strip_prefix(key))?;
    Some(rest.split_whitespace().next()?.trim_matches(['"', '\'']))
}

fn parsed<T: std::str::FromStr>(object: &Value, pointer: &str) -> Vec<T> {
    items(object, pointer).iter().filter_map(|item| item.as_str()?.parse().ok()).collect()
}

fn ranges(list: Option<&str>) -> Vec<IpNet> {
    list.unwrap_or_default().split(',').filter_map(|range| range.parse().ok()).collect()
}

fn given_ranges(list: &Option<String>) -> Result<Vec<IpNet>, ClusterError> {
    let entries = clearway_core::proxy::split_bypass_list(list.as_deref().unwrap_or_default());
    let wanted = "an address range. Write it like 10.96.0.0/12";
    let parse = |entry: &str| entry.parse().map_err(|_| ClusterError::invalid(entry, wanted));
    entries.map(|entry| parse(entry).map(|range: IpNet| range.trunc())).collect()
}

/// The address that Kubernetes gives its own service.
fn first_address(range: &IpNet) -> Option<IpAddr> {
    range.hosts().find(|&ip| ip != range.network()).or(Some(range.addr()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node_at(address: &str, provider: &str, kubelet: &str) -> Value {
        json!({
            "metadata": { "name": address },
            "spec": { "providerID": provider },
            "status": {
                "addresses": [{ "type": "InternalIP", "address": address }],
                "nodeInfo": { "kubeletVersion": kubelet },
            },
        })
    }

    #[test]
    fn a_cloud_brings_its_metadata_address_and_the_network_of_its_nodes() {
        let nodes = vec![
            node_at("10.8.41.2", "aws:///eu-west-1a/i-1", "v1.25.16-eks-5e0fdde"),
            node_at("10.8.90.7", "aws:///eu-west-1b/i-2", "v1.26.0"),
        ];
        let facts =
            ClusterFacts::default().completed_by(&ApiObjects { nodes, ..ApiObjects::default() });
        assert_eq!(facts.cloud.as_deref(), Some("AWS"));
        assert_eq!(facts.node_ranges, ranges(Some("10.8.0.0/16")));
        assert!(
            facts.range_notes.iter().any(|note| note.starts_with("Assumed: the nodes' network"))
        );
        let old = facts.old_kubelets().unwrap();
        assert!(old.contains("10.8.41.2") && !old.contains("10.8.90.7"), "{old}");
    }

    #[test]
    fn kubeadms_settings_stand_in_for_what_was_denied() {
        let config = "networking:\n  dnsDomain: corp.k8s\n  podSubnet: 10.244.0.0/16\n  serviceSubnet: 10.96.0.0/12,fd00::/108\n";
        let kubeadm_config = json!({ "data": { "ClusterConfiguration": config } });
        let nodes = vec![node_at("192.168.1.5", "k3s://one", "v1.34.1+k3s1")];
        let api = ApiObjects { kubeadm_config, nodes, ..ApiObjects::default() };
        let facts = ClusterFacts::default().completed_by(&api);
        assert_eq!(facts.service_ips, ["10.96.0.1".parse::<IpAddr>().unwrap()]);
        assert_eq!(facts.pod_ranges, ranges(Some("10.244.0.0/16")));
        assert_eq!(facts.domain.as_deref(), Some("corp.k8s"));
        assert_eq!((facts.cloud, facts.node_ranges), (None, Vec::new()));
    }
}
