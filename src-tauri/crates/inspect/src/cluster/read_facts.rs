//! Reads a cluster's facts, using only GET requests.

use serde_json::{Value, json};

use super::facts::ApiObjects;
use super::{ClusterError, ClusterFacts, ClusterQuery, Kubectl, text};

const SYSTEM_CONFIG: &str = "/api/v1/namespaces/kube-system/configmaps";

pub async fn read_facts(
    kubectl: &Kubectl,
    query: &ClusterQuery,
) -> Result<ClusterFacts, ClusterError> {
    let mut facts = ClusterFacts::from_query(query)?;
    facts.context = Some(kubectl.context.clone());
    let notes = &mut facts.notes;
    // First and alone, so that a credential plugin runs once and an unreachable cluster fails once.
    let version = optional(kubectl.get("/version").await, notes)?;
    let [kubeadm, coredns] =
        ["kubeadm-config", "coredns"].map(|name| format!("{SYSTEM_CONFIG}/{name}"));
    let (api_service, service_cidrs, nodes, kubeadm_config, coredns_config) = tokio::join!(
        kubectl.get("/api/v1/namespaces/default/services/kubernetes"),
        kubectl.get("/apis/networking.k8s.io/v1/servicecidrs"),
        kubectl.list("/api/v1/nodes", |node| Some(essentials(node))),
        kubectl.get(&kubeadm),
        kubectl.get(&coredns),
    );
    let mut api = ApiObjects {
        version,
        api_service: optional(api_service, notes)?,
        service_cidrs: optional(service_cidrs, notes)?,
        nodes: optional(nodes, notes)?,
        kubeadm_config: optional(kubeadm_config, notes)?,
        coredns_config: optional(coredns_config, notes)?,
        kubelet_config: Value::Null,
    };
    let ready = api.nodes.iter().find(|node| node["ready"] == true);
    if let Some(name) = ready.and_then(|node| text(node, "/metadata/name")) {
        // Many API servers cannot reach their kubelets, which is no reason to stop.
        match kubectl.get(&format!("/api/v1/nodes/{name}/proxy/configz")).await {
            Ok(config) => api.kubelet_config = config,
            Err(denied @ ClusterError::Denied(_)) => notes.push(denied.as_note()),
            Err(_) => notes.push(format!("Not read: the settings of the kubelet on {name}.")),
        }
    }
    Ok(facts.completed_by(&api))
}

fn optional<T: Default>(
    answer: Result<T, ClusterError>,
    notes: &mut Vec<String>,
) -> Result<T, ClusterError> {
    match answer {
        Err(ClusterError::NotFound(_)) => Ok(T::default()),
        Err(error @ (ClusterError::Denied(_) | ClusterError::Refused(_))) => {
            notes.push(error.as_note());
            Ok(T::default())
        }
        other => other,
    }
}

/// Most of a node's object is the list of its images.
fn essentials(node: &Value) -> Value {
    let mut conditions = super::items(node, "/status/conditions").iter();
    json!({
        "metadata": { "name": node["metadata"]["name"] },
        "spec": node["spec"],
        "status": { "addresses": node["status"]["addresses"], "nodeInfo": node["status"]["nodeInfo"] },
        "ready": conditions.any(|one| one["type"] == "Ready" && one["status"] == "True"),
    })
}
