//! An owner-only Unix socket.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};

use super::Connection;

pub(super) type Stream = tokio::net::UnixStream;

pub(super) async fn connect(socket: &Path) -> io::Result<Stream> {
    same_user(Stream::connect(socket).await?)
}

/// Removes its socket when dropped.
pub(crate) struct Listener(UnixListener, PathBuf);

impl Listener {
    /// The caller holds the engine's lock, so a socket that is there was left by a crash.
    pub(crate) fn bind(socket: &Path) -> io::Result<Self> {
        let folder = socket.parent().unwrap_or(socket);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        let _ = fs::remove_file(socket);
        let listener = Self(UnixListener::bind(socket)?, socket.to_owned());
        fs::set_permissions(socket, Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    pub(crate) async fn accept(&self) -> io::Result<Connection> {
        same_user(self.0.accept().await?.0).map(Connection::new)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.1);
    }
}

pub(crate) async fn asked_to_stop() {
    let heard = |kind| async move {
        match signal(kind) {
            Ok(mut signals) => drop(signals.recv().await),
            Err(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        () = heard(SignalKind::terminate()) => {}
        () = heard(SignalKind::interrupt()) => {}
    }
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
