//! Opens a connection by a [`Way`].

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::attempt::{Failure, Fault, Step};
use clearway_core::endpoint::Endpoint;
use clearway_core::proxy_url::{Credentials, ProxyScheme, ProxyUrl};
use clearway_core::upstream::Way;

use crate::http::{ResponseHead, Wire};
use crate::resolve::Resolver;
use crate::stream::Stream;
use crate::trail::{DialError, Trail};
use crate::trust::Trust;
use crate::{socks, tcp, tls};

#[derive(Debug, Clone, Default)]
pub struct Dialer {
    resolver: Resolver,
}

/// Gives the reason why an address must not be dialled, if there is one.
pub type Guard = dyn Fn(SocketAddr) -> Option<&'static str> + Send + Sync;

/// Where one connection goes, and how.
#[derive(Clone, Copy)]
pub struct Trip<'a> {
    pub target: &'a Endpoint,
    pub way: &'a Way,
    pub proxy_trust: &'a Trust,
    pub credentials: Option<&'a Credentials>,
    pub guard: Option<&'a Guard>,
}

impl Trip<'_> {
    /// The proxy that takes plain requests in absolute form. Any other way needs a tunnel for them too.
    pub fn http_proxy(&self) -> Option<&ProxyUrl> {
        self.way
            .proxy()
            .filter(|proxy| matches!(proxy.scheme, ProxyScheme::Http | ProxyScheme::Https))
    }
}

impl Dialer {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reuses the answers of look-ups for this long.
    pub fn remembering_names(self, keep: Duration) -> Self {
        Self { resolver: Resolver::keeping(keep) }
    }

    /// A connection whose other end is the target.
    pub async fn tunnel(&self, trip: Trip<'_>, trail: &mut Trail) -> Result<Wire, Failure> {
        let mut wire = self.open(trip, trail).await?;
        let target = trip.target;
        match trip.way.proxy().map(|proxy| proxy.scheme) {
            None => {}
            Some(ProxyScheme::Http | ProxyScheme::Https) => {
                let head = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{USER_AGENT}");
                let answer = self.ask_proxy(&mut wire, trip, Step::Connect, head, trail).await?;
                if !(200..300).contains(&answer.status) {
                    return Err(trail.fail(answer.refusal()));
                }
            }
            Some(scheme) => {
                let mut target = target.clone();
                if scheme == ProxyScheme::Socks5 {
                    let mut addresses = self.look_up(&target, trail).await?;
                    addresses.sort_by_key(IpAddr::is_ipv6);
                    target.host = addresses.first().map_or(target.host, IpAddr::to_string);
                }
                let handshake = async {
                    if socks::greet(&mut wire, trip.credentials.is_some()).await?
                        && let Some(credentials) = trip.credentials
                        && !socks::sign_in(&mut wire, credentials).await?
                    {
                        return Err(DialError::new(
                            Fault::PasswordRejected,
                            "the proxy rejected the password",
                        ));
                    }
                    socks::connect(&mut wire, &target).await
                };
                trail.step(Step::Connect, trip.target, handshake).await?;
            }
        }
        Ok(wire)
    }

    pub(crate) async fn ask_proxy(
        &self,
        wire: &mut Wire,
        trip: Trip<'_>,
        step: Step,
        mut head: String,
        trail: &mut Trail,
    ) -> Result<ResponseHead, Failure> {
        if let Some(Credentials { user, password }) = trip.credentials {
            let token = BASE64_STANDARD.encode(format!("{user}:{}", password.expose()));
            head += &format!("Proxy-Authorization: Basic {token}\r\n");
        }
        head += "\r\n";
        let answer = trail.step(step, trip.target, wire.ask(head.as_bytes())).await?;
        trail.note(String::from_utf8_lossy(answer.status_text()));
        if answer.status == 407
            && trip.credentials.is_some()
            && answer.challenges().any(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))
        {
            return Err(
                trail.fail(DialError { fault: Fault::PasswordRejected, ..answer.refusal() })
            );
        }
        Ok(answer)
    }

    /// A connection to the first hop: the proxy, or the target when the way is direct.
    pub(crate) async fn open(&self, trip: Trip<'_>, trail: &mut Trail) -> Result<Wire, Failure> {
        let first = trip.way.proxy().map_or(trip.target, |proxy| &proxy.endpoint);
        let addresses = self.look_up(first, trail).await?;
        trail.address = addresses.iter().copied().min_by_key(IpAddr::is_ipv6);
        let connecting = async {
            let objection = |&address| trip.guard?(SocketAddr::new(address, first.port));
            match addresses.iter().find_map(objection) {
                Some(reason) => Err(DialError::new(Fault::Other, reason)),
                None => tcp::connect(&addresses, first.port).await,
            }
        };
        let socket = trail.step(Step::Tcp, first, connecting).await?;
        if let Ok(peer) = socket.peer_addr() {
            trail.address = Some(peer.ip());
            trail.note(peer);
        }
        let wire = Wire::new(Stream::Tcp(socket));
        if trip.way.proxy().is_none_or(|proxy| proxy.scheme != ProxyScheme::Https) {
            return Ok(wire);
        }
        Ok(tls::handshake(wire, Step::ProxyTls, &first.host, trip.proxy_trust, trail).await?.0)
    }

    async fn look_up(
        &self,
        endpoint: &Endpoint,
        trail: &mut Trail,
    ) -> Result<Vec<IpAddr>, Failure> {
        if let Some(address) = endpoint.ip() {
            return Ok(vec![address]);
        }
        let addresses =
            trail.step(Step::Dns, &endpoint.host, self.resolver.resolve(&endpoint.host)).await?;
        trail.note(addresses.iter().map(IpAddr::to_string).collect::<Vec<_>>().join(", "));
        Ok(addresses)
    }
}

pub(crate) const USER_AGENT: &str =
    concat!("User-Agent: clearway/", env!("CARGO_PKG_VERSION"), "\r\n");
