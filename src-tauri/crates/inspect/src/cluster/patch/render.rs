//! A patch in each format.

use clearway_core::proxy::url::ProxyUrl;
use clearway_core::redact::MASK;
use clearway_core::unique;
use serde_json::{Value, json};

use super::subject::{Subject, subjects};
use super::variables::{Inherited, SECRET, Variables, has_password, no_proxy_in, proxy_for};
use super::{ClusterPatch, Order, PatchFormat, SOCAT_IMAGE, tunnel, yaml};
use crate::cluster::workloads::{Workload, has_a_proxy};
use crate::cluster::{ClusterError, ClusterFacts};
use crate::lint::Role;

/// The sidecar comes first, and would otherwise be what `kubectl logs` shows.
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
const PASSWORD_VARIABLE: &str = "PROXY_PASSWORD";

struct Writer<'w> {
    order: &'w Order<'w>,
    facts: &'w ClusterFacts,
    notes: Vec<String>,
}

pub(super) fn patch(
    order: &Order,
    facts: &ClusterFacts,
    workloads: &[Workload],
) -> Result<ClusterPatch, ClusterError> {
    let subjects = subjects(order, workloads)?;
    let mut writer =
        Writer { order, facts, notes: [&facts.notes[..], &facts.range_notes].concat() };
    let (usage, body) = match order.request.format {
        PatchFormat::Flux => (
            "Add this to flux-system/kustomization.yaml, after any patch that sets a proxy, and commit it.",
            writer.kustomize(&subjects)?,
        ),
        PatchFormat::Kustomize => (
            "Add this to kustomization.yaml, after any patch that sets a proxy.",
            writer.kustomize(&subjects)?,
        ),
        PatchFormat::Helm => (
            "Values for a chart. Charts differ in what they call these keys, so check its values.yaml.",
            writer.helm(&subjects)?,
        ),
        PatchFormat::Env => ("Variables for programs in the cluster.", writer.env(&subjects)?),
    };
    let notes = unique(writer.notes);
    let comments = [usage].into_iter().chain(notes.iter().map(String::as_str));
    Ok(ClusterPatch { text: comments.map(yaml::comment).chain([body]).collect(), notes })
}

