//! The DNS servers and suffixes in force.

use std::net::IpAddr;

/// DNS servers and search suffixes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DnsConfig {
    pub servers: Vec<IpAddr>,
    pub suffixes: Vec<String>,
}

impl DnsConfig {
    /// Reads a `resolv.conf`, in which the last `search` or `domain` line replaces those before it.
    pub fn parse(text: &str) -> Self {
        let mut dns_config = Self::default();
        for line in text.lines() {
            let mut words = line.split(['#', ';']).next().unwrap_or_default().split_whitespace();
            match words.next() {
                Some("nameserver") => dns_config.servers.extend(
                    words.next().and_then(|word| word.split('%').next()?.parse::<IpAddr>().ok()),
                ),
                Some("search" | "domain") => dns_config.suffixes = words.map(Into::into).collect(),
                _ => {}
            }
        }
        Self::default().merged(dns_config)
    }

    /// Whether every query goes to a cache on this computer, which hides the real servers.
    pub fn is_stub(&self) -> bool {
        self.servers.iter().all(IpAddr::is_loopback)
    }

    /// Adds what `other` knows. Its servers replace a stub.
    pub fn merged(mut self, other: Self) -> Self {
        if self.is_stub() && !other.servers.is_empty() {
            self.servers.clear();
        }
        for server in other.servers {
            if !self.servers.contains(&server) {
                self.servers.push(server);
            }
        }
        let suffixes = self.suffixes.iter().chain(&other.suffixes);
        let suffixes = suffixes.map(|suffix| suffix.trim_matches(['~', '.']).to_ascii_lowercase());
        let is_name = |suffix: &String| !suffix.is_empty() && !suffix.ends_with("-addr.arpa");
        Self { servers: self.servers, suffixes: clearway_core::unique(suffixes.filter(is_name)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_search_line_wins() {
        let dns_config = DnsConfig::parse(
            "domain old.test\nsearch Corp.test. lab.test # why\n;nameserver 10.0.0.9\n\
             nameserver fe80::1%eth0\nnameserver nonsense\n",
        );
        assert_eq!(dns_config.suffixes, ["corp.test", "lab.test"]);
        assert_eq!(dns_config.servers, ["fe80::1".parse::<IpAddr>().unwrap()]);
    }

    #[test]
    fn looks_behind_a_stub() {
        let real = "nameserver 10.20.0.53\nsearch corp.test";
        let stub = DnsConfig::parse("nameserver 127.0.0.53\nsearch .");
        assert_eq!(stub.merged(DnsConfig::parse(real)), DnsConfig::parse(real));
    }
}
