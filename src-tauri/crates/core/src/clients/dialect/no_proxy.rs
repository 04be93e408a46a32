//! Each client's matching of a NO_PROXY value.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Destination;
use crate::proxy::{Endpoint, split_port, within_domain};

/// Finds the entry that sends the destination direct.
pub(super) type Matcher = for<'a> fn(&'a str, &Destination) -> Option<&'a str>;

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) fn go<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    first(by_commas(list), |entry| entry == "*" || go_entry(entry, &to.endpoint))
}

fn go_entry(entry: &str, endpoint: &Endpoint) -> bool {
    if let Ok(range) = entry.parse::<IpNet>() {
        return endpoint.ip().is_some_and(|ip| range.contains(&ip));
    }
    let (host, port) = split_port(entry);
    if port.is_some_and(|port| !port.is_empty() && port != endpoint.port.to_string()) {
        return false;
    }
    let host = if port.is_some() { host.trim_matches(['[', ']']) } else { host };
    if let Some(ip) = endpoint.ip() {
        return host.parse() == Ok(ip);
    }
    let host = if host.starts_with("*.") { &host[1..] } else { host };
    !host.is_empty() && ends_at_a_label(&endpoint.host, host)
}

pub(super) fn curl_7<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let endpoint = &to.endpoint;
    let matches = |entry: &str| match (endpoint.ip(), entry.split_once('/')) {
        (Some(IpAddr::V6(_)), _) => entry == endpoint.host,
        // It reads as much of the prefix length as is a number.
        (Some(_), Some((address, rest))) => {
            let digits = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
            curl_entry(&format!("{address}/{digits}"), endpoint)
        }
        _ => curl_entry(entry, endpoint),
    };
    lone_star(list).or_else(|| first(list.split([',', ' ', '\t']), matches))
}

/// It stops reading at an entry that follows a blank with no comma between.
pub(super) fn curl_8<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let mut read = Vec::new();
    for entry in list.split(',').map(|entry| entry.trim_matches(BLANKS)) {
        let cut_short = entry.split_once(BLANKS);
        read.push(cut_short.map_or(entry, |(first, _)| first));
        if cut_short.is_some() {
            break;
        }
    }
    lone_star(list).or_else(|| first(read, |entry| curl_entry(entry, &to.endpoint)))
}

fn curl_entry(entry: &str, endpoint: &Endpoint) -> bool {
    if let Some(ip) = endpoint.ip() {
        return match entry.parse::<IpNet>() {
            Ok(range) if range.prefix_len() == 0 => range.addr() == ip,
            _ => covers(entry, ip),
        };
    }
    let domain = entry.strip_suffix('.').unwrap_or(entry);
    let domain = domain.strip_prefix('.').unwrap_or(domain);
    !domain.is_empty() && within_domain(endpoint.host.trim_end_matches('.'), domain)
}

/// Blanks count as part of an entry, unless they follow a comma.
pub(super) fn wget<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let entries = list.split(',').enumerate();
    let entries = entries.map(|(index, entry)| if index == 0 { entry } else { entry.trim_start() });
    first(entries, |entry| ends_at_a_label(&to.endpoint.host, entry))
}

pub(super) fn urllib<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    urllib_names(list, &with_written_port(to.url_host(), to))
}

/// requests asks urllib too, about the bare host.
pub(super) fn urllib_for_requests<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    urllib_names(list, std::slice::from_ref(&to.endpoint.host))
}

fn urllib_names<'a>(list: &'a str, names: &[String]) -> Option<&'a str> {
    lone_star(list).or_else(|| first(by_commas(list), |entry| python_entry(entry, names)))
}

/// Unlike the others, it is case-sensitive.
pub(super) fn requests<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let names = with_written_port(to.endpoint.host.clone(), to);
    let matches = |entry: &str| match to.endpoint.ip() {
        Some(ip @ IpAddr::V4(_)) => !entry.ends_with("/0") && covers(entry, ip),
        _ => python_entry(entry, &names),
    };
    list.split(',').find(|entry| matches(&entry.replace(' ', ""))).map(str::trim)
}

fn python_entry(entry: &str, names: &[String]) -> bool {
    !entry.is_empty() && names.iter().any(|name| within_domain(name, entry.trim_start_matches('.')))
}

fn with_written_port(host: String, to: &Destination) -> Vec<String> {
    let with_port = to.has_written_port.then(|| format!("{host}:{}", to.endpoint.port));
    with_port.into_iter().chain([host]).collect()
}

