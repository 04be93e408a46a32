//! Checks one program's variables by Go's rules, since most cluster software is written in Go.

mod bypass;

use std::collections::{BTreeSet, HashMap};

use clearway_core::proxy::split_bypass_list;
use clearway_core::proxy::{ProxyUrl, names_a_pac_file};
use clearway_core::route::Cause;

pub(crate) use self::bypass::{go_reads, respelled_for_go};
use super::scope::{LintVariable, ProxyVar, RunsOn, VariableSet, VariableValue, expand};
use super::{LintFinding, LintReport};
use crate::cluster::ClusterFacts;

struct ScopeCheck<'c> {
    scope: &'c VariableSet,
    cluster: &'c ClusterFacts,
    /// The last value of each name, with references to earlier ones filled in.
    values: HashMap<&'c str, String>,
    report: &'c mut LintReport,
}

pub(super) fn check(scope: &VariableSet, cluster: &ClusterFacts, report: &mut LintReport) {
    let mut values: HashMap<&str, String> = HashMap::new();
    for variable in &scope.variables {
        match variable.text().map(|text| expand(text, |name| values.get(name).cloned())) {
            Some(text) => values.insert(&variable.name, text),
            None => values.remove(variable.name.as_str()),
        };
    }
    let mut check = ScopeCheck { scope, cluster, values, report };
    for variable in &scope.variables {
        let Some(role) = ProxyVar::of(&variable.name) else { continue };
        check.name(variable, role);
        if role != ProxyVar::Bypass {
            check.password(variable);
            check.address(variable);
        }
    }
    for role in ProxyVar::ALL {
        check.cases(role);
    }
    check.https_has_a_proxy();
    check.bypass_lists();
}

impl<'c> ScopeCheck<'c> {
    fn flag(&mut self, at: &LintVariable, cause: Cause, message: String, fix: impl Into<String>) {
        let (file, owner) = (at.file.to_string(), self.scope.owner.clone());
        let finding = LintFinding { cause, file, line: at.line, owner, message, fix: fix.into() };
        self.report.findings.push(finding);
    }

    fn value(&self, variable: &LintVariable) -> Option<&str> {
        self.values.get(variable.name.as_str()).map(String::as_str)
    }

