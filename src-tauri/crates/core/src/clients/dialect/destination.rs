//! Where a request goes.

use url::Url;

use crate::proxy::{Endpoint, split_port};

/// A URL, reduced to the parts that clients match against NO_PROXY.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    pub is_https: bool,
    pub endpoint: Endpoint,
    /// Python tells `http://host:80/` from `http://host/`.
    pub has_written_port: bool,
}

impl Destination {
    pub fn of(url: &Url) -> Self {
        Self {
            is_https: url.scheme() != "http",
            endpoint: Endpoint::of(url).unwrap_or_else(|| Endpoint::new("", 0)),
            has_written_port: url.port().is_some(),
        }
    }

    /// `url` is what `text` parses to, which has lost a default port.
    pub fn as_typed(url: &Url, text: &str) -> Self {
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let (_, port) = split_port(authority.rsplit('@').next().unwrap_or_default());
        Self { has_written_port: port.is_some_and(|port| !port.is_empty()), ..Self::of(url) }
    }

    /// Assumes https, unless the port is 80.
    pub fn at(endpoint: &Endpoint) -> Self {
        let has_written_port = !matches!(endpoint.port, 80 | 443);
        Self { is_https: endpoint.port != 80, endpoint: endpoint.clone(), has_written_port }
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    /// The host as a URL has it, an IPv6 address in brackets.
    pub(crate) fn url_host(&self) -> String {
        let host = &self.endpoint.host;
        if host.contains(':') { format!("[{host}]") } else { host.clone() }
    }
}
