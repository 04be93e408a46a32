//! Many streams over one pair of standard streams, multiplexed by yamux.
//!
//! No packet passes between guest and host, so there is nothing for a firewall to block or a VPN to capture.

use std::future::poll_fn;
use std::io;
use std::task::Poll;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
pub use yamux::Mode;
use yamux::{Config, Connection};

/// yamux reserves 256 KiB of its 1 GiB receive window for each stream. One more stream ends the link.
pub const MAX_STREAMS: usize = 2048;
const CHUNK: usize = 64 * 1024;
const LENGTH_BYTES: usize = size_of::<u32>();

pub type Stream = Compat<yamux::Stream>;

/// Opens a stream for each item of `queue` and accepts the other side's, until `streams` close.
pub async fn multiplex<T>(
    streams: impl AsyncRead + AsyncWrite + Unpin,
    mode: Mode,
    mut queue: mpsc::Receiver<T>,
    open: impl Fn(T, Stream),
    mut accept: impl FnMut(Stream),
) {
    let mut config = Config::default();
    config.set_max_num_streams(MAX_STREAMS).set_split_send_size(CHUNK);
    let mut connection = Connection::new(BufStream::new(streams).compat(), config, mode);
    let mut first = None;
    let mut next_inbound = |context: &mut std::task::Context<'_>| {
        loop {
            if first.is_none()
                && let Poll::Ready(next) = queue.poll_recv(context)
            {
                first = next;
            }
            let Some(item) = first.take() else { break };
            match connection.poll_new_outbound(context) {
                Poll::Ready(Ok(stream)) => open(item, stream.compat()),
                Poll::Ready(Err(_)) => {}
                Poll::Pending => {
                    first = Some(item);
                    break;
                }
            }
        }
        // This also moves every stream's bytes.
        connection.poll_next_inbound(context)
    };
    while let Some(Ok(stream)) = poll_fn(&mut next_inbound).await {
        accept(stream.compat());
    }
}

/// Joins a socket to a stream until both directions have ended. If either side breaks, the other is reset.
///
/// A yamux stream reads a reset as a clean end, and cannot be reset once it is half closed. So the bytes go
/// in chunks, each after its length, and an empty chunk is the clean end.
pub async fn carry(mut socket: TcpStream, stream: Stream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // Set from the start, so that it also holds if this process is killed.
    socket.set_zero_linger()?;
    let ((from_socket, to_socket), (from_stream, to_stream)) =
        (socket.split(), tokio::io::split(stream));
    tokio::try_join!(send_chunks(from_socket, to_stream), receive_chunks(from_stream, to_socket))?;
    socket2::SockRef::from(&socket).set_linger(None)
}

/// Holds a buffer only while bytes are moving, so that an idle connection costs next to nothing.
async fn send_chunks(from: ReadHalf<'_>, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    loop {
        from.readable().await?;
        let mut chunk = Vec::with_capacity(CHUNK);
        chunk.extend([0; LENGTH_BYTES]);
        let length = match from.try_read_buf(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
            read => u32::try_from(read?).map_err(io::Error::other)?,
        };
        chunk[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        to.write_all(&chunk).await?;
        if length == 0 {
            return to.flush().await;
        }
    }
}

async fn receive_chunks(mut from: impl AsyncRead + Unpin, mut to: WriteHalf<'_>) -> io::Result<()> {
    loop {
        let mut chunk = match from.read_u32().await? as usize {
            0 => return to.shutdown().await,
            length @ ..=CHUNK => vec![0; length],
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        from.read_exact(&mut chunk).await?;
        to.write_all(&chunk).await?;
    }
}
