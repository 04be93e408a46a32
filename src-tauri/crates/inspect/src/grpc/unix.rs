//! Unix sockets, where tokio has them.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;

use tokio::net::UnixListener;
pub(super) use tokio::net::UnixStream as Stream;

pub(super) struct Listener(UnixListener);

pub(super) async fn connect(path: &Path) -> io::Result<Stream> {
    Stream::connect(path).await
}

pub(super) fn is_socket(file: &Metadata) -> bool {
    file.file_type().is_socket()
}

impl Listener {
    /// It has the mode of the socket that it stands in for, or is the owner's alone.
    pub(super) fn bind(path: &Path, like: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind(path)?;
        let mode =
            fs::metadata(like).map_or(Permissions::from_mode(0o600), |file| file.permissions());
        fs::set_permissions(path, mode)?;
        Ok(Self(listener))
    }

    pub(super) async fn accept(&self) -> io::Result<Stream> {
        Ok(self.0.accept().await?.0)
    }
}