pub(super) fn node_fetch<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let host = to.endpoint.host.trim_end_matches('.');
    let matches = |entry: &str| {
        host_on_port(entry, to).is_some_and(|name| within_domain(host, undici_name(name)))
    };
    lone_star(list).or_else(|| first(by_commas_and_blanks(list), matches))
}

/// Newer than the copy in Node: `*` may stand anywhere, and `*.a.b` leaves out `a.b`.
pub(super) fn undici<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let host = to.endpoint.host.trim_end_matches('.');
    first(by_commas_and_blanks(list), |entry| match host_on_port(entry, to).map(undici_name) {
        Some("*") => true,
        Some(name) => within_domain(host, name) && !(entry.starts_with('*') && host == name),
        None => false,
    })
}

fn undici_name(name: &str) -> &str {
    let name = name.strip_prefix("*.").or_else(|| name.strip_prefix('.')).unwrap_or(name);
    name.strip_suffix('.').unwrap_or(name)
}

/// Only the first place where an entry occurs in the host counts.
pub(super) fn npm_request<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let host = format!(".{}", to.endpoint.host);
    let matches = |entry: &str| {
        let mut parts = entry.split(':');
        let zone = format!(".{}", parts.next().unwrap_or_default().trim_start_matches('.'));
        host.find(&zone).is_some_and(|at| at + zone.len() == host.len())
            && parts.next().is_none_or(|port| port == to.endpoint.port.to_string())
    };
    lone_star(list).or_else(|| first(by_commas(list), matches))
}

/// One loopback name or address stands for all of them.
pub(super) fn axios<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let host = Endpoint::new(to.endpoint.host.trim_end_matches('.'), 0);
    let is_local =
        |host: &Endpoint| host.is_loopback() || host.ip().is_some_and(|ip| ip.is_unspecified());
    first(by_commas_and_blanks(list), |entry| {
        if entry.contains('/') {
            return host.ip().is_some_and(|ip| covers(&entry.replace(['[', ']'], ""), ip));
        }
        let name = match host_on_port(entry, to) {
            Some(".") => return to.endpoint.host.ends_with('.'),
            Some(name) => name.trim_end_matches('.'),
            None => return false,
        };
        match name.strip_prefix('*') {
            Some(ending) => host.host.ends_with(ending),
            None if name.starts_with('.') => host.host.ends_with(name),
            None => {
                name == host.host
                    || host.ip().is_some_and(|ip| covers(name, ip))
                    || is_local(&host) && is_local(&Endpoint::new(name, 0))
            }
        }
    })
}

pub(super) fn dotnet<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let host = to.url_host();
    first(by_commas(list), |entry| match entry.strip_prefix('.') {
        Some(domain) => within_domain(&host, domain),
        None => entry == host,
    })
}

pub(super) fn reqwest<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    first(by_commas(list), |entry| match to.endpoint.ip() {
        Some(ip) => covers(entry, ip),
        None if entry.is_empty() => false,
        None if entry == "*" => true,
        None => within_domain(&to.endpoint.host, entry.strip_prefix('.').unwrap_or(entry)),
    })
}

/// `matches` gets each entry in lower case.
fn first<'a>(
    entries: impl IntoIterator<Item = &'a str>,
    matches: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    entries.into_iter().find(|entry| matches(&entry.to_ascii_lowercase()))
}

pub(super) fn by_commas(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

fn by_commas_and_blanks(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty())
}

fn lone_star(list: &str) -> Option<&str> {
    (list == "*").then_some(list)
}

/// Whether the entry is this address, or a range that holds it.
fn covers(entry: &str, ip: IpAddr) -> bool {
    entry.parse() == Ok(ip) || entry.parse::<IpNet>().is_ok_and(|range| range.contains(&ip))
}

/// With a leading dot, the ending leaves out the domain itself.
fn ends_at_a_label(host: &str, ending: &str) -> bool {
    if ending.starts_with('.') { host.ends_with(ending) } else { within_domain(host, ending) }
}

/// The entry's host without brackets, unless it names another port.
fn host_on_port<'a>(entry: &'a str, to: &Destination) -> Option<&'a str> {
    let host = match split_port(entry) {
        (host, Some(port)) => (port.parse() == Ok(to.endpoint.port)).then_some(host)?,
        (host, None) => host,
    };
    Some(host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host))
}
