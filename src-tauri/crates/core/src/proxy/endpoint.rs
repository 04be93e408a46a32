//! A host and port.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::Url;

/// Where a connection goes. The host is in lower case, and an IPv6 address has no brackets.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

/// A `host:port` that cannot be parsed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a host and port. Write it like `intranet.example.com:443`.")]
pub struct EndpointError(String);

impl Endpoint {
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.trim_matches(['[', ']']).to_ascii_lowercase(), port }
    }

    pub fn of(url: &Url) -> Option<Self> {
        Some(Self::new(url.host_str()?, url.port_or_known_default()?))
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }
}

/// Splits `host`, `host:port`, `[v6]:port` or a bare IPv6 address. Brackets stay on the host.
pub fn split_port(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (text, None),
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (host, port) = split_port(text.trim());
        match (url::Host::parse(host), port.and_then(|port| port.parse().ok())) {
            (Ok(host), Some(port)) => Ok(Self::new(&host.to_string(), port)),
            _ => Err(EndpointError(text.to_owned())),
        }
    }
}

crate::text_serde!(Endpoint);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_back_what_it_prints() {
        for text in ["intranet.corp.test:443", "10.0.0.1:80", "[::1]:6443"] {
            assert_eq!(text.parse::<Endpoint>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn needs_a_port() {
        for text in ["intranet", "::1", "a:b", ":80", "a:70000"] {
            assert!(text.parse::<Endpoint>().is_err(), "{text}");
        }
    }
}
