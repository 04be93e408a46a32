//! A patch in each format.

use clearway_core::proxy::ProxyUrl;
use clearway_core::redact::MASK;
use clearway_core::unique;
use serde_json::{Value, json};

use super::subject::{PatchSubject, subjects};
use super::variables::{Inherited, ProxyEnv, SECRET, has_password, no_proxy_in, proxy_for};
use super::{ClusterPatch, PatchFormat, PatchOptions, SOCAT_IMAGE, ca, tunnel, yaml};
use crate::cluster::workloads::{Workload, has_a_proxy};
use crate::cluster::{ClusterError, ClusterFacts};
use crate::lint::ProxyVar;

/// The sidecar comes first, and would otherwise be what `kubectl logs` shows.
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
const PASSWORD_VARIABLE: &str = "PROXY_PASSWORD";

struct Renderer<'w> {
    options: &'w PatchOptions<'w>,
    facts: &'w ClusterFacts,
    notes: Vec<String>,
}

pub(super) fn patch(
    options: &PatchOptions,
    facts: &ClusterFacts,
    workloads: &[Workload],
) -> Result<ClusterPatch, ClusterError> {
    let subjects = subjects(options, workloads)?;
    let mut renderer =
        Renderer { options, facts, notes: [&facts.notes[..], &facts.range_notes].concat() };
    let (usage, body) = match options.request.format {
        PatchFormat::Flux => (
            "Add this to flux-system/kustomization.yaml, after any patch that sets a proxy, and commit it.",
            renderer.kustomize(&subjects)?,
        ),
        PatchFormat::Kustomize => (
            "Add this to kustomization.yaml, after any patch that sets a proxy.",
            renderer.kustomize(&subjects)?,
        ),
        PatchFormat::Helm => (
            "Values for a Helm chart. Key names vary between charts, so check its values.yaml.",
            renderer.helm(&subjects)?,
        ),
        PatchFormat::Env => {
            ("Environment variables for programs in the cluster.", renderer.env(&subjects)?)
        }
    };
    renderer.notes.extend(options.computer.ca_bundle.filter(|_| options.request.ca).map(ca::note));
    let notes = unique(renderer.notes);
    let comments = [usage].into_iter().chain(notes.iter().map(String::as_str));
    Ok(ClusterPatch { text: comments.map(yaml::comment).chain([body]).collect(), notes })
}

