//! httpx turns each NO_PROXY entry into a URL pattern, and fails if one of them is not a valid URL.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::Destination;
use super::no_proxy::by_commas;
use crate::proxy::within_domain;

struct UrlPattern {
    /// Empty for any.
    scheme: String,
    host: String,
    port: Option<u32>,
}

pub(super) fn matching_entry<'a>(list: &'a str, to: &Destination) -> Option<&'a str> {
    let matches = |entry: &&str| UrlPattern::of(entry).is_some_and(|pattern| pattern.matches(to));
    by_commas(list).find(|&entry| entry == "*").or_else(|| by_commas(list).find(matches))
}

pub(super) fn fatal_entry(list: &str) -> Option<&str> {
    by_commas(list).find(|entry| UrlPattern::of(entry).is_none())
}

impl UrlPattern {
    fn of(entry: &str) -> Option<Self> {
        let exactly =
            |host: &str| Self { scheme: String::new(), host: host.to_owned(), port: None };
        let before_slash = entry.split('/').next().unwrap_or_default();
        if entry.contains(|c: char| c.is_ascii_control()) {
            None
        } else if let Some((scheme, rest)) = entry.split_once("://") {
            let is_scheme = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
            if is_scheme {
                Self::of_url(scheme, rest)
            } else {
                (!entry.starts_with("::")).then(|| exactly(""))
            }
        } else if entry.is_empty() || before_slash.parse::<Ipv4Addr>().is_ok() {
            Some(exactly(before_slash))
        } else if before_slash.parse::<Ipv6Addr>().is_ok() {
            (before_slash == entry).then(|| exactly(entry))
        } else if entry.eq_ignore_ascii_case("localhost") {
            Some(exactly("localhost"))
        } else {
            Self::of_url("all", &format!("*{entry}"))
        }
    }

    fn of_url(scheme: &str, rest: &str) -> Option<Self> {
        let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        let (host, port) = match authority.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
        {
            Some((host, port)) => (host, port.trim_start_matches(':')),
            None => authority.split_once(':').unwrap_or((authority, "")),
        };
        let port = if port.is_empty() { None } else { Some(port.trim().parse().ok()?) };
        let scheme = Some(scheme.to_ascii_lowercase()).filter(|scheme| scheme != "all");
        let scheme = scheme.unwrap_or_default();
        let port = port.filter(|&port| Some(port) != default_port(&scheme));
        Some(Self { scheme, host: host.to_ascii_lowercase(), port })
    }

    fn matches(&self, to: &Destination) -> bool {
        let host = to.endpoint.host.as_str();
        let port =
            Some(to.endpoint.port.into()).filter(|&port| Some(port) != default_port(to.scheme()));
        (self.scheme.is_empty() || self.scheme == to.scheme())
            && (self.port.is_none() || self.port == port)
            && match self.host.strip_prefix('*') {
                Some(ending) if ending.starts_with('.') => host.ends_with(ending),
                Some(domain) => domain.is_empty() || within_domain(host, domain),
                None => host == self.host,
            }
    }
}

fn default_port(scheme: &str) -> Option<u32> {
    match scheme {
        "http" => Some(80),
        "https" => Some(443),
        _ => None,
    }
}
