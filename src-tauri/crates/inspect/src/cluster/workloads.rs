//! A cluster's workloads: the objects that have containers.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::facts::is_dns_name;
use super::{ClusterError, Kubectl, items, text};
use crate::lint::{ProxyVar, expand};

/// A kind of workload, and where it keeps its pod template.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct WorkloadKind {
    pub(super) name: &'static str,
    pub(super) api_version: &'static str,
    short: &'static str,
    /// The keys that lead to the pod's `metadata` and `spec`.
    pub(super) template: &'static [&'static str],
    /// Whether its pods are meant to finish.
    pub(super) is_batch: bool,
}

const fn long_running(name: &'static str, short: &'static str) -> WorkloadKind {
    let template = &["spec", "template"];
    WorkloadKind { name, api_version: "apps/v1", short, template, is_batch: false }
}

static KINDS: [WorkloadKind; 6] = [
    long_running("Deployment", "deploy"),
    long_running("StatefulSet", "sts"),
    long_running("DaemonSet", "ds"),
    WorkloadKind {
        api_version: "batch/v1",
        template: &["spec", "jobTemplate", "spec", "template"],
        is_batch: true,
        ..long_running("CronJob", "cj")
    },
    WorkloadKind { api_version: "batch/v1", is_batch: true, ..long_running("Job", "job") },
    WorkloadKind { api_version: "v1", template: &[], ..long_running("Pod", "po") },
];
pub(super) static DEPLOYMENT: &WorkloadKind = &KINDS[0];

/// Has no `Debug`, since variables hold secrets.
#[derive(Clone)]
pub(crate) struct Workload {
    pub(super) kind: &'static WorkloadKind,
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) is_flux: bool,
    pub(super) pod: Value,
}

impl WorkloadKind {
    fn path(&self, namespace: Option<&str>) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let within = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        format!("/{root}/{}{within}/{}s", self.api_version, self.name.to_lowercase())
    }
}

impl Workload {
    fn of(kind: &'static WorkloadKind, object: &Value) -> Option<Self> {
        let template = kind.template.iter().try_fold(object, |value, key| value.get(key))?;
        Some(Self {
            kind,
            name: text(object, "/metadata/name")?.to_owned(),
            namespace: text(object, "/metadata/namespace")?.to_owned(),
            is_flux: object["metadata"]["labels"]["app.kubernetes.io/part-of"] == "flux",
            pod: template.get("spec")?.clone(),
        })
    }

    pub(crate) fn as_manifest(&self) -> Value {
        let metadata = json!({ "name": self.name, "namespace": self.namespace });
        json!({ "kind": self.kind.name, "metadata": metadata, "spec": self.pod })
    }

    pub(super) fn title(&self) -> String {
        format!("{}/{}", self.kind.name.to_lowercase(), self.name)
    }

    fn containers(&self) -> impl Iterator<Item = &Value> {
        items(&self.pod, "/containers").iter().chain(items(&self.pod, "/initContainers"))
    }

    pub(super) fn has_a_proxy(&self) -> bool {
        self.containers().any(has_a_proxy)
    }

    /// The container of that name, or else the first that has a proxy, or else the first.
    pub(super) fn container(&self, name: Option<&str>) -> Result<&Value, ClusterError> {
        let mut all = self.containers();
        let found = match name {
            Some(name) => all.find(|container| container["name"] == name),
            None => all.find(|one| has_a_proxy(one)).or(items(&self.pod, "/containers").first()),
        };
        let missing = || format!("container `{}` in {}", name.unwrap_or_default(), self.title());
        found.ok_or_else(|| ClusterError::NotFound(missing()))
    }

    /// Writes the proxy variables that come from ConfigMaps into `env`, as the kubelet would.
    /// Returns a note for each that could not be read.
    pub(super) async fn resolve_config_maps(&mut self, kubectl: &Kubectl) -> Vec<String> {
        let mut notes = Vec::new();
        let containers = self.pod.get_mut("containers").and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten().filter(|one| one.is_object()) {
            let mut env = Vec::new();
            for source in items(container, "/envFrom").iter().filter(|one| one["prefix"].is_null())
            {
                let Some(name) = text(source, "/configMapRef/name") else { continue };
                let data = config_map(kubectl, &self.namespace, name, &mut notes).await;
                let proxies = data.as_object().into_iter().flatten();
                let proxies = proxies.filter(|(name, _)| ProxyVar::of(name).is_some());
                env.extend(proxies.map(|(name, value)| json!({ "name": name, "value": value })));
            }
            for mut entry in items(container, "/env").to_vec() {
                let from = entry["valueFrom"]["configMapKeyRef"].clone();
                let named = text(&from, "/name").zip(text(&from, "/key"));
                if let Some((name, key)) = named.filter(|_| role_of(&entry).is_some()) {
                    entry["value"] =
                        config_map(kubectl, &self.namespace, name, &mut notes).await[key].clone();
                }
                env.push(entry);
            }
            container["env"] = env.into();
        }
        notes
    }
}

