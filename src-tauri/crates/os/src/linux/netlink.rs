//! Netlink's framing. Unlike `/sys`, netlink always describes the caller's own network namespace.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

const HEADER: usize = 16;
/// The kernel puts at most 32 KiB of a dump in one datagram.
const DATAGRAM: usize = 32 * 1024;
/// The kernel answers at once; this only keeps the wait finite.
const TIMEOUT: Duration = Duration::from_secs(1);

/// `None` is the routing protocol.
pub(crate) fn socket(protocol: Option<Protocol>, flags: SocketFlags) -> io::Result<OwnedFd> {
    let flags = flags | SocketFlags::CLOEXEC;
    Ok(rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, flags, protocol)?)
}

/// Asks for every object of one kind, and gives each one's message without the header.
pub(crate) fn dump(protocol: Option<Protocol>, kind: u16, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    exchange(protocol, kind, libc::NLM_F_DUMP, body)
}

/// Asks for one object.
pub(crate) fn ask(protocol: Option<Protocol>, kind: u16, body: &[u8]) -> io::Result<Vec<u8>> {
    Ok(exchange(protocol, kind, 0, body)?.pop().unwrap_or_default())
}

fn exchange(
    protocol: Option<Protocol>,
    kind: u16,
    scope: i32,
    body: &[u8],
) -> io::Result<Vec<Vec<u8>>> {
    let socket = socket(protocol, SocketFlags::empty())?;
    set_socket_timeout(&socket, Timeout::Recv, Some(TIMEOUT))?;
    let length = ((HEADER + body.len()) as u32).to_ne_bytes();
    let flags = ((libc::NLM_F_REQUEST | scope) as u16).to_ne_bytes();
    let request = [&length[..], &kind.to_ne_bytes(), &flags, &[0; 8], body].concat();
    rustix::net::send(&socket, &request, SendFlags::empty())?;

    let mut messages = Vec::new();
    let mut buffer = vec![0; DATAGRAM];
    loop {
        let receive = || rustix::net::recv(&socket, &mut buffer[..], RecvFlags::empty());
        let (received, _) = rustix::io::retry_on_intr(receive)?;
        for message in
            records(&buffer[..received], HEADER, |bytes| Some(u32_at(bytes, 0)? as usize))
        {
            match u16_at(message, 4).map(i32::from) {
                Some(libc::NLMSG_DONE) => return Ok(messages),
                Some(libc::NLMSG_ERROR) => {
                    let code = u32_at(message, HEADER).unwrap_or_default().cast_signed();
                    return Err(io::Error::from_raw_os_error(-code));
                }
                _ => messages.push(message[HEADER..].to_vec()),
            }
        }
        if scope != libc::NLM_F_DUMP {
            return Ok(messages);
        }
    }
}

/// The value of one attribute in the list that starts at `offset`.
pub(crate) fn attribute(message: &[u8], offset: usize, kind: u16) -> Option<&[u8]> {
    let is_wanted =
        |record: &&[u8]| u16_at(record, 2).is_some_and(|k| k & libc::NLA_TYPE_MASK as u16 == kind);
    short_records(message.get(offset..)?).find(is_wanted).map(|record| &record[4..])
}

/// Splits records that start with a 16-bit length, as attributes and next hops do.
pub(crate) fn short_records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    records(bytes, 4, |bytes| u16_at(bytes, 0).map(usize::from))
}

fn records(
    mut bytes: &[u8],
    shortest: usize,
    length: fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let record = bytes.get(..length(bytes).filter(|&length| length >= shortest)?)?;
        bytes = bytes.get(record.len().next_multiple_of(4)..).unwrap_or_default();
        Some(record)
    })
}

pub(crate) fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub(crate) fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}
