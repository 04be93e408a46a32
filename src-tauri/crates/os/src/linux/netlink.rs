//! Netlink requests. Unlike `/sys`, netlink always describes the caller's own network namespace.

use std::io;
use std::time::Duration;

use netlink_packet_core::{
    Emitable, ErrorBuffer, NLA_HEADER_SIZE, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR,
    NetlinkBuffer, NetlinkHeader, NlasIterator,
};
use netlink_sys::Socket;
use rustix::net::sockopt::{Timeout, set_socket_timeout};

/// The kernel puts at most 32 KiB of a dump in one datagram.
const MAX_DATAGRAM: usize = 32 * 1024;
/// The kernel answers at once; this only keeps the wait finite.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Returns the payload of each reply: one, or with [`NLM_F_DUMP`] one for every object. They are
/// left unparsed so that one object which the library cannot parse does not hide the rest.
pub(crate) fn request(
    protocol: isize,
    message_type: u16,
    flags: u16,
    payload: &[u8],
) -> io::Result<Vec<Vec<u8>>> {
    let socket = Socket::new(protocol)?;
    set_socket_timeout(&socket, Timeout::Recv, Some(TIMEOUT))?;
    let mut header = NetlinkHeader::default();
    header.length = (header.buffer_len() + payload.len()) as u32;
    header.message_type = message_type;
    header.flags = NLM_F_REQUEST | flags;
    socket.send(&[&encode(&header), payload].concat(), 0)?;

    let (mut replies, mut datagram) = (Vec::new(), Vec::with_capacity(MAX_DATAGRAM));
    while flags == NLM_F_DUMP || replies.is_empty() {
        datagram.clear();
        match socket.recv(&mut datagram, 0) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            received => received?,
        };
        let mut rest = &datagram[..];
        while let Ok(reply) = NetlinkBuffer::new_checked(rest) {
            match reply.message_type() {
                NLMSG_DONE => return Ok(replies),
                NLMSG_ERROR => {
                    let code =
                        ErrorBuffer::new_checked(reply.payload()).map_err(io::Error::other)?.code();
                    return Err(io::Error::from_raw_os_error(code.map_or(0, |code| -code.get())));
                }
                _ => replies.push(reply.payload().to_vec()),
            }
            rest = rest.get(reply.length().next_multiple_of(4) as usize..).unwrap_or_default();
        }
    }
    Ok(replies)
}

pub(crate) fn encode(message: &impl Emitable) -> Vec<u8> {
    let mut bytes = vec![0; message.buffer_len()];
    message.emit(&mut bytes);
    bytes
}

/// The value of one attribute in a list of them.
pub(crate) fn attribute(list: &[u8], kind: u16) -> Option<&[u8]> {
    let found = NlasIterator::new(list).flatten().find(|attribute| attribute.kind() == kind)?;
    let end = usize::from(found.length());
    found.into_inner().get(NLA_HEADER_SIZE..end)
}

/// Names and SSIDs are bytes to the kernel, so they need not be UTF-8.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}
