//! Linux: the kernel's table of sockets, by `sock_diag`.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;

use rustix::net::netlink::SOCK_DIAG;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::SocketOwner;
use crate::linux::netlink;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
/// Where `inet_diag_msg` has the owner and the inode.
const UID_AT: usize = 64;
const INODE_AT: usize = 68;
/// Root and the services' accounts, then those that systemd makes up for services.
pub(super) const SYSTEM_ACCOUNTS: [RangeInclusive<u32>; 2] = [0..=999, 61184..=65519];

pub(super) async fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<SocketOwner> {
    // A kernel may lack `sock_diag`. Reading the whole table is slower, but always works.
    let uid = uid_by_netlink(source, destination).or_else(|_| uid_in_proc(source, destination))?;
    Ok(uid.map_or(SocketOwner::Unlisted, SocketOwner::of_uid))
}

/// Each tunnel takes two descriptors, and a process starts with room for 1,024.
pub fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// A socket that its program has closed has no inode, and reads as root's.
fn uid_by_netlink(source: SocketAddr, destination: SocketAddr) -> io::Result<Option<u32>> {
    let family = if source.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    let request = [
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0][..],
        &u32::MAX.to_ne_bytes(),
        &source.port().to_be_bytes(),
        &destination.port().to_be_bytes(),
        &padded(source.ip()),
        &padded(destination.ip()),
        // Any interface, and no cookie.
        &[0; 4],
        &[0xff; 8],
    ];
    let socket = netlink::ask(Some(SOCK_DIAG), SOCK_DIAG_BY_FAMILY, &request.concat())?;
    let is_open = netlink::u32_at(&socket, INODE_AT).is_some_and(|inode| inode != 0);
    // With no such connection, the kernel describes whoever listens on that port.
    let is_connected = socket.get(6..8) == Some(&destination.port().to_be_bytes());
    Ok(netlink::u32_at(&socket, UID_AT).filter(|_| is_open && is_connected))
}

fn uid_in_proc(source: SocketAddr, destination: SocketAddr) -> io::Result<Option<u32>> {
    let [source, destination] = [source, destination].map(|end| {
        let word = u32::from_ne_bytes(*padded(end.ip()).first_chunk().unwrap_or(&[0; 4]));
        format!("{word:08X}:{:04X}", end.port())
    });
    let ipv4 = std::fs::read_to_string("/proc/net/tcp")?;
    let ipv6 = match std::fs::read_to_string("/proc/net/tcp6") {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        table => table?,
    };
    Ok(ipv4.lines().chain(ipv6.lines()).find_map(|row| {
        let [_, from, to, _, _, _, _, uid, _, inode, ..] =
            row.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        (from.ends_with(&source) && to.ends_with(&destination) && inode != "0")
            .then(|| uid.parse().ok())?
    }))
}

fn padded(address: IpAddr) -> [u8; 16] {
    match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn netlink_and_proc_agree() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap();
        let client = TcpStream::connect(local).unwrap();
        let (_server, peer) = listener.accept().unwrap();
        let uids = || [uid_by_netlink(peer, local).unwrap(), uid_in_proc(peer, local).unwrap()];
        assert_eq!(uids(), [Some(rustix::process::geteuid().as_raw()); 2]);
        drop(client);
        assert_eq!(uids(), [None; 2]);
    }
}
