//! The workloads and containers that a patch applies to.

use serde_json::{Value, json};

use super::{PatchFormat, PatchOptions};
use crate::cluster::workloads::{DEPLOYMENT, Workload, WorkloadKind, has_a_proxy, parse_name};
use crate::cluster::{ClusterError, items, text};

const FLUX_LABEL: &str = "app.kubernetes.io/part-of=flux";
const FLUX_CONTAINER: &str = "manager";
const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];
/// A patch must have a name, which kustomize ignores where there is a target.
const ANY_NAME: &str = "all";

pub(super) struct PatchSubject<'w> {
    pub(super) kind: &'static WorkloadKind,
    pub(super) name: String,
    /// kustomize's selector.
    pub(super) target: Value,
    /// The live pod's spec, or null.
    pub(super) pod: &'w Value,
    pub(super) containers: Vec<Container<'w>>,
}

pub(super) struct Container<'w> {
    pub(super) list: &'static str,
    /// `None` for the first one, whatever its name.
    pub(super) name: Option<String>,
    /// The live containers that it stands for.
    pub(super) live: Vec<&'w Value>,
}

pub(super) fn subjects<'w>(
    options: &PatchOptions,
    workloads: &'w [Workload],
) -> Result<Vec<PatchSubject<'w>>, ClusterError> {
    let request = options.request;
    let is_flux = request.format == PatchFormat::Flux;
    let unseen = |kind, name: &str, target, live| {
        let wanted = request.container.clone().or(is_flux.then(|| FLUX_CONTAINER.to_owned()));
        let container = Container { list: "containers", name: wanted, live };
        let pod = workloads.first().map_or(&Value::Null, |one| &one.pod);
        vec![PatchSubject { kind, name: name.to_owned(), target, pod, containers: vec![container] }]
    };
    match (&request.workload, workloads) {
        (None, _) if is_flux => {
            let managers =
                workloads.iter().filter_map(|one| one.container(Some(FLUX_CONTAINER)).ok());
            let target = json!({ "kind": DEPLOYMENT.name, "labelSelector": FLUX_LABEL });
            Ok(unseen(DEPLOYMENT, ANY_NAME, target, managers.collect()))
        }
        (None, []) => {
            Ok(unseen(DEPLOYMENT, ANY_NAME, json!({ "kind": DEPLOYMENT.name }), Vec::new()))
        }
        (Some(given), []) => {
            let (kind, name) = parse_name(given)?;
            let kind = kind.unwrap_or(DEPLOYMENT);
            Ok(unseen(kind, name, json!({ "kind": kind.name, "name": name }), Vec::new()))
        }
        _ => {
            workloads.iter().map(|one| live(one, workloads, request.container.as_deref())).collect()
        }
    }
}

fn live<'w>(
    workload: &'w Workload,
    all: &[Workload],
    wanted: Option<&str>,
) -> Result<PatchSubject<'w>, ClusterError> {
    let Workload { kind, name, namespace, pod, .. } = workload;
    let mut target = json!({ "kind": kind.name, "name": name });
    // Manifests often leave their namespace out, and a target that names one would then miss them.
    if all.iter().filter(|other| other.name == *name && other.kind == *kind).count() > 1 {
        target["namespace"] = namespace.as_str().into();
    }
    let main = workload.container(wanted)?;
    let mut containers = Vec::new();
    for list in CONTAINER_LISTS {
        for one in items(pod, &format!("/{list}")) {
            if one == main || wanted.is_none() && has_a_proxy(one) {
                let name = text(one, "/name").map(str::to_owned);
                containers.push(Container { list, name, live: vec![one] });
            }
        }
    }
    Ok(PatchSubject { kind, name: name.clone(), target, pod, containers })
}

impl PatchSubject<'_> {
    /// A strategic-merge patch with this as its pod's `metadata` and `spec`.
    pub(super) fn merging(&self, template: Value) -> Value {
        let mut patch =
            self.kind.template.iter().rfold(template, |inner, &key| json!({ key: inner }));
        patch["apiVersion"] = self.kind.api_version.into();
        patch["kind"] = self.kind.name.into();
        patch["metadata"]["name"] = self.name.as_str().into();
        patch
    }

    /// A JSON patch that appends to the first container's variables, which needs no container's name.
    pub(super) fn appending(&self, entries: Vec<Value>) -> Value {
        let template: String = self.kind.template.iter().map(|key| format!("/{key}")).collect();
        let path = format!("{template}/spec/containers/0/env/-");
        let add = |value| json!({ "op": "add", "path": path, "value": value });
        entries.into_iter().map(add).collect()
    }

    pub(super) fn live_containers(&self) -> Vec<&Value> {
        self.containers.iter().flat_map(|container| container.live.iter().copied()).collect()
    }
}
