//! Whether NO_PROXY keeps the cluster's own traffic away from the proxy.

use std::net::IpAddr;

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::{BypassEntry, BypassList, Endpoint, split_bypass_list, split_port};
use clearway_core::route::Cause;
use ipnet::IpNet;

use super::{ScopeCheck, has_placeholder, is_generated};
use crate::cluster::{API_VARIABLE, DEFAULT_DOMAIN};
use crate::lint::scope::{LintVariable, ProxyVar, RunsOn};

const UNKNOWN_SERVICE_IP: &str = "The API's service IP is not known, so NO_PROXY was not checked against it. Pass --service-cidr or --context.";

impl ScopeCheck<'_> {
    pub(super) fn bypass_lists(&mut self) {
        let lists = self.given(ProxyVar::Bypass);
        let proxies = [ProxyVar::Https, ProxyVar::Http].map(|role| self.given(role)).concat();
        for &list in &lists {
            self.syntax(list);
        }
        // Go prefers the upper-case name. A misspelled name has its own finding, and its list is still checked.
        let read_by_go = ProxyVar::Bypass.names().into_iter().rev();
        let list = read_by_go.filter_map(|name| lists.iter().find(|one| one.name == name)).next();
        let list = list.or(lists.first()).copied();
        let Some(at) = list.or(proxies.first().copied()) else { return };
        let LintVariable { file, name, .. } = at;
        let may_import_a_proxy = self.scope.is_partial && !self.scope.imports.is_empty();
        if list.is_none() && self.scope.is_partial || proxies.is_empty() && !may_import_a_proxy {
            return;
        }
        let Some(text) = list.map_or(Some(""), |list| self.value(list)).map(str::to_owned) else {
            let note = format!("{file}: {name} was not checked, because its source was not read.");
            return self.report.notes.push(note);
        };
        if has_placeholder(&text.replace(API_VARIABLE, "")) {
            let note = format!(
                "{file}: {name} was not fully checked, because part of it is filled in later."
            );
            return self.report.notes.push(note);
        }
        let domain = self.cluster.domain.as_deref().unwrap_or(DEFAULT_DOMAIN);
        let names_a_cluster =
            [".svc", DEFAULT_DOMAIN, domain].iter().any(|name| text.contains(name));
        let in_cluster = names_a_cluster || matches!(self.scope.runs_on, RunsOn::Pod { .. });
        let subject = list.map_or("There is no NO_PROXY, so nothing".to_owned(), |list| {
            format!("Nothing in {}", list.name)
        });
        self.service_ips(at, &text, &subject, in_cluster);
        if in_cluster {
            self.domain(at, &text, &subject);
        }
    }

    fn syntax(&mut self, list: &LintVariable) {
        let text = self.value(list).filter(|text| !is_generated(text)).unwrap_or_default();
        let mut entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let Some(unread) = entries.find(|entry| !go_reads(entry)) else { return };
        let spelled = respelled_for_go(unread).join(",");
        let fix = if spelled.is_empty() || text.contains('@') {
            "List hosts, `.domains` and CIDR ranges, with commas between them.".to_owned()
        } else {
            format!("Change it to {spelled}")
        };
        // People paste a whole proxy URL here too, password and all.
        let entry = if text.contains('@') {
            "an entry".to_owned()
        } else {
            format!("`{}`", unread.escape_debug())
        };
        let message = format!("In {}, {entry} matches nothing for a Go program.", list.name);
        self.flag(list, Cause::BypassSyntax, message, fix);
    }

    fn service_ips(&mut self, at: &LintVariable, list: &str, subject: &str, in_cluster: bool) {
        if list.contains(API_VARIABLE) {
            return;
        }
        let consequence = "so calls to the API go to the proxy, and pods hang or fail their probes";
        // A pod is given only the first, which is of the cluster's main address family.
        match self.cluster.service_ips.first() {
            Some(ip) => {
                let api = Endpoint::new(&ip.to_string(), 443);
                if let Some(cause) = why_proxied(list, &api) {
                    let range = self.cluster.service_ranges.iter().find(|range| range.contains(ip));
                    let range = range.filter(|_| ip.is_ipv4()).map(|range| format!(",{range}"));
                    let message =
                        format!("{subject} covers the API's service IP, {ip}, {consequence}.");
                    let fix = format!("Add {ip}{} to NO_PROXY.", range.unwrap_or_default());
                    self.flag(at, cause, message, fix);
                }
            }
            None if !in_cluster => {}
            None if split_bypass_list(list).any(could_be_the_api) => {
                self.report.notes.push(UNKNOWN_SERVICE_IP.to_owned());
            }
            None => {
                let message = format!("{subject} can cover the API's service IP, {consequence}.");
                let fix = "Add the IP that `kubectl get service kubernetes` shows. Pods connect to it by IP, so host names do not cover it.";
                self.flag(at, Cause::BypassMissing, message, fix);
            }
        }
    }

    fn domain(&mut self, at: &LintVariable, list: &str, subject: &str) {
        // With no cluster to ask, the list's own `.svc.DOMAIN` tells what the domain is.
        let named = split_bypass_list(list)
            .find_map(|entry| entry.split_once("svc.").map(|(_, rest)| rest));
        let named = named.map(|name| name.trim_end_matches('.')).filter(|name| name.contains('.'));
        let domain = self.cluster.domain.as_deref().or(named).unwrap_or(DEFAULT_DOMAIN);
        let service = |end: &str| Endpoint::new(&format!("name.namespace.svc.{domain}{end}"), 80);
        let [dotted, plain] = [".", ""].map(|end| why_proxied(list, &service(end)));
        let Some(cause) = plain.or(dotted) else { return };
        let (names, entries) = if plain.is_none() {
            let why = "which Flux's controllers use to call each other";
            (format!("names with a trailing dot, `.{domain}.`, {why}"), format!(".{domain}."))
        } else if dotted.is_none() {
            (format!("`.{domain}` without the trailing dot"), format!(".{domain}"))
        } else {
            let why = "so calls between services go to the proxy";
            (format!("`.{domain}` or `.{domain}.`, {why}"), format!(".svc,.{domain},.{domain}."))
        };
        let fix = format!("Add `{entries}` to NO_PROXY.");
        self.flag(at, cause, format!("{subject} covers {names}."), fix);
    }
}

