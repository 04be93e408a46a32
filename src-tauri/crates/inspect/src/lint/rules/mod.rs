//! What is wrong with one program's variables. Cluster software is Go, so Go's reading counts.

mod bypass;

use std::collections::{BTreeSet, HashMap};

use clearway_core::proxy::bypass::split;
use clearway_core::proxy::url::{ProxyUrl, names_a_pac_file};
use clearway_core::route::cause::Cause;

pub(crate) use self::bypass::go_reads;
use super::scope::{Home, Role, Scope, Value, Variable, expand};
use super::{LintFinding, LintReport};
use crate::cluster::ClusterFacts;

struct Check<'c> {
    scope: &'c Scope,
    cluster: &'c ClusterFacts,
    /// The last value of each name, with references to earlier ones filled in.
    values: HashMap<&'c str, String>,
    report: &'c mut LintReport,
}

pub(super) fn check(scope: &Scope, cluster: &ClusterFacts, report: &mut LintReport) {
    let mut values: HashMap<&str, String> = HashMap::new();
    for variable in &scope.variables {
        match variable.text().map(|text| expand(text, |name| values.get(name).cloned())) {
            Some(text) => values.insert(&variable.name, text),
            None => values.remove(variable.name.as_str()),
        };
    }
    let mut check = Check { scope, cluster, values, report };
    for variable in &scope.variables {
        let Some(role) = Role::of(&variable.name) else { continue };
        check.name(variable, role);
        if role != Role::Bypass {
            check.password(variable);
            check.address(variable);
        }
    }
    Role::ALL.into_iter().for_each(|role| check.cases(role));
    check.https_has_a_proxy();
    check.bypass_lists();
}

impl<'c> Check<'c> {
    fn find(&mut self, at: &Variable, cause: Cause, message: String, fix: impl Into<String>) {
        let (file, owner) = (at.file.to_string(), self.scope.owner.clone());
        let finding = LintFinding { cause, file, line: at.line, owner, message, fix: fix.into() };
        self.report.findings.push(finding);
    }

    fn value(&self, variable: &Variable) -> Option<&str> {
        self.values.get(variable.name.as_str()).map(String::as_str)
    }

