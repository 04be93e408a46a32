//! An owner-only Unix socket.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use super::{Stream, other_user_error};

pub async fn connect(socket: &Path) -> io::Result<Stream> {
    same_user(UnixStream::connect(socket).await?)
}

/// Accepts connections from this user, and removes its socket when dropped.
pub struct Listener(UnixListener, PathBuf);

impl Listener {
    /// The caller holds the background service's lock, so a socket that is there was left by a crash.
    pub fn bind(socket: &Path) -> io::Result<Self> {
        let folder = socket.parent().unwrap_or(socket);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        let _ = fs::remove_file(socket);
        let listener = Self(UnixListener::bind(socket)?, socket.to_owned());
        fs::set_permissions(socket, Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    pub async fn accept(&mut self) -> io::Result<Stream> {
        same_user(self.0.accept().await?.0)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.1);
    }
}

/// Both ends check, since a socket with a long path lives under `/tmp`.
fn same_user(stream: UnixStream) -> io::Result<Stream> {
    let is_own = stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw();
    if is_own { Ok(Box::new(stream)) } else { Err(other_user_error()) }
}
