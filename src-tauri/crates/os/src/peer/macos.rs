//! macOS: only root may ask whose a TCP socket is.

use std::net::SocketAddr;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most that macOS grants, whatever the hard limit says.
const OPEN_MAX: u64 = 10240;

pub fn is_trusted(peer: SocketAddr, _: SocketAddr) -> bool {
    peer.ip().is_loopback()
}

/// Each tunnel takes two descriptors, and a process starts with room for 256.
pub fn allow_many_connections() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(maximum.map_or(OPEN_MAX, |maximum| maximum.min(OPEN_MAX)));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