impl Renderer<'_> {
    fn kustomize(&mut self, subjects: &[PatchSubject]) -> Result<String, ClusterError> {
        let mut patches = Vec::new();
        for subject in subjects {
            if subject.target.as_object().is_some_and(|target| target.len() == 1) {
                self.note(
                    "This patches every Deployment in the kustomization. Pass --workload to patch only one, based on its current settings.",
                );
            }
            let patch = if self.options.tunnels.is_empty() {
                self.variables_patch(subject)?
            } else {
                self.tunnel_patch(subject)?
            };
            patches.push(json!({ "patch": patch, "target": subject.target }));
        }
        yaml::document(&json!({ "patches": patches }))
    }

    fn variables_patch(&mut self, subject: &PatchSubject) -> Result<Value, ClusterError> {
        let (mut spec, whole) = (json!({}), subject.live_containers());
        for container in &subject.containers {
            // One that has no proxy yet gets that of the containers beside it.
            let has_own = container.live.iter().any(|one| has_a_proxy(one));
            let variables = self.variables(if has_own { &container.live } else { &whole })?;
            let Some(name) = &container.name else {
                if self.options.request.ca {
                    return Err(ClusterError::CaNeedsContainer);
                }
                self.note("This appends to the first container's `env` list, which must exist. Pass --container to replace existing values instead.");
                return Ok(subject.appending(variables.entries()));
            };
            let mut list = spec[container.list].as_array().cloned().unwrap_or_default();
            let mut patch =
                json!({ "name": name, "env": self.with_ca(variables.merged_entries()) });
            if self.options.request.ca {
                (patch["volumeMounts"], spec["volumes"]) = (ca::mounts(), ca::volumes());
            }
            list.push(patch);
            spec[container.list] = list.into();
        }
        Ok(subject.merging(json!({ "spec": spec })))
    }

    fn tunnel_patch(&mut self, subject: &PatchSubject) -> Result<Value, ClusterError> {
        let mut template =
            json!({ "spec": self.tunnel_spec(subject, &subject.live_containers())? });
        let main = subject.containers.iter().find(|one| one.list == "containers");
        let name = main.and_then(|main| main.name.as_ref());
        if let Some(name) = name.filter(|_| !subject.kind.is_batch) {
            template["metadata"] = json!({ "annotations": { DEFAULT_CONTAINER: name } });
        }
        Ok(subject.merging(template))
    }

    fn helm(&mut self, subjects: &[PatchSubject]) -> Result<String, ClusterError> {
        let live = all_containers(subjects);
        let Some(subject) = subjects.first().filter(|_| !self.options.tunnels.is_empty()) else {
            let entries = self.variables(&live)?.entries();
            let mut values = json!({ "extraEnv": self.with_ca(entries) });
            if self.options.request.ca {
                (values["extraVolumeMounts"], values["extraVolumes"]) =
                    (ca::mounts(), ca::volumes());
            }
            return yaml::document(&values);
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
        yaml::document(&values.collect())
    }

    fn env(&mut self, subjects: &[PatchSubject]) -> Result<String, ClusterError> {
        if self.facts.service_ips.is_empty() {
            return Err(ClusterError::NoServiceIp);
        }
        let mut variables = ProxyEnv::new(self.options, self.facts, &all_containers(subjects))?;
        self.notes.append(&mut variables.notes);
        variables.proxies.iter().for_each(|(_, proxy)| self.check_sign_in(proxy));
        if variables.proxy_with_password().is_some() {
            self.note(format!(
                "The password is left out. Set {PASSWORD_VARIABLE} to it, percent-encoded."
            ));
        }
        // Only the kubelet fills in `$(NAME)`. A shell would run it.
        variables.no_proxy.retain(|entry| !entry.starts_with('$'));
        let reference = format!("${{{PASSWORD_VARIABLE}}}");
        let mut lines = String::new();
        let mut set = |role: ProxyVar, value: String| {
            let [lower, upper] = role.names();
            lines += &format!("{upper}={value}\n{lower}={value}\n");
        };
        for (role, proxy) in &variables.proxies {
            set(*role, proxy.to_string().replace(MASK, &reference));
        }
        set(ProxyVar::Bypass, variables.no_proxy.join(","));
        Ok(lines)
    }

    fn variables(&mut self, live: &[&Value]) -> Result<ProxyEnv, ClusterError> {
        let mut variables = ProxyEnv::new(self.options, self.facts, live)?;
        self.notes.append(&mut variables.notes);
        variables.proxies.iter().for_each(|(_, proxy)| self.check_sign_in(proxy));
        if let Some(proxy) = variables.proxy_with_password() {
            self.ask_for_secret("url", &proxy.to_string());
        }
        Ok(variables)
    }

    fn tunnel_spec(
        &mut self,
        subject: &PatchSubject,
        live: &[&Value],
    ) -> Result<Value, ClusterError> {
        let proxy = self.tunnel_proxy(live)?;
        self.check_sign_in(&proxy);
        if has_password(&proxy) {
            self.ask_for_secret("login", "USER:PASSWORD");
        }
        if subject.kind.is_batch {
            self.note(
                "A job's sidecar is an init container that restarts, which needs Kubernetes 1.29.",
            );
        }
        let image = self.options.request.image.as_deref().unwrap_or(SOCAT_IMAGE);
        tunnel::pod_spec(&self.options.tunnels, &proxy, image, subject)
    }

    fn tunnel_proxy(&self, live: &[&Value]) -> Result<ProxyUrl, ClusterError> {
        for role in [ProxyVar::Https, ProxyVar::Http] {
            if let Inherited::Proxy(proxy) = proxy_for(self.options, live, role)? {
                return Ok(proxy);
            }
        }
        Err(no_proxy_in(self.options))
    }

    fn with_ca(&self, mut entries: Vec<Value>) -> Vec<Value> {
        entries.extend(ca::variables().into_iter().filter(|_| self.options.request.ca));
        entries
    }

    fn check_sign_in(&mut self, proxy: &ProxyUrl) {
        let at = &proxy.endpoint;
        if !has_password(proxy) && self.options.computer.signs_in_to.contains(at) {
            self.note(format!(
                "The proxy {at} asks this computer for a sign-in, so pods may get status 407. Ask your IT team to let the cluster through, or pass --proxy http://USER:PASSWORD@{at} with an account for it. Most programs in pods can use only Basic sign-in."
            ));
        }
    }

    fn ask_for_secret(&mut self, key: &str, content: &str) {
        self.note(format!(
            "The password is left out. Put {content} in a file with no trailing newline, then run this in the workload's namespace: kubectl create secret generic {SECRET} --from-file={key}=FILE"
        ));
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

fn all_containers<'s>(subjects: &'s [PatchSubject]) -> Vec<&'s Value> {
    subjects.iter().flat_map(PatchSubject::live_containers).collect()
}
