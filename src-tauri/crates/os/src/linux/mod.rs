//! The Linux interfaces that several topics share.

pub(crate) mod bus;
pub(crate) mod netlink;
pub(crate) mod network_manager;

use std::io;
use std::os::fd::AsRawFd;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// Registers `source`, which must own its descriptor, with tokio.
pub(crate) fn readable<T: AsRawFd>(source: T) -> io::Result<AsyncFd<T>> {
    // SAFETY: the descriptor stays open until `source` is dropped, and nothing here replaces it.
    Ok(unsafe { AsyncFd::register_with_interest(source, Interest::READABLE) }?)
}
