//! Gets a PAC file's text. Always directly: a proxy variable here might name the relay itself.

use std::io::Read;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clearway_core::redact::mask_text;
use clearway_core::text::decode;
use tracing::{Instrument, debug, debug_span};
use url::Url;

use super::PacError;
use crate::syntax::is_web_page;

/// Generated files with thousands of rules stay below 1 MiB.
const MAX_SIZE: usize = 8 << 20;
/// Requests wait for the first fetch on a network, and at home the host often drops packets.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

/// A PAC file's text.
#[derive(Clone)]
pub struct PacFile {
    pub text: String,
    /// The address of its server, if it came from one.
    pub server: Option<IpAddr>,
}

/// `address` is a URL or a file's path.
pub async fn fetch(address: &str) -> Result<PacFile, PacError> {
    let span = debug_span!("pac_fetch", address = mask_text(address));
    let result = fetch_text(address).instrument(span.clone()).await;
    match &result {
        Ok(PacFile { text, server }) => {
            debug!(parent: &span, size = text.len(), ?server, "fetched")
        }
        Err(error) => debug!(parent: &span, %error, "failed"),
    }
    result
}

async fn fetch_text(address: &str) -> Result<PacFile, PacError> {
    let (bytes, server) = match Url::parse(address) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => download(url).await?,
        url => {
            let path = url.ok().and_then(|url| url.to_file_path().ok());
            let bytes = read(path.unwrap_or_else(|| address.into()));
            (bytes.map_err(|error| PacError::Unreadable(error.to_string()))?, None)
        }
    };
    if bytes.len() > MAX_SIZE {
        return Err(PacError::Unreadable(format!("it is larger than {} MiB", MAX_SIZE >> 20)));
    }
    let text = decode(&bytes);
    if is_web_page(&text) { Err(PacError::WebPage) } else { Ok(PacFile { text, server }) }
}

async fn download(url: Url) -> Result<(Vec<u8>, Option<IpAddr>), PacError> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(FETCH_TIMEOUT);
    let mut response = client.build().map_err(failed)?.get(url).send().await.map_err(failed)?;
    if !response.status().is_success() {
        return Err(PacError::Unreadable(format!("its server returned {}", response.status())));
    }
    let (mut bytes, server) = (Vec::new(), response.remote_addr().map(|address| address.ip()));
    while bytes.len() <= MAX_SIZE
        && let Some(chunk) = response.chunk().await.map_err(failed)?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, server))
}

fn read(path: PathBuf) -> std::io::Result<Vec<u8>> {
    if !std::fs::metadata(&path)?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(&path)?.take(MAX_SIZE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn failed(error: reqwest::Error) -> PacError {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    PacError::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
}
