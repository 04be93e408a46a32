//! A proxy in front of a gRPC server that repairs each request's `:authority`. Everything else
//! passes unchanged, so flow control stays between the client and the server.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter, copy};
use tokio::time::{sleep, timeout};

use super::frame::{FrameHeader, HEADERS, HeaderBlock, PREFACE};
use super::headers::{HpackReader, HpackWriter};
use super::socket::{self, Listener, Stream};
use crate::grpc::diagnosis::{VALID_AUTHORITY, is_valid_authority};

/// The server may be starting beside the bridge. A kubelet waits as long for its connection.
const SERVER_TIMEOUT: Duration = Duration::from_secs(10);
/// Also keeps the loop from spinning when accepting fails for want of descriptors.
const RETRY_DELAY: Duration = Duration::from_millis(100);

/// A listening bridge. Dropping it removes the socket.
pub struct Bridge {
    listener: Listener,
    path: PathBuf,
    server: PathBuf,
}

/// Why the bridge could not start.
#[derive(Debug, thiserror::Error)]
pub enum BridgeError {
    #[error("--listen and --to are the same socket. Move the server to another path.")]
    Loop,
    #[error(
        "Another program is listening on {0}. Move the server to another path, and pass that path with --to."
    )]
    InUse(PathBuf),
    #[error("{0} exists and is not a socket. Listen on another path.")]
    NotASocket(PathBuf),
    #[error("Cannot listen on {path}: {source}")]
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

    /// Runs forever. `log` gets a message for each connection that was repaired or failed.
    pub async fn serve(&self, log: fn(String)) {
        loop {
            match self.listener.accept().await {
                Ok(client) => {
                    let server = self.server.clone();
                    tokio::spawn(async move {
                        if let Err(error) = forward(client, &server, log).await {
                            log(format!("A connection to {} failed: {error}", server.display()));
                        }
                    });
                }
                Err(error) => {
                    log(format!("A connection could not be accepted: {error}"));
                    sleep(RETRY_DELAY).await;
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

async fn forward(mut client: Stream, server: &Path, log: fn(String)) -> io::Result<()> {
    let mut server = connect_with_retry(server).await?;
    let ((from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let requests = async {
        match repair(from_client, &mut to_server, log).await {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => return Err(error),
            // The server's last frames, such as its GOAWAY, are still due to the client.
            _ => drop(to_server.shutdown().await),
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = requests => outcome,
        // Clients often disconnect abruptly, which is not an error.
        _ = copy(&mut from_server, &mut to_client) => Ok(()),
    }
}

async fn connect_with_retry(server: &Path) -> io::Result<Stream> {
    let mut last = io::ErrorKind::TimedOut.into();
    let trying = async {
        loop {
            match socket::connect(server).await {
                Ok(stream) => return stream,
                Err(error) => last = error,
            }
            sleep(RETRY_DELAY).await;
        }
    };
    timeout(SERVER_TIMEOUT, trying).await.map_err(|_| last)
}

/// Forwards a client's frames, replacing an invalid `:authority`.
pub async fn repair(
    from: impl AsyncRead + Unpin,
    to: impl AsyncWrite + Unpin,
    log: fn(String),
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
    let (mut reader, mut writer, mut has_logged) =
        (HpackReader::new(), HpackWriter::default(), false);
    loop {
        to.flush().await?;
        let Some(head) = FrameHeader::read(&mut from).await? else { return Ok(()) };
        if head.kind != HEADERS {
            to.write_all(&head.bytes()).await?;
            copy(&mut (&mut from).take(head.length as u64), &mut to).await?;
            continue;
        }
        let block = HeaderBlock::read(head, &mut from).await?;
        let mut fields = reader.read(&block.fields)?;
        for (name, value) in &mut fields {
            if matches!(&name[..], b":authority" | b"host") && !is_valid_authority(value) {
                let sent = std::mem::replace(value, VALID_AUTHORITY.into());
                if !std::mem::replace(&mut has_logged, true) {
                    let sent = clearway_core::redact::mask_value(&String::from_utf8_lossy(&sent));
                    log(format!("Repaired :authority {sent:?} on a connection."));
                }
            }
        }
        to.write_all(&HeaderBlock { fields: writer.write(&fields), ..block }.frames()).await?;
    }
}
