//! A local channel that only its owner can open: a Unix socket, or a named pipe.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub use self::platform::{Listener, connect};

/// Anything that can be both read and written.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Duplex for T {}

/// One end of a connection.
pub type Stream = Box<dyn Duplex>;

fn other_user_error() -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, "the other end belongs to another user")
}
