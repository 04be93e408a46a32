//! Opens a connection by a [`ProxyChoice`].

use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use clearway_core::network::Network;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::url::{ProxyScheme, ProxyUrl};
use clearway_core::route::attempt::{Failure, FailureKind, HopKind};
use socket2::SockRef;
use tokio::time::Instant;

use crate::auth::{Accounts, Location, ProxyAuth, ProxyRequest, ProxySource};
use crate::hop_recorder::{DialError, HopRecorder, within};
use crate::http::{ResponseHead, Wire};
use crate::resolve::DnsResolver;
use crate::stream::Stream;
use crate::trust::Trust;
use crate::{tcp, tls};

pub(crate) const USER_AGENT: &str =
    concat!("User-Agent: clearway/", env!("CARGO_PKG_VERSION"), "\r\n");
/// An error page that takes longer than this to read is not worth keeping its connection for.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// Cheap to clone, and clones share what they learn about sign-ins.
#[derive(Clone, Default)]
pub struct Dialer {
    resolver: DnsResolver,
    pub(crate) accounts: Accounts,
    pub(crate) location: Arc<Location>,
    /// Whether the user has asked for its probes, and waits for them.
    pub(crate) is_for_command: bool,
}

/// Gives the reason why an address must not be dialled, if there is one.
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

/// A connection to the first hop: the proxy, or the target when the way is direct.
#[derive(Debug)]
pub struct HopConnection {
    pub wire: Wire,
    /// Whether the proxy knows who is on this connection.
    pub(crate) is_authenticated: bool,
    /// This computer's address and the peer's, which a socket no longer tells once it has been reset.
    pub(crate) ends: (IpAddr, IpAddr),
}

impl<'a> DialRequest<'a> {
    /// A request that signs in with nothing.
    pub fn new(target: &'a Endpoint, via: &'a ProxyChoice, proxy_trust: &'a Trust) -> Self {
        let source = ProxySource::User;
        Self { target, via, proxy_trust, auth: None, source, is_probe: false, filter: None }
    }

    /// The proxy that takes plain requests in absolute form. Any other way needs a tunnel for them too.
    pub fn http_proxy(&self) -> Option<&ProxyUrl> {
        self.via
            .proxy()
            .filter(|proxy| matches!(proxy.scheme, ProxyScheme::Http | ProxyScheme::Https))
    }
}

impl Dialer {
    /// One that remembers its sign-ins in this process only.
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_accounts(accounts: Accounts) -> Self {
        Self { accounts, ..Self::default() }
    }

    pub fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    pub fn reset_auth(&self) {
        self.accounts.reset_auth();
    }

    /// A clone that knows which network it is on, and so where a password may go in clear.
    pub fn on_network(&self, network: &Network) -> Self {
        Self { location: Arc::new(Location::of(network, false)), ..self.clone() }
    }

    /// Like [`Self::on_network`], for a network on which an account from release 0.1.0 may inherit its proxy.
    pub fn on_known_network(&self, network: &Network) -> Self {
        Self { location: Arc::new(Location::of(network, true)), ..self.clone() }
    }

    /// A clone for probes that the user has asked for.
    pub fn for_command(&self) -> Self {
        Self { is_for_command: true, ..self.clone() }
    }

    /// A clone that reuses the answers of its own look-ups for this long.
    pub fn with_dns_cache(&self, ttl: Duration) -> Self {
        Self { resolver: DnsResolver::with_ttl(ttl), ..self.clone() }
    }

