//! Stands in front of a gRPC server, and repairs each request's `:authority`. Every other frame, and
//! all that the server sends, passes as it is, so flow control stays between the two ends.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter, copy};
use tokio::time::{sleep, timeout};

use super::frame::{Block, HEADERS, Head, PREFACE};
use super::headers::{Reader, Writer};
use super::socket::{self, Listener, Stream};
use crate::grpc::diagnosis::{SOUND_AUTHORITY, is_sound_authority};

/// The server may be starting beside the bridge. A kubelet waits as long for its connection.
const SERVER_TIMEOUT: Duration = Duration::from_secs(10);
/// Also keeps the loop from spinning when accepting fails for want of descriptors.
const PAUSE: Duration = Duration::from_millis(100);

/// Dropping it removes the socket.
pub struct Bridge {
    listener: Listener,
    path: PathBuf,
    server: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum BridgeError {
    #[error("--listen and --to are the same socket; move the server to another path")]
    Loop,
    #[error(
        "something is listening on {0} already; move the server to another path, and name that with --to"
    )]
    InUse(PathBuf),
    #[error("{0} is not a socket, so it is left alone; listen on another path")]
    NotASocket(PathBuf),
    #[error("cannot listen on {path}: {source}")]
    Listen { path: PathBuf, source: io::Error },
}

impl Bridge {
    /// Replaces a socket that a dead process has left behind, and nothing else.
    pub async fn listen(path: &Path, server: &Path) -> Result<Self, BridgeError> {
        let failed = |source| BridgeError::Listen { path: path.to_owned(), source };
        if real_path(path) == real_path(server) {
            return Err(BridgeError::Loop);
        }
        if let Ok(file) = fs::symlink_metadata(path) {
            if !socket::is_socket(&file) {
                return Err(BridgeError::NotASocket(path.to_owned()));
            }
            match timeout(SERVER_TIMEOUT, socket::connect(path)).await {
                Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => {
                    fs::remove_file(path).map_err(failed)?;
                }
                Ok(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                    return Err(failed(error));
                }
                _ => return Err(BridgeError::InUse(path.to_owned())),
            }
        }
        let listener = Listener::bind(path, server).map_err(failed)?;
        Ok(Self { listener, path: path.to_owned(), server: server.to_owned() })
    }

    /// Never ends. `tell` hears of each connection that had a repair or a fault.
    pub async fn serve(&self, tell: fn(String)) {
        loop {
            match self.listener.accept().await {
                Ok(client) => {
                    let server = self.server.clone();
                    tokio::spawn(async move {
                        if let Err(error) = carry(client, &server, tell).await {
                            tell(format!("A connection to {} broke: {error}", server.display()));
                        }
                    });
                }
                Err(error) => {
                    tell(format!("A connection was refused: {error}"));
                    sleep(PAUSE).await;
                }
            }
        }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Also for a socket that does not exist yet.
fn real_path(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?));
    whole.canonicalize().ok().or_else(in_real_folder).unwrap_or(whole)
}

async fn carry(mut client: Stream, server: &Path, tell: fn(String)) -> io::Result<()> {
    let mut server = reach(server).await?;
    let ((from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let requests = async {
        match repair(from_client, &mut to_server, tell).await {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => return Err(error),
            // The server's last frames, such as its GOAWAY, are still due to the client.
            _ => drop(to_server.shutdown().await),
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = requests => outcome,
        // Clients hang up without ceremony, which is no fault.
        _ = copy(&mut from_server, &mut to_client) => Ok(()),
    }
}

async fn reach(server: &Path) -> io::Result<Stream> {
    let mut last = io::ErrorKind::TimedOut.into();
    let trying = async {
        loop {
            match socket::connect(server).await {
                Ok(stream) => return stream,
                Err(error) => last = error,
            }
            sleep(PAUSE).await;
        }
    };
    timeout(SERVER_TIMEOUT, trying).await.map_err(|_| last)
}

/// Passes a client's frames on, with a sound `:authority`.
pub async fn repair(
    from: impl AsyncRead + Unpin,
    to: impl AsyncWrite + Unpin,
    tell: fn(String),
) -> io::Result<()> {
    let (mut from, mut to) = (BufReader::new(from), BufWriter::new(to));
    for &expected in PREFACE {
        let byte = from.read_u8().await?;
        to.write_u8(byte).await?;
        if byte != expected {
            // Not HTTP/2, so there is nothing to repair.
            to.flush().await?;
            return copy(&mut from, &mut to).await.map(drop);
        }
    }
    let (mut reader, mut writer, mut has_told) = (Reader::new(), Writer::default(), false);
    loop {
        to.flush().await?;
        let Some(head) = Head::read(&mut from).await? else { return Ok(()) };
        if head.kind != HEADERS {
            to.write_all(&head.bytes()).await?;
            copy(&mut (&mut from).take(head.length as u64), &mut to).await?;
            continue;
        }
        let block = Block::read(head, &mut from).await?;
        let mut fields = reader.read(&block.fields)?;
        for (name, value) in &mut fields {
            if matches!(&name[..], b":authority" | b"host") && !is_sound_authority(value) {
                let sent = std::mem::replace(value, SOUND_AUTHORITY.into());
                if !std::mem::replace(&mut has_told, true) {
                    let sent = clearway_core::redact::mask_value(&String::from_utf8_lossy(&sent));
                    tell(format!("Repaired :authority {sent:?} on a connection."));
                }
            }
        }
        to.write_all(&Block { fields: writer.write(&fields), ..block }.frames()).await?;
    }
}
