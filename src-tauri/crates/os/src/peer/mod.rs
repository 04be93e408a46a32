//! Who is at the other end of a TCP connection within this computer.

#[cfg(any(target_os = "macos", test))]
mod macos_sockets;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(any(windows, test))]
mod windows_tables;

use std::io;
use std::net::SocketAddr;

pub use self::platform::raise_open_file_limit;

/// Whose a socket is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SocketOwner {
    /// This user, root or a service.
    Trusted,
    OtherUser,
    /// No program on this computer has it: it is closed, or in another kernel.
    Unlisted,
}

/// The owner of the socket at `source` that is connected to `destination`. An error says nothing of the owner.
pub async fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<SocketOwner> {
    platform::owner(source, destination).await
}

#[cfg(unix)]
impl SocketOwner {
    fn of_uid(uid: u32) -> Self {
        let is_system = platform::SYSTEM_ACCOUNTS.iter().any(|ids| ids.contains(&uid));
        if is_system || uid == rustix::process::geteuid().as_raw() {
            Self::Trusted
        } else {
            Self::OtherUser
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};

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
