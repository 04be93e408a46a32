//! Carries a WSL distro's connections to the relay over one pair of standard streams.
//!
//! A stream that the guest opens is a client's connection. One that the relay opens is a query: two
//! bytes name a source port, and one byte says whether that connection to the relay is the guest's user's.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use clearway_agent::link::{Mode, Stream, multiplex};
use clearway_os::peer::{self, SocketOwner};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::access::{other_user, unavailable};
use crate::client::{ClientConnection, REQUEST_TIMEOUT, reject};
use crate::context::RelayContext;
use crate::request::Peer;
use crate::socket_pair::socket_pair;
use crate::wsl_owner::OwnerQuery;

/// How often to try for a port that is taken, and to accept again after a failure.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// The relay's end of the forwarders' streams.
#[derive(Clone)]
pub struct ForwarderHost(pub(crate) Arc<RelayContext>);

/// The guest's side, until the streams close. `ready` is called once something listens on the port. That may
/// be another's: all distros share one loopback, and a mirrored WSL has the relay itself there.
pub async fn serve_guest(
    streams: impl AsyncRead + AsyncWrite + Unpin,
    port: u16,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let (arrivals, clients) = mpsc::channel(1);
    let open = |client, stream| drop(tokio::spawn(carry(client, stream)));
    let accept = |stream| drop(tokio::spawn(answer_query(stream, port)));
    tokio::select! {
        failure = accept_all(port, ready, arrivals) => failure,
        () = multiplex(streams, Mode::Client, clients, open, accept) => Ok(()),
    }
}

impl ForwarderHost {
    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// This computer's side, until the streams close. Every connection is served as a guest's.
    pub async fn serve_host(&self, streams: impl AsyncRead + AsyncWrite + Unpin) {
        let open = |query, stream| drop(tokio::spawn(send_query(query, stream)));
        let accept = |stream| drop(tokio::spawn(serve(stream, self.0.clone())));
        multiplex(streams, Mode::Server, self.0.forwarders.join(), open, accept).await;
    }

    /// Ends when a connection has come that may be from a mirrored distro with no forwarder yet. Cancel-safe.
    pub async fn forwarder_needed(&self) {
        self.0.forwarders.missing().await;
    }
}

async fn serve(mut stream: Stream, context: Arc<RelayContext>) -> io::Result<()> {
    let (ours, theirs) = match socket_pair().await {
        Ok(pair) => pair,
        Err(error) => {
            stream.write_all(&unavailable(&error).to_bytes()).await?;
            return stream.shutdown().await;
        }
    };
    tokio::spawn(ClientConnection::serve(theirs, Peer::Guest, context));
    carry(ours, stream).await
}

async fn send_query(query: OwnerQuery, mut stream: Stream) -> io::Result<()> {
    stream.write_u16(query.source_port).await?;
    stream.flush().await?;
    if timeout(REQUEST_TIMEOUT, stream.read_u8()).await?? == u8::from(true) {
        query.confirm();
    }
    Ok(())
}

async fn answer_query(mut stream: Stream, port: u16) -> io::Result<()> {
    let source_port = timeout(REQUEST_TIMEOUT, stream.read_u16()).await??;
    let [source, relay] = [source_port, port].map(|port| (Ipv4Addr::LOCALHOST, port).into());
    // A connection with both ends in here is one to a forwarder, which has the same ports by chance.
    let is_ours = peer::owner(source, relay).await? == SocketOwner::Trusted
        && peer::owner(relay, source).await? == SocketOwner::Unlisted;
    stream.write_u8(is_ours.into()).await?;
    stream.shutdown().await
}

async fn accept_all(
    port: u16,
    ready: impl FnOnce(),
    arrivals: mpsc::Sender<TcpStream>,
) -> io::Result<()> {
    let mut listener = listen(port).await?;
    ready();
    let listener = loop {
        match listener {
            Some(listener) => break listener,
            None => sleep(RETRY_DELAY).await,
        }
        listener = listen(port).await?;
    };
    loop {
        match listener.accept().await {
            Ok((client, from)) => _ = tokio::spawn(check_owner(client, from, arrivals.clone())),
            Err(_) => sleep(RETRY_DELAY).await,
        }
    }
}

async fn check_owner(client: TcpStream, from: SocketAddr, arrivals: mpsc::Sender<TcpStream>) {
    let Ok(to) = client.local_addr() else { return };
    match peer::owner(from, to).await {
        Ok(SocketOwner::Trusted) => drop(arrivals.send(client).await),
        Ok(SocketOwner::OtherUser | SocketOwner::Unlisted) => reject(client, other_user()).await,
        Err(error) => reject(client, unavailable(&error)).await,
    }
}

/// `None` if the port is taken.
async fn listen(port: u16) -> io::Result<Option<TcpListener>> {
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Ok(None),
        bound => bound.map(Some),
    }
}

async fn carry(mut socket: TcpStream, mut stream: Stream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    copy_bidirectional(&mut socket, &mut stream).await.map(drop)
}
