//! A local channel that only its owner can open: a Unix socket, or a named pipe.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub use self::platform::{Listener, connect};

pub trait Duplex: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

fn strangers() -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, "the other end belongs to another user")
}
