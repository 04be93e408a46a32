//! A bypass list for git, which has no such setting but takes an empty proxy for a URL.
//!
//! In such a URL, `*` stands for one label, and the scheme and port have to match exactly. The only
//! pattern that takes any port is the one by which an `includeIf` looks at a repository's remotes.

use std::net::IpAddr;

use clearway_core::proxy::ProxyUrl;

use crate::tools::ToolSettings;

/// Every git command reads the result, which has 30 lines for a domain.
pub(super) const MAX_HOSTS: usize = 200;
/// How many labels a host may have in front of a bypassed domain.
const MAX_SUBDOMAINS: usize = 4;
/// How many labels a host may have that is not bypassed.
const MAX_LABELS: usize = 8;
/// Each scheme's own, and those of Tomcat, Gitea and Bitbucket.
const PORTS: [(&str, &[&str]); 2] =
    [("https", &["", ":8443"]), ("http", &["", ":8080", ":3000", ":7990"])];

/// Domains, addresses, and ranges such as `10.*`.
pub(super) fn hosts(wanted: &ToolSettings) -> Vec<String> {
    let is_needed = !wanted.is_relay && wanted.single().is_some();
    wanted.wildcards().into_iter().filter(|host| is_needed && !host.starts_with('*')).collect()
}

/// The sections that apply wherever git runs.
pub(super) fn sections(hosts: &[String]) -> String {
    let mut text = String::new();
    for host in hosts {
        let is_range = host.ends_with('*');
        let patterns: Vec<_> = if is_range {
            vec![host.clone() + &".*".repeat(4_usize.saturating_sub(host.split('.').count()))]
        } else {
            let max_labels = if is_domain(host) { MAX_SUBDOMAINS } else { 0 };
            (0..=max_labels).map(|labels| "*.".repeat(labels) + host).collect()
        };
        for pattern in patterns {
            for (scheme, ports) in PORTS {
                // One range may have over a hundred patterns.
                let ports = ports.iter().filter(|port| port.is_empty() || !is_range);
                let line = |port| format!("[http \"{scheme}://{pattern}{port}\"] proxy =\n");
                text.extend(ports.map(line));
            }
        }
    }
    text
}

/// Includes the file of this name in each repository with a remote on one of the hosts, at a port of its own.
pub(super) fn conditions(hosts: &[String], file: &str) -> String {
    let lines = |host: &String| {
        let in_front = if is_domain(host) { "*[.@]" } else { "*@" };
        ["", in_front].map(|in_front| {
            format!("[includeIf \"hasconfig:remote.*.url:http*://{in_front}{host}:[0-9]*/**\"] path = {file}\n")
        })
    };
    hosts.iter().flat_map(lines).collect()
}

/// For such a repository: other ports go direct, and its other remotes keep the proxy. git prefers the
/// longer pattern, so the bypassed hosts still win over these.
pub(super) fn other_ports(proxy: &ProxyUrl) -> String {
    let lines = |labels| {
        let host = vec!["*"; labels].join(".");
        PORTS.map(|(scheme, _)| format!("[http \"{scheme}://{host}\"] proxy = {proxy}\n"))
    };
    "[http] proxy =\n".to_owned() + &(1..=MAX_LABELS).flat_map(lines).collect::<String>()
}

fn is_domain(host: &str) -> bool {
    host != "localhost" && !host.ends_with('*') && host.parse::<IpAddr>().is_err()
}
