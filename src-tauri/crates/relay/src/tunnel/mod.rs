//! Carries bytes both ways until both have ended. There is no limit on silence: `kubectl logs -f` is
//! quiet for hours, and TCP keepalive finds a peer that has died.

#[cfg(target_os = "linux")]
mod splice;

use std::io;
use std::time::Duration;

use clearway_dial::Stream;
use clearway_dial::http::Wire;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split};
use tokio::net::TcpStream;

/// One TLS record.
const RECORD: usize = 16 * 1024;
const BULK: usize = 128 * 1024;

/// Ends early when `gone` does.
pub(crate) async fn join(mut near: Wire, mut far: Wire, gone: impl Future<Output = ()>) {
    let ended_well = tokio::select! {
        carried = carry(&mut near, &mut far) => carried.is_ok(),
        () = gone => false,
    };
    if !ended_well {
        reset(&near);
        reset(&far);
    }
}

/// Has the connection end with a reset, so that its peer does not take a broken stream for a whole one.
pub(crate) fn reset(wire: &Wire) {
    let _ = SockRef::from(wire.stream.socket()).set_linger(Some(Duration::ZERO));
}

async fn carry(near: &mut Wire, far: &mut Wire) -> io::Result<()> {
    far.send(&std::mem::take(&mut near.buffer)).await?;
    near.send(&std::mem::take(&mut far.buffer)).await?;
    match (&mut near.stream, &mut far.stream) {
        (Stream::Tcp(near), Stream::Tcp(far)) => both(one_way(near, far), one_way(far, near)).await,
        (near, far) => {
            let ((from_near, to_near), (from_far, to_far)) = (split(near), split(far));
            Box::pin(both(through_tls(from_near, to_far), through_tls(from_far, to_near))).await
        }
    }
}

/// When a way cannot be written any more, the other may still hold its peer's last words.
async fn both(
    up: impl Future<Output = io::Result<()>>,
    down: impl Future<Output = io::Result<()>>,
) -> io::Result<()> {
    let unless_unwanted = |carried: io::Result<()>| match carried {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::NotConnected) =>
        {
            Ok(())
        }
        carried => carried,
    };
    tokio::try_join!(async { unless_unwanted(up.await) }, async { unless_unwanted(down.await) })
        .map(drop)
}

/// Holds a pipe or a buffer only while bytes are moving, so that an idle tunnel costs next to nothing.
async fn one_way(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    loop {
        from.readable().await?;
        match burst(from, to).await {
            Ok(0) => return SockRef::from(to).shutdown(std::net::Shutdown::Write),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => tokio::task::coop::consume_budget().await,
        }
    }
}

/// Moves what has arrived, and says how much that was.
async fn burst(from: &TcpStream, to: &TcpStream) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    if let Some(pipe) = splice::Pipe::borrow() {
        return pipe.carry(from, to).await;
    }
    let mut buffer = Vec::with_capacity(BULK);
    let count = from.try_read_buf(&mut buffer)?;
    let mut rest = &buffer[..];
    while !rest.is_empty() {
        let send = || SockRef::from(to).send(rest);
        rest = &rest[to.async_io(tokio::io::Interest::WRITABLE, send).await?..];
    }
    Ok(count)
}

async fn through_tls(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(RECORD);
    loop {
        buffer.clear();
        match from.read_buf(&mut buffer).await {
            Ok(1..) => to.write_all(&buffer).await.and(to.flush().await)?,
            // Many proxies hang up without TLS's own farewell.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
            _ => return to.shutdown().await,
        }
    }
}
