//! Accepts redirected TCP connections, and passes each to the relay.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;

use clearway_agent::handoff::Handoff;
use clearway_agent::link::carry;
use clearway_agent::protocol::{Connection, Request};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_local;

use super::RETRY_DELAY;
use super::session::Shared;

/// How a connection gets to the relay.
pub(super) enum Transport {
    Link,
    Handoff(Handoff),
}

pub(super) async fn accept_all(listener: TcpListener, transport: Transport, shared: Rc<Shared>) {
    let transport = Rc::new(transport);
    loop {
        match listener.accept().await {
            Ok((socket, from)) => {
                spawn_local(pass_on(socket, from, transport.clone(), shared.clone()));
            }
            Err(_) => tokio::time::sleep(RETRY_DELAY).await,
        }
    }
}

async fn pass_on(
    socket: TcpStream,
    from: SocketAddr,
    transport: Rc<Transport>,
    shared: Rc<Shared>,
) -> io::Result<()> {
    let original = SockRef::from(&socket).original_dst_v4()?.as_socket_ipv4();
    // One that was not redirected has come to the agent's port itself, from anywhere.
    let is_redirected = |to: &_| socket.local_addr().is_ok_and(|own| own != SocketAddr::V4(*to));
    let (Some(to), IpAddr::V4(source)) = (original.filter(is_redirected), from.ip()) else {
        return Ok(());
    };
    let destination = shared.names.borrow().destination(*to.ip());
    let container = shared.containers.name_of(source).await;
    let connection = Connection { destination, port: to.port(), container };
    match &*transport {
        Transport::Handoff(handoff) => handoff.send(&connection, socket).await,
        Transport::Link => {
            let (stream, _permit) = shared.link.open(&Request::Connect(connection)).await?;
            carry(socket, stream).await
        }
    }
}
