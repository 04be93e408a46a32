//! Reads what macOS says of sockets: libproc's `socket_fdinfo`, and the output of `nettop`.

use std::net::{IpAddr, SocketAddr};

/// Room for a `socket_fdinfo`, which has 792 bytes.
pub(super) const SOCKET_INFO_SIZE: usize = 1024;
/// The offsets of its `soi_kind`, `insi_fport`, `insi_lport`, `insi_vflag`, `insi_faddr` and `insi_laddr`.
const KIND_AT: usize = 256;
const REMOTE_PORT_AT: usize = 264;
const LOCAL_PORT_AT: usize = 268;
const IP_VERSION_AT: usize = 288;
const REMOTE_ADDRESS_AT: usize = 296;
const LOCAL_ADDRESS_AT: usize = 312;
const SOCKINFO_TCP: i32 = 2;
const INI_IPV4: u8 = 1;

/// One sample of every TCP socket, as CSV with addresses in numbers.
#[cfg(target_os = "macos")]
pub(super) const NETTOP: [&str; 9] =
    ["/usr/bin/nettop", "-n", "-x", "-L", "1", "-m", "tcp", "-J", "interface,state"];

/// The local and the remote end, if this `socket_fdinfo` is a TCP socket's.
pub(super) fn tcp_ends(info: &[u8]) -> Option<(SocketAddr, SocketAddr)> {
    let int = |at: usize| Some(i32::from_ne_bytes(*info.get(at..)?.first_chunk()?));
    if int(KIND_AT)? != SOCKINFO_TCP {
        return None;
    }
    // An IPv6 socket that is connected to an IPv4 address, as Java's are, has this flag too.
    let is_ipv4 = info.get(IP_VERSION_AT)? & INI_IPV4 != 0;
    let end = |address_at: usize, port_at: usize| {
        let bytes: [u8; 16] = *info.get(address_at..)?.first_chunk()?;
        let address = if is_ipv4 { IpAddr::from(*bytes.last_chunk::<4>()?) } else { bytes.into() };
        Some(SocketAddr::new(address, u16::from_be(int(port_at)? as u16)))
    };
    Some((end(LOCAL_ADDRESS_AT, LOCAL_PORT_AT)?, end(REMOTE_ADDRESS_AT, REMOTE_PORT_AT)?))
}

/// The process that has the socket. Each process is a line `NAME.PID,,,`, followed by a line for each socket.
pub(super) fn pid_in_nettop(
    printed: &str,
    source: SocketAddr,
    destination: SocketAddr,
) -> Option<i32> {
    let (wanted, mut pid) = (format!("tcp4 {source}<->{destination},"), None);
    for line in printed.lines() {
        // A process chooses its own name, so only the end of its line can be believed.
        let number = line.trim_end_matches(',').rsplit_once('.').map(|(_, number)| number.parse());
        if let Some(Ok(number)) = number {
            pid = Some(number);
        } else if line.starts_with(&wanted) {
            return pid;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Laid out by a C compiler from xnu's `sys/proc_info.h`: 127.0.0.1:50123 to 172.28.0.1:7429.
    fn socket_info(kind: u8) -> Vec<u8> {
        let mut info = vec![0; SOCKET_INFO_SIZE];
        let fields: [(usize, &[u8]); 6] = [
            (256, &[kind]),
            (264, &[0x1d, 0x05]),
            (268, &[0xc3, 0xcb]),
            (288, &[1]),
            (308, &[172, 28, 0, 1]),
            (324, &[127, 0, 0, 1]),
        ];
        for (at, bytes) in fields {
            info[at..at + bytes.len()].copy_from_slice(bytes);
        }
        info
    }

    #[test]
    fn only_a_whole_tcp_record_has_ends() {
        let ends = ("127.0.0.1:50123".parse().unwrap(), "172.28.0.1:7429".parse().unwrap());
        assert_eq!(tcp_ends(&socket_info(2)), Some(ends));
        assert_eq!(tcp_ends(&socket_info(1)), None);
        assert!((0..328).all(|length| tcp_ends(&socket_info(2)[..length]).is_none()));
    }

    #[test]
    fn a_socket_belongs_to_the_process_above_it_whatever_that_is_called() {
        let printed = ",interface,state,\n\
            clearway.700,,,\n\
            tcp4 127.0.0.1:7429<->*:*,lo0,Listen,\n\
            tcp4 127.0.0.1:7429<->127.0.0.1:50001,lo0,Established,\n\
            com.apple.geod.88,,,\n\
            tcp6 ::1.50009<->::1.631,lo0,Established,\n\
            tcp4 127.0.0.1:50001<->127.0.0.1:7429,lo0,Established,\n\
            tcp4 a.1,b.901,,,\n\
            tcp4 127.0.0.1:50002<->127.0.0.1:7429,lo0,Established,\n";
        let at = |port| SocketAddr::from(([127, 0, 0, 1], port));
        let pids = [50001, 50002, 5000].map(|port| pid_in_nettop(printed, at(port), at(7429)));
        assert_eq!(pids, [Some(88), Some(901), None]);
        assert_eq!(pid_in_nettop(printed, at(50001), at(742)), None);
    }
}