async fn config_map(
    kubectl: &Kubectl,
    namespace: &str,
    name: &str,
    notes: &mut Vec<String>,
) -> Value {
    let read = kubectl.get(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}")).await;
    let read = read.inspect_err(|error| notes.push(error.as_note()));
    read.unwrap_or_default()["data"].clone()
}

pub(super) fn role_of(entry: &Value) -> Option<ProxyVar> {
    ProxyVar::of(text(entry, "/name")?)
}

pub(super) fn has_a_proxy(container: &Value) -> bool {
    items(container, "/env").iter().any(|entry| {
        let is_set = entry.get("valueFrom").is_some()
            || text(entry, "/value").is_some_and(|v| !v.is_empty());
        is_set && matches!(role_of(entry), Some(ProxyVar::Http | ProxyVar::Https))
    })
}

/// A variable's text, with references to the container's other plain variables filled in.
pub(super) fn value_of(entry: &Value, container: &Value) -> Option<String> {
    let earlier =
        || items(container, "/env").iter().take_while(|other| !std::ptr::eq(*other, entry));
    let plain = |name: &str| {
        Some(text(earlier().filter(|other| other["name"] == name).last()?, "/value")?.to_owned())
    };
    Some(expand(text(entry, "/value")?, plain))
}

/// Reads `KIND/NAME`, or a name alone.
pub(super) fn parse_name(
    given: &str,
) -> Result<(Option<&'static WorkloadKind>, &str), ClusterError> {
    let invalid = || ClusterError::invalid(given, "a workload. Write it like deployment/web");
    let (word, name) =
        given.split_once('/').map_or((None, given), |(word, name)| (Some(word), name));
    let kind = word.map(|word| {
        let word = word.split('.').next().unwrap_or(word).to_lowercase();
        let is_it = |kind: &&WorkloadKind| {
            word == kind.short || kind.name.eq_ignore_ascii_case(word.trim_end_matches('s'))
        };
        KINDS.iter().find(is_it).ok_or_else(invalid)
    });
    if is_dns_name(name) { Ok((kind.transpose()?, name)) } else { Err(invalid()) }
}

/// The workloads that nothing else has made, in one namespace or in all that the user may read.
pub(crate) async fn list(
    kubectl: &Kubectl,
    namespace: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Vec<Workload>, ClusterError> {
    let is_a_workload = |owner: &Value| {
        let kind = text(owner, "/kind").unwrap_or_default();
        ["ReplicaSet", "Node"].contains(&kind) || KINDS.iter().any(|known| known.name == kind)
    };
    let is_top_level =
        |object: &Value| !items(object, "/metadata/ownerReferences").iter().any(is_a_workload);
    search(kubectl, KINDS.iter().collect(), namespace, &is_top_level, notes).await
}

pub(super) async fn find(
    kubectl: &Kubectl,
    given: &str,
    namespace: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Workload, ClusterError> {
    let (kind, name) = parse_name(given)?;
    let kinds = KINDS.iter().filter(|&one| kind.is_none_or(|kind| kind == one)).collect();
    let is_it = |object: &Value| object["metadata"]["name"] == name;
    let mut found = search(kubectl, kinds, namespace, &is_it, notes).await?;
    if found.len() > 1 {
        let choices =
            found.iter().map(|one| format!("{} in {}", one.title(), one.namespace)).collect();
        let (what, flag) = ("Several workloads have that name", "KIND/NAME and --namespace");
        return Err(ClusterError::Ambiguous { what, choices, flag });
    }
    found.pop().ok_or_else(|| ClusterError::NoWorkload(given.to_owned()))
}

async fn search(
    kubectl: &Kubectl,
    kinds: Vec<&'static WorkloadKind>,
    namespace: Option<&str>,
    wanted: &(dyn Fn(&Value) -> bool + Sync),
    notes: &mut Vec<String>,
) -> Result<Vec<Workload>, ClusterError> {
    if let Some(name) = namespace.filter(|name| !is_dns_name(name)) {
        return Err(ClusterError::invalid(name, "a valid namespace name"));
    }
    let list_each = |namespace: Option<&str>| {
        let mut listings = Vec::new();
        for &kind in &kinds {
            let keep = move |object: &Value| wanted(object).then(|| Workload::of(kind, object))?;
            let path = kind.path(namespace);
            listings.push(async move { kubectl.list(&path, keep).await });
        }
        join_all(listings)
    };
    let mut listings = list_each(namespace).await;
    let is_denied = |listing: &Result<_, _>| matches!(listing, Err(ClusterError::Denied(_)));
    if namespace.is_none() && listings.iter().all(is_denied) {
        let own = kubectl.own_namespace().await?;
        notes.push(format!("Denied: read workloads in every namespace. Only {own} was read."));
        listings = list_each(Some(&own)).await;
    }
    let may_read_some = !listings.iter().all(is_denied);
    let mut workloads = Vec::new();
    for listing in listings {
        match listing {
            Ok(found) => workloads.extend(found),
            Err(ClusterError::NotFound(_)) => {}
            Err(denied @ ClusterError::Denied(_)) if may_read_some => notes.push(denied.as_note()),
            Err(other) => return Err(other),
        }
    }
    Ok(workloads)
}
