//! Connects to the first of a host's addresses that answers (RFC 8305).

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use clearway_core::proxy::Endpoint;
use clearway_core::route::FailureKind;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};

use crate::error::{DialError, within};
use crate::resolve::resolve;

/// How long one address has to itself before the next is tried beside it; as the RFC advises.
const CONNECTION_ATTEMPT_DELAY: Duration = Duration::from_millis(250);
/// Below the few minutes after which NAT boxes and VPN gateways forget a quiet connection.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Whether a TCP connection opens before the deadline.
pub async fn reachable(endpoint: &Endpoint, deadline: Instant) -> bool {
    let Ok(addresses) = resolve(&endpoint.host, deadline).await else { return false };
    within(deadline, connect(&addresses, endpoint.port)).await.is_ok()
}

pub(crate) async fn connect(addresses: &[IpAddr], port: u16) -> Result<TcpStream, DialError> {
    let mut waiting = alternate_families(addresses).into_iter();
    let mut running = FuturesUnordered::new();
    let mut failure: Option<DialError> = None;
    loop {
        running.extend(waiting.next().map(|address| connect_one(SocketAddr::new(address, port))));
        tokio::select! {
            finished = running.next() => match finished {
                Some(Ok(stream)) => return Ok(stream),
                // A family that this computer has no route for says least about the host.
                Some(Err(error)) => {
                    failure = failure.filter(|first| first.fault != FailureKind::NoRoute).or(Some(error.into()));
                }
                None => return Err(failure.unwrap_or_else(|| DialError::new(FailureKind::NameNotFound, "no address"))),
            },
            () = sleep(CONNECTION_ATTEMPT_DELAY), if waiting.len() > 0 => {}
        }
    }
}

async fn connect_one(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let keepalive = TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE);
    SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
    Ok(stream)
}

fn alternate_families(addresses: &[IpAddr]) -> Vec<IpAddr> {
    let preferred = addresses.first().map(IpAddr::is_ipv6);
    let mut counts = [0, 0];
    let mut ordered = addresses.to_vec();
    ordered.sort_by_cached_key(|address| {
        let family = usize::from(Some(address.is_ipv6()) != preferred);
        counts[family] += 1;
        (counts[family], family)
    });
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn families_take_turns() {
        assert_eq!(
            alternate_families(&addresses("::1 ::2 ::3 10.0.0.1 10.0.0.2")),
            addresses("::1 10.0.0.1 ::2 10.0.0.2 ::3")
        );
    }

    /// Only Linux answers on all of 127.0.0.0/8.
    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn an_address_that_never_answers_is_overtaken() {
        use tokio::net::{TcpListener, TcpSocket};

        let working = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = working.local_addr().unwrap().port();
        // A listener whose queue is full drops every further SYN.
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 2], port).into()).unwrap();
        let _full = socket.listen(0).unwrap();
        let _queued = TcpStream::connect(("127.0.0.2", port)).await.unwrap();

        let stream = connect(&addresses("127.0.0.2 127.0.0.1"), port).await.unwrap();
        assert_eq!(stream.peer_addr().unwrap(), working.local_addr().unwrap());
    }
}
