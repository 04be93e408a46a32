//! Bypass lists as people mean them, in any of the usual spellings. How a given client reads one is in
//! [`crate::clients::dialect`].

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
use wildmatch::WildMatch;

use crate::proxy::{Endpoint, split_port};
use crate::unique;

/// Spelled out, because only some clients exempt loopback by themselves.
pub const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// The hosts to reach without the proxy.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct BypassList(pub Vec<BypassEntry>);

/// An entry of a bypass list. It prints as it was written.
#[derive(Debug, Clone, PartialEq)]
pub struct BypassEntry {
    text: String,
    hosts: HostPattern,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq)]
enum HostPattern {
    All,
    /// Windows's `<local>`: any name without a dot.
    Dotless,
    /// The name and everything below it.
    Domain(String),
    Range(IpNet),
    Glob(WildMatch),
}

/// A bypass entry that cannot be parsed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a host, domain or address range. Write it like `.example.com` or `10.0.0.0/8`."
)]
pub struct BypassError(String);

impl BypassList {
    /// Reads a list in any separator style, leaving out invalid entries.
    pub fn parse(list: &str) -> Self {
        Self(split_bypass_list(list).filter_map(|entry| entry.parse().ok()).collect())
    }

    pub fn matching(&self, endpoint: &Endpoint) -> Option<&BypassEntry> {
        self.0.iter().find(|entry| entry.matches(endpoint))
    }

    /// The entries in the spelling that most clients read, each once.
    pub fn portable(&self) -> Vec<String> {
        unique(self.0.iter().flat_map(BypassEntry::portable))
    }

    /// The entries as Java reads them: patterns in which `*` stands first or last.
    pub fn wildcards(&self) -> Vec<String> {
        unique(self.0.iter().flat_map(BypassEntry::wildcards))
    }
}

/// Splits on any separator that people use, and drops stray quotes.
pub fn split_bypass_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c.is_whitespace() || ",;|\"'".contains(c))
        .filter(|entry| !entry.is_empty())
}

/// Whether `host` is `domain` or lies below it.
pub fn within_domain(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|head| head.is_empty() || head.ends_with('.'))
}

impl BypassEntry {
    pub fn matches(&self, endpoint: &Endpoint) -> bool {
        let name = endpoint.host.trim_end_matches('.');
        self.port.is_none_or(|port| port == endpoint.port)
            && match &self.hosts {
                HostPattern::All => true,
                HostPattern::Dotless => !name.contains(['.', ':']),
                HostPattern::Domain(domain) => within_domain(name, domain.trim_end_matches('.')),
                HostPattern::Range(range) => endpoint.ip().is_some_and(|ip| range.contains(&ip)),
                HostPattern::Glob(glob) => glob.matches(name),
            }
    }

    /// Empty if NO_PROXY cannot express it. Ports are dropped because curl then ignores the entry, and IPv6
    /// ranges because one makes Python's httpx fail every request.
    pub fn portable(&self) -> Vec<String> {
        match &self.hosts {
            HostPattern::All if self.port.is_none() => vec!["*".to_owned()],
            HostPattern::Domain(domain) => {
                let bare = domain.trim_end_matches('.');
                let mut forms = vec![bare.to_owned(), format!(".{bare}")];
                if bare == "localhost" {
                    forms.pop();
                } else if domain.ends_with('.') || within_domain(bare, "cluster.local") {
                    forms.push(format!(".{bare}."));
                }
                forms
            }
            HostPattern::Range(range) if range.prefix_len() == range.max_prefix_len() => {
                vec![range.addr().to_string()]
            }
            HostPattern::Range(IpNet::V4(range)) => vec![range.trunc().to_string()],
            HostPattern::All
            | HostPattern::Dotless
            | HostPattern::Range(IpNet::V6(_))
            | HostPattern::Glob(_) => Vec::new(),
        }
    }

    fn wildcards(&self) -> Vec<String> {
        match &self.hosts {
            HostPattern::Domain(domain) if domain != "localhost" => {
                vec![domain.clone(), format!("*.{domain}")]
            }
            // A range is spelled out up to the next whole octet.
            HostPattern::Range(IpNet::V4(range)) if (1..=24).contains(&range.prefix_len()) => {
                let octets = usize::from(range.prefix_len().div_ceil(8));
                let pattern = |part: Ipv4Net| {
                    let prefix = part.network().octets().map(|octet| format!("{octet}."));
                    prefix[..octets].concat() + "*"
                };
                let parts = range.trunc().subnets(range.prefix_len().next_multiple_of(8));
                parts.into_iter().flatten().map(pattern).collect()
            }
            HostPattern::Range(IpNet::V4(range)) if range.prefix_len() > 24 => {
                range.hosts().map(|host| host.to_string()).collect()
            }
            HostPattern::Range(_) => Vec::new(),
            _ => self.portable(),
        }
    }
}

