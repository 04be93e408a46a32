//! A connection to the first hop.

use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use socket2::SockRef;
use tokio::time::Instant;

use crate::error::within;
use crate::http::{ResponseHead, Wire};

/// An error page that takes longer than this to read is not worth keeping its connection for.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// A connection to the first hop: the proxy, or the target if there is no proxy.
#[derive(Debug)]
pub struct HopConnection {
    pub wire: Wire,
    /// Whether the proxy has authenticated this connection, as NTLM and Negotiate do.
    pub(crate) is_authenticated: bool,
    /// This computer's address and the peer's, which a socket no longer reports once it has been reset.
    pub(crate) ends: (IpAddr, IpAddr),
}

impl HopConnection {
    /// The address of this computer that the connection leaves from.
    pub fn source(&self) -> IpAddr {
        self.ends.0
    }

    /// Whether the peer has closed an idle connection, or has sent unexpected data.
    pub fn is_closed(&self) -> bool {
        let peeked = SockRef::from(self.wire.stream.socket()).peek(&mut [MaybeUninit::uninit()]);
        !self.wire.buffer.is_empty()
            || !peeked.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    }

    /// Reads past a response's body, and says whether the connection can carry another request.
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
