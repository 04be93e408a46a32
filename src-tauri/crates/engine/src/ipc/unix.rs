//! An owner-only Unix socket.

use std::io;
use std::path::Path;

pub(super) type Stream = tokio::net::UnixStream;

pub(super) async fn connect(socket: &Path) -> io::Result<Stream> {
    same_user(Stream::connect(socket).await?)
}

/// Both ends check, since a socket with a long path lives under `/tmp`.
fn same_user(stream: Stream) -> io::Result<Stream> {
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the other end belongs to another user",
        ));
    }
    Ok(stream)
}