impl FromStr for BypassEntry {
    type Err = BypassError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let invalid = || BypassError(text.escape_debug().to_string());
        let lower = text.trim().to_ascii_lowercase();
        let bare =
            lower.split_once("://").map_or(lower.as_str(), |(_, rest)| rest).trim_end_matches('/');
        let (host, port) = split_port(bare);
        let port = port.map(str::parse).transpose().map_err(|_| invalid())?;
        Ok(Self { text: text.trim().to_owned(), hosts: hosts(host).ok_or_else(invalid)?, port })
    }
}

fn hosts(text: &str) -> Option<HostPattern> {
    if let Some(range) = range(&text.replace(['[', ']'], "")) {
        return Some(HostPattern::Range(range));
    }
    let domain = text.strip_prefix("*.").or_else(|| text.strip_prefix('.')).unwrap_or(text);
    let is_name = domain.contains(|c: char| c.is_ascii_alphanumeric())
        && domain.chars().all(|c| c.is_ascii_alphanumeric() || "-_.*".contains(c));
    match text {
        "*" => Some(HostPattern::All),
        "<local>" => Some(HostPattern::Dotless),
        _ if !is_name => None,
        _ if domain.contains('*') => Some(HostPattern::Glob(WildMatch::new(text))),
        _ => Some(HostPattern::Domain(domain.to_owned())),
    }
}

/// An address, a CIDR, or the short forms `10.*`, `10.`, `169.254/16` and `10.0.0.0/255.0.0.0`.
fn range(text: &str) -> Option<IpNet> {
    if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
        return Some(range);
    }
    let (head, mask) = match text.split_once('/') {
        Some((head, mask)) => (head, Some(mask)),
        None if text.ends_with(".*") || text.ends_with('.') => {
            (text.trim_end_matches(['.', '*']), None)
        }
        None => return None,
    };
    let given = head.split('.').map(|octet| octet.parse().ok()).collect::<Option<Vec<u8>>>()?;
    let mut octets = [0; 4];
    octets.get_mut(..given.len())?.copy_from_slice(&given);
    let prefix = match mask {
        Some(mask) => {
            mask.parse().ok().or_else(|| ipnet::ipv4_mask_to_prefix(mask.parse().ok()?).ok())?
        }
        None => u8::try_from(given.len() * 8).ok()?,
    };
    Ipv4Net::new(Ipv4Addr::from(octets), prefix).ok().map(IpNet::V4)
}

impl fmt::Display for BypassEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

crate::text_serde!(BypassEntry);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_what_the_writer_meant() {
        for (list, endpoint, expected) in [
            ("a.test;10.*", "10.1.2.3:443", true),
            ("10.1.*.*", "10.2.0.1:443", false),
            ("169.254/16", "169.254.7.7:80", true),
            ("10.0.0.0/255.0.0.0", "10.9.9.9:80", true),
            ("*.corp.test", "git.corp.test.:443", true),
            ("corp.test", "mycorp.test:443", false),
            ("<local>", "intranet:80", true),
            ("<local>", "[::2]:80", false),
            ("https://app.test:8443/", "app.test:8443", true),
            ("app.test:8443", "app.test:443", false),
            ("[2001:db8::5]", "[2001:db8::5]:443", true),
            ("2001:db8::/32", "[2001:db8::5]:443", true),
            ("build-*.test", "build-7.test:22", true),
        ] {
            let found = BypassList::parse(list).matching(&endpoint.parse().unwrap()).is_some();
            assert_eq!(found, expected, "{list} for {endpoint}");
        }
    }

    #[test]
    fn respells_a_list_for_no_proxy() {
        let list = BypassList::parse(
            "localhost; *.corp.test; corp.test; 10.*; <local>; [::1]; fd00::/8; .cluster.local",
        );
        assert_eq!(
            list.portable().join(","),
            "localhost,corp.test,.corp.test,10.0.0.0/8,::1,cluster.local,.cluster.local,.cluster.local."
        );
    }

    #[test]
    fn refuses_what_is_no_entry() {
        for text in ["", ".", "$(id)", "a b", "a:b", "10.0.0.0/33", "1.2.3.4.5/8"] {
            assert!(text.parse::<BypassEntry>().is_err(), "{text}");
        }
    }

    #[test]
    fn java_gets_patterns_for_domains_and_ranges() {
        let list = BypassList::parse("localhost,::1,.corp.test,10.0.0.0/8,172.28.2.0/23,192.0.2.7");
        assert_eq!(
            list.wildcards().join("|"),
            "localhost|corp.test|*.corp.test|10.*|172.28.2.*|172.28.3.*|192.0.2.7"
        );
    }
}