    pub async fn open(
        &self,
        dial: DialRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<HopConnection, Failure> {
        let first = dial.via.proxy().map_or(dial.target, |proxy| &proxy.endpoint);
        let addresses = self.look_up(first, recorder).await?;
        recorder.address = addresses.iter().copied().min_by_key(IpAddr::is_ipv6);
        let connecting = async {
            let forbidden = |&address| dial.filter?(SocketAddr::new(address, first.port));
            match addresses.iter().find_map(forbidden) {
                Some(reason) => Err(DialError::new(FailureKind::Other, reason)),
                None => tcp::connect(&addresses, first.port).await,
            }
        };
        let socket = recorder.step(HopKind::Tcp, first, connecting).await?;
        if let Ok(peer) = socket.peer_addr() {
            recorder.address = Some(peer.ip());
            recorder.note(peer);
        }
        let mut wire = Wire::new(Stream::Tcp(socket));
        if dial.via.proxy().is_some_and(|proxy| proxy.scheme == ProxyScheme::Https) {
            wire = tls::handshake(wire, HopKind::ProxyTls, &first.host, dial.proxy_trust, recorder)
                .await?
                .0;
        }
        Ok(wire.into())
    }

    /// Carries a link on to the target. `headers` are more lines for an HTTP proxy.
    pub async fn tunnel(
        &self,
        mut conn: HopConnection,
        dial: DialRequest<'_>,
        headers: &str,
        recorder: &mut HopRecorder,
    ) -> Result<Wire, Failure> {
        let head = connect_head(dial.target) + headers;
        let request = ProxyRequest { method: "CONNECT", head: head.as_bytes(), body: b"" };
        match dial.via.proxy().map(|proxy| proxy.scheme) {
            None => {}
            Some(ProxyScheme::Http | ProxyScheme::Https) => {
                let response = self.send_request(&mut conn, dial, request, recorder).await?;
                recorder.take_report(&response);
                if !(200..300).contains(&response.status) {
                    return Err(recorder.fail(response.refusal()));
                }
            }
            Some(scheme) => {
                let mut target = dial.target.clone();
                if scheme == ProxyScheme::Socks5 {
                    let mut addresses = self.look_up(&target, recorder).await?;
                    addresses.sort_by_key(IpAddr::is_ipv6);
                    target.host = addresses.first().map_or(target.host, IpAddr::to_string);
                }
                let handshake = self.socks(&mut conn, dial, request, &target, recorder.deadline);
                recorder.step(HopKind::Connect, dial.target, handshake).await?;
            }
        }
        Ok(conn.wire)
    }

    /// TLS to the far end of a tunnel, for a client that leaves that to its proxy.
    pub async fn start_tls(
        wire: Wire,
        host: &str,
        trust: &Trust,
        recorder: &mut HopRecorder,
    ) -> Result<Wire, Failure> {
        Ok(tls::handshake(wire, HopKind::Tls, host, trust, recorder).await?.0)
    }

    async fn look_up(
        &self,
        endpoint: &Endpoint,
        recorder: &mut HopRecorder,
    ) -> Result<Vec<IpAddr>, Failure> {
        if let Some(address) = endpoint.ip() {
            return Ok(vec![address]);
        }
        let addresses = recorder
            .step(HopKind::Dns, &endpoint.host, self.resolver.resolve(&endpoint.host))
            .await?;
        recorder.note(addresses.iter().map(IpAddr::to_string).collect::<Vec<_>>().join(", "));
        Ok(addresses)
    }
}

impl HopConnection {
    /// Whether the peer has hung up on an idle link, or has sent what nobody asked for.
    pub fn is_closed(&self) -> bool {
        let peeked = SockRef::from(self.wire.stream.socket()).peek(&mut [MaybeUninit::uninit()]);
        !self.wire.buffer.is_empty()
            || !peeked.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    }

    /// Reads past an answer's body, and says whether the connection can carry another request.
    pub(crate) async fn drain(
        &mut self,
        response: &ResponseHead,
        method: &str,
        deadline: Instant,
    ) -> bool {
        let body = response.body(method).ok().filter(|body| !body.ends_at_close());
        let Some(body) = body.filter(|_| response.fields.keeps_alive()) else { return false };
        within(deadline.min(Instant::now() + DRAIN_TIMEOUT), self.wire.skip(body)).await.is_ok()
    }
}

impl From<Wire> for HopConnection {
    fn from(wire: Wire) -> Self {
        let socket = wire.stream.socket();
        let [own, peer] = [socket.local_addr(), socket.peer_addr()]
            .map(|end| end.map_or(Ipv4Addr::UNSPECIFIED.into(), |end| end.ip()));
        Self { wire, is_authenticated: false, ends: (own, peer) }
    }
}

/// Some proxies end an NTLM handshake's connection unless they are asked to keep it.
pub(crate) fn connect_head(target: &Endpoint) -> String {
    format!(
        "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{USER_AGENT}Proxy-Connection: keep-alive\r\n"
    )
}
