//! Each client's matching of a NO_PROXY value, which comes here in lower case.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::bypass::within_domain;
use crate::endpoint::{Endpoint, split_port};

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) fn go(list: &str, endpoint: &Endpoint) -> bool {
    list.split(',').map(str::trim).any(|entry| entry == "*" || go_entry(entry, endpoint))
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
    match host {
        "" => false,
        _ if host.starts_with('.') => endpoint.host.ends_with(host),
        _ => within_domain(&endpoint.host, host),
    }
}

pub(super) fn curl_7(list: &str, endpoint: &Endpoint) -> bool {
    let is_ipv6 = endpoint.ip().is_some_and(|ip| ip.is_ipv6());
    let matches =
        |entry| if is_ipv6 { entry == endpoint.host } else { curl_entry(entry, endpoint) };
    list == "*" || list.split([',', ' ', '\t']).any(matches)
}

/// It stops reading at an entry that follows a blank with no comma between.
pub(super) fn curl_8(list: &str, endpoint: &Endpoint) -> bool {
    for entry in list.split(',').map(|entry| entry.trim_matches(BLANKS)) {
        let cut_short = entry.split_once(BLANKS);
        if curl_entry(cut_short.map_or(entry, |(first, _)| first), endpoint) {
            return true;
        }
        if cut_short.is_some() {
            break;
        }
    }
    list == "*"
}

fn curl_entry(entry: &str, endpoint: &Endpoint) -> bool {
    if let Some(ip) = endpoint.ip() {
        return match entry.parse::<IpNet>() {
            Ok(range) if range.prefix_len() > 0 => range.contains(&ip),
            Ok(range) => range.addr() == ip,
            Err(_) => entry.parse::<IpAddr>() == Ok(ip),
        };
    }
    let domain = entry.strip_suffix('.').unwrap_or(entry);
    let domain = domain.strip_prefix('.').unwrap_or(domain);
    !domain.is_empty() && within_domain(endpoint.host.trim_end_matches('.'), domain)
}

pub(super) fn npm_request(list: &str, endpoint: &Endpoint) -> bool {
    let matches = |entry: &str| {
        let mut parts = entry.trim().split(':');
        let domain = parts.next().unwrap_or_default().trim_start_matches('.');
        !domain.is_empty()
            && within_domain(&endpoint.host, domain)
            && parts.next().is_none_or(|port| port == endpoint.port.to_string())
    };
    list == "*" || list.split(',').any(matches)
}
