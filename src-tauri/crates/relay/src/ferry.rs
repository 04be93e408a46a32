//! Carries a guest's connections to the relay over one pair of standard streams, multiplexed by yamux.
//!
//! No packet passes between the two, so there is nothing for a firewall to block or a VPN to capture.

use std::future::poll_fn;
use std::io;
use std::net::Ipv4Addr;
use std::task::Poll;
use std::time::Duration;

use clearway_os::peer;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::compat::{FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
use yamux::{Config, Connection, Mode, Stream};

/// yamux wants a quarter of a megabyte of its window of 1 GiB for each.
const MOST_CONNECTIONS: usize = 2048;
/// How often to try for a port that is taken, and to accept again after a failure.
const PAUSE: Duration = Duration::from_secs(1);

/// The guest's side, until the streams close. `ready` is called once something listens on the port. That may
/// be another's: all distros share one loopback, and a mirrored WSL has the relay itself there.
pub async fn board(
    streams: impl AsyncRead + AsyncWrite + Unpin,
    port: u16,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let mut connection = Connection::new(streams.compat(), config(), Mode::Client);
    let ((arrivals, mut queue), mut first) = (mpsc::channel(1), None);
    let carrying = poll_fn(|context| {
        loop {
            if first.is_none()
                && let Poll::Ready(next) = queue.poll_recv(context)
            {
                first = next;
            }
            let Some(client) = first.take() else { break };
            match connection.poll_new_outbound(context) {
                Poll::Ready(stream) => {
                    drop(stream.map(|stream| tokio::spawn(carry(client, stream))))
                }
                Poll::Pending => {
                    first = Some(client);
                    break;
                }
            }
        }
        // This also moves every stream's bytes. The other side opens none, so an answer is the end.
        connection.poll_next_inbound(context).map(drop)
    });
    tokio::select! {
        failure = accept_all(port, ready, arrivals) => failure,
        () = carrying => Ok(()),
    }
}

/// This computer's side, until the streams close. It leads to the relay's port and nowhere else.
pub async fn land(streams: impl AsyncRead + AsyncWrite + Unpin, port: u16) {
    let mut connection = Connection::new(streams.compat(), config(), Mode::Server);
    while let Some(Ok(stream)) = poll_fn(|context| connection.poll_next_inbound(context)).await {
        tokio::spawn(async move {
            carry(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?, stream).await
        });
    }
}

fn config() -> Config {
    let mut config = Config::default();
    config.set_max_num_streams(MOST_CONNECTIONS);
    config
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
            None => sleep(PAUSE).await,
        }
        listener = listen(port).await?;
    };
    loop {
        match listener.accept().await {
            Ok((client, from)) if peer::is_trusted(from, listener.local_addr()?) => {
                drop(arrivals.send(client).await)
            }
            Ok(_) => {}
            Err(_) => sleep(PAUSE).await,
        }
    }
}

/// `None` if the port is taken.
async fn listen(port: u16) -> io::Result<Option<TcpListener>> {
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Ok(None),
        bound => bound.map(Some),
    }
}

async fn carry(mut socket: TcpStream, stream: Stream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    copy_bidirectional(&mut socket, &mut stream.compat()).await.map(drop)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn many_large_answers_arrive_whole_after_a_half_close() {
        let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let free = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
        let ((guest, host), (ready, is_ready)) =
            (tokio::io::duplex(4096), tokio::sync::oneshot::channel());
        tokio::spawn(land(host, relay.local_addr().unwrap().port()));
        tokio::spawn(board(guest, free.port(), || ready.send(()).unwrap()));
        tokio::spawn(async move {
            while let Ok((mut client, _)) = relay.accept().await {
                tokio::spawn(async move {
                    let mut all = Vec::new();
                    client.read_to_end(&mut all).await.unwrap();
                    client.write_all(&all).await.unwrap();
                });
            }
        });
        is_ready.await.unwrap();
        let echoed = (0..20).map(|byte| async move {
            let (mut client, mut back, sent) =
                (TcpStream::connect(free).await.unwrap(), Vec::new(), vec![byte; 1 << 20]);
            client.write_all(&sent).await.unwrap();
            client.shutdown().await.unwrap();
            client.read_to_end(&mut back).await.unwrap();
            back == sent
        });
        let all = tokio::task::JoinSet::from_iter(echoed).join_all();
        assert_eq!(tokio::time::timeout(Duration::from_secs(100), all).await.unwrap(), [true; 20]);
    }
}