    /// The variables of this role that are not empty, however they are spelled.
    fn given(&self, role: ProxyVar) -> Vec<&'c LintVariable> {
        let all = self.scope.variables.iter().filter(|one| ProxyVar::of(&one.name) == Some(role));
        all.filter(|one| self.is_in_force(one) && self.value(one) != Some("")).collect()
    }

    fn is_in_force(&self, variable: &LintVariable) -> bool {
        self.scope.get(&variable.name).is_some_and(|last| std::ptr::eq(last, variable))
    }

    fn name(&mut self, variable: &LintVariable, role: ProxyVar) {
        let (name, [lower, upper]) = (&variable.name, role.names());
        if name != lower && name != upper {
            let message =
                format!("Go and curl ignore `{name}`: they read only {upper} and {lower}.");
            self.flag(variable, Cause::ProxyVarMismatch, message, format!("Rename it to {upper}."));
        }
    }

    fn password(&mut self, variable: &LintVariable) {
        let (VariableValue::Plain(text) | VariableValue::Dropped(text)) = &variable.value else {
            return;
        };
        let is_written_here = |name: &str| {
            self.scope.get(name).is_some_and(|one| matches!(one.value, VariableValue::Plain(_)))
        };
        let text =
            expand(text, |name| self.values.get(name).filter(|_| is_written_here(name)).cloned());
        let login = text.rsplit_once('@').map(|(login, _)| login).unwrap_or_default();
        let login = login.split_once("://").map_or(login, |(_, login)| login);
        let password = login.split_once(':').map(|(_, password)| password).unwrap_or_default();
        if !password.is_empty() && !is_a_reference(password) {
            let fix = match self.scope.runs_on {
                RunsOn::Pod { .. } => {
                    "Move the URL to a Secret, read it with secretKeyRef, and change the password."
                }
                _ => {
                    "Move it to a secret store or a file that only the service can read, and change the password."
                }
            };
            let message = format!("{} contains a password in plain text.", variable.name);
            self.flag(variable, Cause::PasswordInClear, message, fix);
        }
    }

    fn address(&mut self, variable: &LintVariable) {
        let name = &variable.name;
        if matches!(variable.value, VariableValue::Dropped(_)) {
            let message =
                format!("systemd treats the `%` in {name} as a specifier and drops the variable.");
            return self.flag(variable, Cause::ProxyUrlMalformed, message, "Write each % as %%.");
        }
        let value = self.value(variable).filter(|value| !value.is_empty());
        let Some(value) = value.filter(|_| self.is_in_force(variable)) else { return };
        let (login, address) = value.rsplit_once('@').unwrap_or(("", value));
        if has_placeholder(address) {
            return;
        }
        if names_a_pac_file(value) {
            let message =
                format!("{name} is the address of a PAC file, which most programs cannot use.");
            let fix = "Set it to the proxy that the PAC file selects. `clearway pac FILE URL` shows which.";
            return self.flag(variable, Cause::PacUnsupported, message, fix);
        }
        let (strict, meant) = (value.parse::<ProxyUrl>(), ProxyUrl::repair(value));
        if let Some(flaw) = strict.err().filter(|_| !has_placeholder(login)) {
            let fix = match &meant {
                Ok(meant) => format!("Change it to {meant}"),
                Err(_) => Cause::ProxyUrlMalformed.advice().to_owned(),
            };
            let message = format!("{name} is not a valid proxy URL: {flaw}.");
            self.flag(variable, Cause::ProxyUrlMalformed, message, fix);
        }
        if let Ok(proxy) = meant {
            self.loopback(variable, &proxy);
        }
    }

    fn loopback(&mut self, variable: &LintVariable, proxy: &ProxyUrl) {
        let at = &proxy.endpoint;
        let is_local = at.is_loopback() || at.ip().is_some_and(|ip| ip.is_unspecified());
        let itself = match &self.scope.runs_on {
            _ if !is_local => return,
            RunsOn::ThisComputer | RunsOn::Pod { on_host_network: true, .. } => return,
            RunsOn::Pod { ports, .. } if ports.contains(&at.port) => return,
            RunsOn::Pod { .. } => "in a pod is the pod itself",
            RunsOn::Unknown => "in a container or VM is that container or VM itself",
        };
        let message = format!("{} points at {at}, which {itself}.", variable.name);
        let fix = "Use the company proxy's address, or an address of this computer that is reachable from there.";
        self.flag(variable, Cause::ProxyLoopback, message, fix);
    }

    fn cases(&mut self, role: ProxyVar) {
        let [Some(lower), Some(upper)] = role.names().map(|name| self.scope.get(name)) else {
            return;
        };
        let [Some(one), Some(other)] = [lower, upper].map(|case| self.value(case)) else { return };
        if one.starts_with("ENC[") {
            return;
        }
        let meaning = |value: &str| match (role, ProxyUrl::repair(value)) {
            (ProxyVar::Bypass, _) => {
                let entries = split_bypass_list(value).map(str::to_lowercase);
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
            self.flag(later, Cause::ProxyVarMismatch, message, "Set both to the same value.");
        }
    }

    fn https_has_a_proxy(&mut self) {
        let is_covered = self.scope.is_partial || !self.given(ProxyVar::Https).is_empty();
        if let Some(http) = self.given(ProxyVar::Http).first().filter(|_| !is_covered) {
            let name = &http.name;
            let message = format!(
                "{name} applies only to http:// URLs, so https:// requests bypass the proxy."
            );
            self.flag(http, Cause::ProxyVarMismatch, message, "Set HTTPS_PROXY to the same value.");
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
