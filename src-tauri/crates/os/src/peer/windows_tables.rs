//! Reads Windows's tables of TCP connections: a count, then rows of 32-bit words.

use std::net::{IpAddr, SocketAddr};

/// The process that has the socket, by a `MIB_TCPTABLE_OWNER_PID`.
pub(super) fn pid_in_ipv4(table: &[u32], ends: (SocketAddr, SocketAddr)) -> Option<u32> {
    find(table, ends, |&[_state, from, from_port, to, to_port, pid]| {
        (end(from.to_ne_bytes().into(), from_port), end(to.to_ne_bytes().into(), to_port), pid)
    })
}

/// The same by a `MIB_TCP6TABLE_OWNER_PID`, for an IPv6 socket that is connected to an IPv4 address.
pub(super) fn pid_in_ipv6(table: &[u32], ends: (SocketAddr, SocketAddr)) -> Option<u32> {
    let address = |words: &[u32]| {
        let bytes: [u8; 16] = std::array::from_fn(|at| words[at / 4].to_ne_bytes()[at % 4]);
        IpAddr::from(bytes).to_canonical()
    };
    // Each end is an address, a scope and a port. The state and the process follow.
    find(table, ends, |row: &[u32; 14]| {
        (end(address(&row[..4]), row[5]), end(address(&row[6..10]), row[11]), row[13])
    })
}

fn find<const WORDS: usize>(
    table: &[u32],
    ends: (SocketAddr, SocketAddr),
    read: impl Fn(&[u32; WORDS]) -> (SocketAddr, SocketAddr, u32),
) -> Option<u32> {
    let (count, rows) = table.split_first()?;
    let mut rows = rows.as_chunks().0.iter().take(*count as usize).map(read);
    // An earlier connection between the same ports may linger, with no process.
    rows.find_map(|(from, to, pid)| ((from, to) == ends && pid != 0).then_some(pid))
}

fn end(address: IpAddr, port: u32) -> SocketAddr {
    SocketAddr::new(address, u16::from_be(port as u16))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOPBACK: u32 = u32::from_ne_bytes([127, 0, 0, 1]);

    fn port(number: u16) -> u32 {
        number.to_be().into()
    }

    fn to_relay(port: u16) -> (SocketAddr, SocketAddr) {
        (([127, 0, 0, 1], port).into(), ([127, 0, 0, 1], 7429).into())
    }

    #[test]
    fn the_other_end_a_lingering_row_and_rows_past_the_count_are_passed_over() {
        let row = |from, to, pid| [5, LOOPBACK, port(from), LOOPBACK, port(to), pid];
        let rows = [row(7429, 501, 10), row(501, 7429, 0), row(501, 7429, 20), row(502, 7429, 30)];
        let table = [&[3], rows.as_flattened()].concat();
        assert_eq!([501, 502].map(|port| pid_in_ipv4(&table, to_relay(port))), [Some(20), None]);
    }

    #[test]
    fn a_dual_stack_socket_is_found_by_its_ipv4_address() {
        let end = |number| [0, 0, u32::from_ne_bytes([0, 0, 255, 255]), LOOPBACK, 0, port(number)];
        let table = [&[1][..], &end(501), &end(7429), &[5, 20]].concat();
        assert_eq!([501, 502].map(|port| pid_in_ipv6(&table, to_relay(port))), [Some(20), None]);
    }
}