impl Writer<'_> {
    fn kustomize(&mut self, subjects: &[Subject]) -> Result<String, ClusterError> {
        let mut patches = Vec::new();
        for subject in subjects {
            if subject.target.as_object().is_some_and(|target| target.len() == 1) {
                self.note(
                    "This patches every Deployment of the kustomization; --workload narrows it, and suits it to that pod.",
                );
            }
            let patch = match self.order.tunnels.is_empty() {
                true => self.variables_patch(subject)?,
                false => self.tunnel_patch(subject)?,
            };
            patches.push(json!({ "patch": patch, "target": subject.target }));
        }
        Ok(yaml::document(&json!({ "patches": patches })))
    }

    fn variables_patch(&mut self, subject: &Subject) -> Result<Value, ClusterError> {
        let (mut spec, whole) = (json!({}), subject.live_containers());
        for container in &subject.containers {
            // One that has no proxy yet gets that of the containers beside it.
            let has_own = container.live.iter().any(|one| has_a_proxy(one));
            let variables = self.variables(if has_own { &container.live } else { &whole })?;
            let Some(name) = &container.name else {
                self.note("It appends to the first container's `env`, which must exist; with --container it replaces instead.");
                return Ok(subject.appending(variables.entries()));
            };
            let mut list = spec[container.list].as_array().cloned().unwrap_or_default();
            list.push(json!({ "name": name, "env": variables.merged_entries() }));
            spec[container.list] = list.into();
        }
        Ok(subject.merging(json!({ "spec": spec })))
    }

    fn tunnel_patch(&mut self, subject: &Subject) -> Result<Value, ClusterError> {
        let mut template =
            json!({ "spec": self.tunnel_spec(subject, &subject.live_containers())? });
        let main = subject.containers.iter().find(|one| one.list == "containers");
        if let Some(name) = main.and_then(|main| main.name.as_ref()).filter(|_| !subject.kind.ends)
        {
            template["metadata"] = json!({ "annotations": { DEFAULT_CONTAINER: name } });
        }
        Ok(subject.merging(template))
    }

    fn helm(&mut self, subjects: &[Subject]) -> Result<String, ClusterError> {
        let live = all_containers(subjects);
        let Some(subject) = subjects.first().filter(|_| !self.order.tunnels.is_empty()) else {
            return Ok(yaml::document(&json!({ "extraEnv": self.variables(&live)?.entries() })));
        };
        let spec = self.tunnel_spec(subject, &live)?;
        let keys = [
            ("hostAliases", "hostAliases"),
            ("containers", "extraContainers"),
            ("initContainers", "extraInitContainers"),
            ("securityContext", "podSecurityContext"),
            ("volumes", "extraVolumes"),
        ];
        let values =
            keys.into_iter().filter_map(|(key, name)| Some((name, spec.get(key)?.clone())));
        Ok(yaml::document(&values.collect()))
    }

    fn env(&mut self, subjects: &[Subject]) -> Result<String, ClusterError> {
        if self.facts.service_ips.is_empty() {
            return Err(ClusterError::NoServiceIp);
        }
        let mut variables = Variables::new(self.order, self.facts, &all_containers(subjects))?;
        self.notes.append(&mut variables.notes);
        if variables.signs_in().is_some() {
            self.note(format!(
                "The password is left out; supply it, percent-encoded, as {PASSWORD_VARIABLE}."
            ));
        }
        // Only the kubelet fills in `$(NAME)`. A shell would run it.
        variables.no_proxy.retain(|entry| !entry.starts_with('$'));
        let reference = format!("${{{PASSWORD_VARIABLE}}}");
        let proxies = variables
            .proxies
            .iter()
            .map(|(role, proxy)| (*role, proxy.to_string().replace(MASK, &reference)));
        let values = proxies.chain([(Role::Bypass, variables.no_proxy.join(","))]);
        let lines = values.map(|(role, value)| {
            let [lower, upper] = role.names();
            format!("{upper}={value}\n{lower}={value}\n")
        });
        Ok(lines.collect())
    }

    fn variables(&mut self, live: &[&Value]) -> Result<Variables, ClusterError> {
        let mut variables = Variables::new(self.order, self.facts, live)?;
        self.notes.append(&mut variables.notes);
        if let Some(proxy) = variables.signs_in() {
            self.ask_for_secret("url", &proxy.to_string());
        }
        Ok(variables)
    }

    fn tunnel_spec(&mut self, subject: &Subject, live: &[&Value]) -> Result<Value, ClusterError> {
        let proxy = self.tunnel_proxy(live)?;
        if has_password(&proxy) {
            self.ask_for_secret("login", "USER:PASSWORD");
        }
        if subject.kind.ends {
            self.note(
                "A job's sidecar is an init container that restarts, which needs Kubernetes 1.29.",
            );
        }
        let image = self.order.request.image.as_deref().unwrap_or(SOCAT_IMAGE);
        tunnel::pod_spec(&self.order.tunnels, &proxy, image, subject)
    }

    fn tunnel_proxy(&self, live: &[&Value]) -> Result<ProxyUrl, ClusterError> {
        for role in [Role::Https, Role::Http] {
            if let Inherited::Proxy(proxy) = proxy_for(self.order, live, role)? {
                return Ok(proxy);
            }
        }
        Err(no_proxy_in(self.order))
    }

    fn ask_for_secret(&mut self, key: &str, content: &str) {
        self.note(format!(
            "The password is left out. First put {content} in a file, with no line end, and in the workload's namespace run: kubectl create secret generic {SECRET} --from-file={key}=FILE"
        ));
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

fn all_containers<'s>(subjects: &'s [Subject]) -> Vec<&'s Value> {
    subjects.iter().flat_map(Subject::live_containers).collect()
}