/// `None` if Go goes direct. It is a matter of syntax if some entry was meant to match.
fn why_proxied(list: &str, endpoint: &Endpoint) -> Option<Cause> {
    match BypassList::parse(list).matching(endpoint) {
        _ if Dialect::Go.bypasses(list, endpoint) => None,
        Some(_) => Some(Cause::BypassSyntax),
        None => Some(Cause::BypassMissing),
    }
}

/// Whether an entry can match anything in Go.
pub(crate) fn go_reads(entry: &str) -> bool {
    let (host, port) = split_port(entry);
    let name = host.strip_prefix("*.").unwrap_or(host);
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && name.contains(|c: char| c.is_ascii_alphabetic());
    let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    let has_good_port = port.is_none_or(|port| port.parse::<u16>().is_ok());
    entry == "*"
        || entry.starts_with('$')
        || entry.parse::<IpNet>().is_ok()
        || (is_name || is_address) && has_good_port
}

/// What an entry was meant to say, in the forms that Go reads.
pub(crate) fn respelled_for_go(entry: &str) -> Vec<String> {
    let respell = |part: &BypassEntry| {
        let text = part.to_string();
        if go_reads(&text) { vec![text] } else { part.portable() }
    };
    BypassList::parse(entry).0.iter().flat_map(respell).collect()
}

fn could_be_the_api(entry: &str) -> bool {
    let meant = entry.parse::<BypassEntry>().map(|entry| entry.portable()).unwrap_or_default();
    let is_candidate = |text: &str| {
        let address = text.parse().or_else(|_| text.parse::<IpNet>().map(|range| range.addr()));
        address.is_ok_and(|address| match address {
            IpAddr::V4(v4) => !v4.is_loopback() && !v4.is_link_local() && text != "0.0.0.0",
            IpAddr::V6(v6) => !v6.is_loopback(),
        })
    };
    entry == "*" || is_candidate(entry) || meant.iter().any(|text| is_candidate(text))
}
