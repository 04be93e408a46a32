//! Where the relay listens. It carries the user's identity, so never the LAN or a VPN.

use std::future::poll_fn;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use clearway_core::network::Interface;
use ipnet::IpNet;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::AbortHandle;

use crate::access;
use crate::client::reject;
use crate::context::RelayContext;

/// Enough for a package manager that opens all of its connections at once.
const BACKLOG: u32 = 4096;
/// Out of file descriptors, accepting fails at once and without end.
const RETRY_DELAY: Duration = Duration::from_millis(50);

/// Why the relay cannot listen on an address.
#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error(
        "The relay cannot listen on {0}, because another program does. Stop that program, or choose another port in Settings (`port` in `[relay]`)."
    )]
    Taken(SocketAddr),
    #[error("The relay cannot listen on {address}: {cause}")]
    Failed { address: SocketAddr, cause: io::Error },
    #[error("The relay cannot listen on {0}, which has no IPv4 address.")]
    NoAddress(String),
}

pub(crate) struct Listener(AbortHandle);

pub(crate) fn on_loopback(port: u16) -> Result<TcpListener, ListenError> {
    bind((Ipv4Addr::LOCALHOST, port).into(), None)
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn bind(address: SocketAddr, interface: Option<&str>) -> Result<TcpListener, ListenError> {
    let listen = || {
        let socket = TcpSocket::new_v4()?;
        // On Windows this would let another program take the port over.
        socket.set_reuseaddr(cfg!(unix))?;
        // Linux answers for every address of its own on every interface, the LAN's included.
        #[cfg(target_os = "linux")]
        interface.map_or(Ok(()), |interface| socket.bind_device(Some(interface.as_bytes())))?;
        // Every client is on this computer, where BBR's pacing only holds bytes back. Reno never
        // paces, and any user may ask for it.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&socket).set_tcp_congestion(b"reno");
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|cause: io::Error| match cause.kind() {
        io::ErrorKind::AddrInUse => ListenError::Taken(address),
        _ => ListenError::Failed { address, cause },
    })
}

impl Listener {
    /// Serves the guests on a VM's network.
    pub(crate) fn on_interface(
        interface: &Interface,
        context: Arc<RelayContext>,
    ) -> Result<Self, ListenError> {
        let range = interface.addresses.iter().find(|range| range.addr().is_ipv4());
        let range = *range.ok_or_else(|| ListenError::NoAddress(interface.name.clone()))?;
        let socket = bind((range.addr(), context.port).into(), Some(&interface.name))?;
        Ok(Self::serve(socket, Some(range), context))
    }

    pub(crate) fn serve(
        socket: TcpListener,
        guests: Option<IpNet>,
        context: Arc<RelayContext>,
    ) -> Self {
        let accepting = tokio::spawn(async move {
            // Given up when descriptors run out, so that a client gets an error and is not left waiting.
            let mut spare = None;
            loop {
                spare = spare.or_else(|| TcpSocket::new_v4().ok());
                match socket.accept().await {
                    Ok((stream, from)) => {
                        tokio::spawn(access::admit(stream, from, guests, context.clone()));
                    }
                    Err(error) if spare.is_some() && TcpSocket::new_v4().is_err() => {
                        spare = None;
                        reject_waiting_client(&socket, &error).await;
                    }
                    Err(error) => {
                        tracing::debug!(%error, "the relay cannot accept a connection");
                        tokio::time::sleep(RETRY_DELAY).await;
                    }
                }
            }
        });
        Self(accepting.abort_handle())
    }
}

/// Linux reports a lack of descriptors even when no client waits. Waiting for one here would let a tunnel take
/// the spare descriptor for good.
async fn reject_waiting_client(socket: &TcpListener, error: &io::Error) {
    let accepted = poll_fn(|task| Poll::Ready(socket.poll_accept(task))).await;
    if let Poll::Ready(Ok((stream, _))) = accepted {
        reject(stream, access::unavailable(error)).await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.abort();
    }
}
