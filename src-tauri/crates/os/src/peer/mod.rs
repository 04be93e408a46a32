//! Who is at the other end of a TCP connection within this computer.
//!
//! [`owner`] looks up the socket at `source` that is connected to `destination`. An error says nothing of the owner.

#[cfg(any(target_os = "macos", test))]
mod macos_sockets;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(any(windows, test))]
mod windows_tables;

pub use self::platform::owner;

/// The kind of account that owns a socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SocketOwner {
    /// This user, root or a service.
    Trusted,
    OtherUser,
    /// No program on this computer has it: it is closed, or in another kernel.
    Unlisted,
}

#[cfg(unix)]
impl SocketOwner {
    fn of_uid(uid: u32) -> Self {
        let is_system = if cfg!(target_os = "macos") {
            uid < 500
        } else {
            // Root and the services' accounts, then systemd's dynamic users.
            matches!(uid, 0..=999 | 61184..=65519)
        };
        if is_system || uid == rustix::process::geteuid().as_raw() {
            Self::Trusted
        } else {
            Self::OtherUser
        }
    }
}

/// Each tunnel takes two descriptors, and a process starts with room for 1,024, or 256 on macOS.
pub fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        /// The most that macOS grants, whatever the hard limit says.
        const OPEN_MAX: u64 = 10240;
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = limit.maximum;
        if cfg!(target_os = "macos") {
            limit.current = Some(limit.maximum.unwrap_or(OPEN_MAX).min(OPEN_MAX));
        }
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{SocketAddr, TcpListener, TcpStream};

    use super::*;

    #[tokio::test]
    async fn a_connection_has_its_owner_only_while_it_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap();
        let mut client = TcpStream::connect(local).unwrap();
        client.write_all(b"GET").unwrap();
        let (server, peer) = listener.accept().unwrap();
        assert_eq!(owner(peer, local).await.unwrap(), SocketOwner::Trusted);
        let remote = SocketAddr::from(([192, 0, 2, 1], peer.port()));
        assert_eq!(owner(remote, local).await.unwrap(), SocketOwner::Unlisted);
        // Windows lists a closed socket's process until the other end has closed too.
        drop((client, server));
        assert_eq!(owner(peer, local).await.unwrap(), SocketOwner::Unlisted);
    }
}
