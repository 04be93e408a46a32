//! Whom the relay serves: its owner, the system, and guests. A connection with an unknown owner is refused.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use clearway_os::peer::{self, SocketOwner};
use ipnet::IpNet;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::client::{ClientConnection, REQUEST_TIMEOUT, no_request, reject};
use crate::context::RelayContext;
use crate::error_response::ErrorResponse;
use crate::request::Peer;

/// Serves or refuses a connection. `guests` is the range of the interface on which it came, if it is a VM's.
pub(crate) async fn admit(
    stream: TcpStream,
    from: SocketAddr,
    guests: Option<IpNet>,
    context: Arc<RelayContext>,
) {
    // Boxed, so that a tunnel does not carry the look-up's memory.
    match Box::pin(identify(&stream, from, guests, &context)).await {
        Ok(Some(peer)) => ClientConnection::serve(stream, peer, context).await,
        Ok(None) => {}
        Err(error) => Box::pin(reject(stream, error)).await,
    }
}

/// `None` if the client closes without sending anything, as a port check does.
async fn identify(
    stream: &TcpStream,
    from: SocketAddr,
    guests: Option<IpNet>,
    context: &RelayContext,
) -> Result<Option<Peer<'static>>, ErrorResponse> {
    let first = timeout(REQUEST_TIMEOUT, stream.peek(&mut [0])).await.map_err(|_| no_request())?;
    let (Ok(1..), Ok(to)) = (first, stream.local_addr()) else { return Ok(None) };
    if guests.is_some_and(|range| from.ip() != to.ip() && range.contains(&from.ip())) {
        return Ok(Some(Peer::Guest));
    }
    // A mirrored WSL shares 127.0.0.1 with this computer, but its sockets are in its own kernel.
    let may_be_mirrored = [from, to].iter().all(|end| end.ip() == Ipv4Addr::LOCALHOST);
    match peer::owner(from, to).await.map_err(|error| unavailable(&error))? {
        SocketOwner::Trusted => Ok(Some(Peer::Local)),
        SocketOwner::Unlisted
            if may_be_mirrored && context.forwarders.confirm(from.port()).await =>
        {
            Ok(Some(Peer::Guest))
        }
        SocketOwner::Unlisted => Err(ErrorResponse::new(
            403,
            "this relay serves only the user who runs it, and cannot tell who owns this connection",
        )),
        SocketOwner::OtherUser => Err(other_user()),
    }
}

pub(crate) fn other_user() -> ErrorResponse {
    ErrorResponse::new(403, "this relay serves only the user who runs it")
}

/// For a failure of the relay's own, such as running out of descriptors.
pub(crate) fn unavailable(error: &io::Error) -> ErrorResponse {
    // The system's message may be in any language, and goes in a status line.
    let cause = error.to_string().replace(|c: char| !c.is_ascii_graphic(), " ");
    ErrorResponse::new(503, format!("the relay cannot take this connection: {cause}; try again"))
        .with_headers("Retry-After: 1\r\n".to_owned())
}
