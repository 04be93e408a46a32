//! What to connect to, and what to send to a proxy.

use std::net::SocketAddr;

use clearway_core::proxy::{Endpoint, ProxyChoice, ProxyScheme, ProxyUrl};
use clearway_core::route::HopKind;

use crate::auth::{ProxyAuth, ProxySource};
use crate::trust::Trust;

pub(crate) const USER_AGENT: &str =
    concat!("User-Agent: clearway/", env!("CARGO_PKG_VERSION"), "\r\n");

/// Returns the reason why an address must not be dialled, if there is one.
pub type AddressFilter<'a> = dyn Fn(SocketAddr) -> Option<&'static str> + Send + Sync + 'a;

/// Where one connection goes, and how.
#[derive(Clone, Copy)]
pub struct DialRequest<'a> {
    pub target: &'a Endpoint,
    pub via: &'a ProxyChoice,
    pub proxy_trust: &'a Trust,
    pub auth: Option<&'a ProxyAuth>,
    pub source: ProxySource,
    /// Whether Clearway makes it only to test a route.
    pub is_probe: bool,
    pub filter: Option<&'a AddressFilter<'a>>,
}

/// An HTTP request to send to a proxy.
#[derive(Clone, Copy)]
pub struct ProxyRequest<'a> {
    pub method: &'a str,
    /// All of the head but its last, empty line.
    pub head: &'a [u8],
    pub body: &'a [u8],
}

impl<'a> DialRequest<'a> {
    /// A request with no credentials.
    pub fn new(target: &'a Endpoint, via: &'a ProxyChoice, proxy_trust: &'a Trust) -> Self {
        let source = ProxySource::User;
        Self { target, via, proxy_trust, auth: None, source, is_probe: false, filter: None }
    }

    /// The proxy, if it takes plain requests in absolute form. A SOCKS proxy needs a tunnel for them too.
    pub fn http_proxy(&self) -> Option<&ProxyUrl> {
        self.via.proxy().filter(|url| url.scheme.is_http())
    }

    pub(crate) fn first_hop(self) -> &'a Endpoint {
        self.via.proxy().map_or(self.target, |proxy| &proxy.endpoint)
    }

    pub(crate) fn has_proxy_tls(self) -> bool {
        self.via.proxy().is_some_and(|proxy| proxy.scheme == ProxyScheme::Https)
    }
}

impl ProxyRequest<'_> {
    pub(crate) fn is_tunnel(self) -> bool {
        self.method == "CONNECT"
    }

    pub(crate) fn step(self) -> HopKind {
        if self.is_tunnel() { HopKind::Connect } else { HopKind::Http }
    }

    /// The head of a HEAD for the same URL, which is safe to send any number of times.
    pub(crate) fn as_head_request(self) -> Vec<u8> {
        if self.is_tunnel() {
            return self.head.to_vec();
        }
        let mut lines = self.head.split_inclusive(|&byte| byte == b'\n');
        let start = lines.next().and_then(|line| line.get(self.method.len()..)).unwrap_or_default();
        let host =
            lines.find(|line| line.get(..5).is_some_and(|n| n.eq_ignore_ascii_case(b"host:")));
        [b"HEAD", start, host.unwrap_or_default(), b"Proxy-Connection: keep-alive\r\n"].concat()
    }
}

/// Some proxies end an NTLM handshake's connection unless they are asked to keep it.
pub(crate) fn connect_head(target: &Endpoint) -> String {
    format!(
        "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{USER_AGENT}Proxy-Connection: keep-alive\r\n"
    )
}