    /// The variables of this role that are not empty, however they are spelled.
    fn given(&self, role: Role) -> Vec<&'c Variable> {
        let all = self.scope.variables.iter().filter(|one| Role::of(&one.name) == Some(role));
        all.filter(|one| self.is_in_force(one) && self.value(one) != Some("")).collect()
    }

    fn is_in_force(&self, variable: &Variable) -> bool {
        self.scope.get(&variable.name).is_some_and(|last| std::ptr::eq(last, variable))
    }

    fn name(&mut self, variable: &Variable, role: Role) {
        let [lower, upper] = role.names();
        if variable.name != lower && variable.name != upper {
            let message = format!(
                "Go and curl ignore `{}`: they read only {upper} and {lower}.",
                variable.name
            );
            self.find(variable, Cause::ProxyVarMismatch, message, format!("Rename it {upper}."));
        }
    }

    fn password(&mut self, variable: &Variable) {
        let (Value::Plain(text) | Value::Dropped(text)) = &variable.value else { return };
        let is_written_here = |name: &str| {
            self.scope.get(name).is_some_and(|one| matches!(one.value, Value::Plain(_)))
        };
        let text =
            expand(text, |name| self.values.get(name).filter(|_| is_written_here(name)).cloned());
        let login = text.rsplit_once('@').map(|(login, _)| login).unwrap_or_default();
        let login = login.split_once("://").map_or(login, |(_, login)| login);
        let password = login.split_once(':').map(|(_, password)| password).unwrap_or_default();
        if !password.is_empty() && !is_a_reference(password) {
            let fix = match self.scope.home {
                Home::Pod { .. } => {
                    "Keep the address in a Secret, take it from there with secretKeyRef, and change the password."
                }
                _ => {
                    "Keep it in a secret store, or in a file that only the service can read, and change the password."
                }
            };
            let message = format!("{} has a password in clear.", variable.name);
            self.find(variable, Cause::PasswordInClear, message, fix);
        }
    }

    fn address(&mut self, variable: &Variable) {
        let name = &variable.name;
        if matches!(variable.value, Value::Dropped(_)) {
            let message =
                format!("systemd takes the `%` in {name} for a specifier, and drops the variable.");
            return self.find(variable, Cause::ProxyUrlMalformed, message, "Write each % as %%.");
        }
        let value = self.value(variable).filter(|value| !value.is_empty());
        let Some(value) = value.filter(|_| self.is_in_force(variable)) else { return };
        let (login, address) = value.rsplit_once('@').unwrap_or(("", value));
        if has_placeholder(address) {
            return;
        }
        if names_a_pac_file(value) {
            let message =
                format!("{name} is the address of a PAC file, which no such program can read.");
            let fix = "Give the proxy that the file names; `clearway pac FILE URL` shows it.";
            return self.find(variable, Cause::PacUnsupported, message, fix);
        }
        let (strict, meant) = (value.parse::<ProxyUrl>(), ProxyUrl::repair(value));
        if let Some(flaw) = strict.err().filter(|_| !has_placeholder(login)) {
            let fix =
                meant.as_ref().map_or(Cause::ProxyUrlMalformed.advice().to_owned(), |meant| {
                    format!("Write {meant}")
                });
            self.find(
                variable,
                Cause::ProxyUrlMalformed,
                format!("{name} is mistyped: {flaw}."),
                fix,
            );
        }
        if let Ok(proxy) = meant {
            self.loopback(variable, &proxy);
        }
    }

    fn loopback(&mut self, variable: &Variable, proxy: &ProxyUrl) {
        let at = &proxy.endpoint;
        let is_local = at.is_loopback() || at.ip().is_some_and(|ip| ip.is_unspecified());
        let itself = match &self.scope.home {
            _ if !is_local => return,
            Home::ThisComputer | Home::Pod { on_host_network: true, .. } => return,
            Home::Pod { ports, .. } if ports.contains(&at.port) => return,
            Home::Pod { .. } => "in a pod is the pod itself",
            Home::Unknown => "in a container or VM is that container or VM itself",
        };
        let message = format!("{} points at {at}, which {itself}.", variable.name);
        let fix = "Give the company proxy's own address, or one of this computer that is reachable from there.";
        self.find(variable, Cause::ProxyLoopback, message, fix);
    }

    fn cases(&mut self, role: Role) {
        let [Some(lower), Some(upper)] = role.names().map(|name| self.scope.get(name)) else {
            return;
        };
        let [Some(one), Some(other)] = [lower, upper].map(|case| self.value(case)) else { return };
        if one.starts_with("ENC[") {
            return;
        }
        let meaning = |value: &str| match (role, ProxyUrl::repair(value)) {
            (Role::Bypass, _) => {
                let entries = split(value).map(str::to_lowercase);
                Vec::from_iter(entries.collect::<BTreeSet<_>>())
            }
            (_, proxy) => vec![proxy.map_or_else(|_| value.to_owned(), |proxy| proxy.expose())],
        };
        if meaning(one) != meaning(other) {
            let later = if lower.line > upper.line { lower } else { upper };
            let message = format!(
                "{} and {} differ. Go reads the first, and curl and Python the second.",
                upper.name, lower.name
            );
            self.find(later, Cause::ProxyVarMismatch, message, "Give both the same value.");
        }
    }

    fn https_has_a_proxy(&mut self) {
        let is_covered = self.scope.is_partial || !self.given(Role::Https).is_empty();
        if let Some(http) = self.given(Role::Http).first().filter(|_| !is_covered) {
            let message = format!("{} is only for http:// URLs, so https goes direct.", http.name);
            self.find(http, Cause::ProxyVarMismatch, message, "Set HTTPS_PROXY to the same value.");
        }
    }
}

/// Whether something else fills part of this in later: a shell, the kubelet, Helm or Flux.
fn has_placeholder(text: &str) -> bool {
    text.contains('$') || is_generated(text)
}

/// A template, or what SOPS leaves in place of a value.
fn is_generated(text: &str) -> bool {
    text.contains("{{") || text.starts_with("ENC[")
}

/// Stricter than [`has_placeholder`], since a real password may have a `$` in it.
fn is_a_reference(password: &str) -> bool {
    let enclosed = [("$(", ")"), ("${", "}"), ("{{", "}}"), ("<", ">")];
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    enclosed.iter().any(|(open, close)| password.starts_with(open) && password.ends_with(close))
        || password.strip_prefix('$').is_some_and(is_name)
        || password.chars().all(|c| c == '*')
}
