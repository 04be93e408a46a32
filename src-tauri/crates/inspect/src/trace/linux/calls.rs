//! Makes events of system calls. A socket is known by its inode, which survives `dup` and `fork`.

use std::collections::HashMap;
use std::fs;
use std::net::{IpAddr, SocketAddr};

use super::ptrace::{Syscall, Task};
use crate::trace::wire::{self, Opening};
use crate::trace::{TraceEvent, TracedKind};

const DNS_PORT: u16 = 53;
/// Holds a TLS hello, even with post-quantum keys, and any DNS answer over UDP.
const MAX_BYTES: usize = 8192;
/// A resolver sends its A and AAAA questions together, and a client its head in a few pieces.
const MAX_PARTS: u64 = 8;
const WORD: usize = size_of::<usize>();
const RESOLVER_SERVICES: [&[u8]; 2] = [b"io.systemd.Resolve", b"nscd/socket"];

/// The sockets whose next bytes are of interest.
#[derive(Default)]
pub(super) struct Sockets(HashMap<u64, SocketState>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum SocketState {
    Fresh,
    Socks,
    /// Resolvers connect UDP sockets only to sort addresses, so one counts once something is sent.
    Silent(SocketAddr),
    Sending(SocketAddr),
    Dns {
        over_tcp: bool,
    },
    ResolverService,
}

struct Packet {
    to: Option<SocketAddr>,
    bytes: Vec<u8>,
}

impl Sockets {
    pub(super) fn entering(&mut self, task: Task, call: Syscall) -> Vec<TraceEvent> {
        let [descriptor, pointer, length, ..] = call.arguments;
        match call.number as libc::c_long {
            libc::SYS_connect => {
                let length = (length as usize).min(size_of::<libc::sockaddr_storage>());
                Vec::from_iter(self.connect(task, descriptor, &task.read(pointer, length)))
            }
            libc::SYS_write | libc::SYS_writev if self.0.is_empty() => Vec::new(),
            number @ (libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_sendto
            | libc::SYS_sendmsg
            | libc::SYS_sendmmsg) => {
                let may_name_a_peer = !matches!(number, libc::SYS_write | libc::SYS_writev);
                let socket = inode(task, descriptor)
                    .filter(|socket| may_name_a_peer || self.0.contains_key(socket));
                let Some(socket) = socket else { return Vec::new() };
                let mut events = Vec::new();
                for Packet { to, bytes } in messages(task, call) {
                    let is_new =
                        |&to: &SocketAddr| self.0.get(&socket) != Some(&SocketState::Sending(to));
                    let peer = to.filter(is_new);
                    events.extend(peer.and_then(|to| self.set_peer(task, descriptor, socket, to)));
                    events.extend(self.send(task, socket, &bytes));
                }
                events
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn leaving(&mut self, task: Task, call: Syscall, result: i64) -> Option<TraceEvent> {
        let number = call.number as libc::c_long;
        let reads = matches!(number, libc::SYS_read | libc::SYS_recvfrom | libc::SYS_recvmsg);
        let is_wanted = reads && !self.0.is_empty();
        let count = usize::try_from(result).ok().filter(|&count| is_wanted && count > 0)?;
        let state = self.0.get(&inode(task, call.arguments[0])?)?;
        let SocketState::Dns { over_tcp } = *state else { return None };
        let mut bytes = messages(task, call).pop()?.bytes;
        bytes.truncate(count);
        dns(&bytes, over_tcp).map(|(name, addresses)| TraceEvent::Resolved { name, addresses })
    }

    fn connect(&mut self, task: Task, descriptor: u64, address: &[u8]) -> Option<TraceEvent> {
        let socket = inode(task, descriptor)?;
        let is_in_address = |name: &[u8]| address.windows(name.len()).any(|part| part == name);
        if RESOLVER_SERVICES.into_iter().any(is_in_address) {
            self.0.insert(socket, SocketState::ResolverService);
        }
        self.set_peer(task, descriptor, socket, socket_address(address)?)
    }

    fn set_peer(
        &mut self,
        task: Task,
        descriptor: u64,
        socket: u64,
        to: SocketAddr,
    ) -> Option<TraceEvent> {
        let mut protocol = [0; 32];
        let path = path(task, descriptor);
        let length = rustix::fs::getxattr(path, "system.sockprotoname", &mut protocol[..]).ok()?;
        let over_tcp = protocol[..length].windows(3).any(|part| part == b"TCP");
        let usage = match to.port() {
            DNS_PORT => SocketState::Dns { over_tcp },
            _ if over_tcp => SocketState::Fresh,
            _ if protocol.starts_with(b"UDP") => SocketState::Silent(to),
            _ => return None,
        };
        // A program may call connect again to learn how the first call went.
        let is_new = self.0.insert(socket, usage) != Some(usage);
        let dialed =
            || TraceEvent::Dialed { socket, program: program(task), to, kind: TracedKind::Tcp };
        (usage == SocketState::Fresh && is_new).then(dialed)
    }

    fn send(&mut self, task: Task, socket: u64, bytes: &[u8]) -> Option<TraceEvent> {
        let queried = |name| TraceEvent::Queried { program: program(task), name };
        match *self.0.get(&socket).filter(|_| !bytes.is_empty())? {
            SocketState::Dns { over_tcp } => dns(bytes, over_tcp).map(|(name, _)| queried(name)),
            SocketState::ResolverService => wire::delegated_lookup(bytes).map(queried),
            SocketState::Sending(_) => None,
            SocketState::Silent(to) => {
                self.0.insert(socket, SocketState::Sending(to));
                Some(TraceEvent::Dialed {
                    socket,
                    program: program(task),
                    to,
                    kind: TracedKind::Udp,
                })
            }
            SocketState::Socks => {
                let opening = Opening::Through(wire::socks_request(bytes)?);
                self.0.remove(&socket);
                Some(TraceEvent::Opened { socket, opening })
            }
            SocketState::Fresh => {
                let opening = wire::opening(bytes);
                match opening {
                    Opening::SocksGreeting => self.0.insert(socket, SocketState::Socks),
                    _ => self.0.remove(&socket),
                };
                Some(TraceEvent::Opened { socket, opening })
            }
        }
    }
}

/// Over TCP a message follows its length, which may be written or read by itself.
fn dns(bytes: &[u8], over_tcp: bool) -> Option<(String, Vec<IpAddr>)> {
    let framed = bytes.split_first_chunk().filter(|(length, rest)| {
        over_tcp && usize::from(u16::from_be_bytes(**length)) == rest.len()
    });
    wire::dns(framed.map_or(bytes, |(_, message)| message))
}

/// The buffers of a call that sends or receives.
fn messages(task: Task, call: Syscall) -> Vec<Packet> {
    let [_, pointer, count, _, address, address_length] = call.arguments;
    let peer =
        |at: u64, length: u64| socket_address(&task.read(at, (length as u32 as usize).min(128)));
    let flat = |to| vec![Packet { to, bytes: task.read(pointer, (count as usize).min(MAX_BYTES)) }];
    // `msghdr` starts with the peer's address and its length, then the vector and its length.
    let with_header = |at: u64| match words(task, at, 4)[..] {
        [name, length, vector, parts] => {
            Some(Packet { to: peer(name, length), bytes: gathered(task, vector, parts) })
        }
        _ => None,
    };
    match call.number as libc::c_long {
        libc::SYS_sendto => flat(peer(address, address_length)),
        libc::SYS_writev => vec![Packet { to: None, bytes: gathered(task, pointer, count) }],
        libc::SYS_sendmsg | libc::SYS_recvmsg => with_header(pointer).into_iter().collect(),
        libc::SYS_sendmmsg => {
            let headers =
                (0..count.min(MAX_PARTS)).map(|index| index * size_of::<libc::mmsghdr>() as u64);
            headers.filter_map(|offset| with_header(pointer.wrapping_add(offset))).collect()
        }
        _ => flat(None),
    }
}

fn gathered(task: Task, vector: u64, parts: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    for [at, length] in words(task, vector, 2 * parts.min(MAX_PARTS) as usize).as_chunks().0 {
        bytes.extend(task.read(*at, (*length as usize).min(MAX_BYTES - bytes.len())));
    }
    bytes
}

fn words(task: Task, at: u64, count: usize) -> Vec<u64> {
    let bytes = task.read(at, count * WORD);
    bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word) as u64).collect()
}

fn socket_address(bytes: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let ip = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}

fn path(task: Task, descriptor: u64) -> String {
    format!("/proc/{}/fd/{}", task.0, descriptor as i32)
}

/// `None` for anything but a socket.
fn inode(task: Task, descriptor: u64) -> Option<u64> {
    let link = fs::read_link(path(task, descriptor)).ok()?;
    link.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

/// The process's name, since its threads may have names of their own.
fn program(task: Task) -> String {
    let status = fs::read_to_string(format!("/proc/{}/status", task.0)).unwrap_or_default();
    let process = status.lines().find_map(|line| line.strip_prefix("Tgid:")).unwrap_or_default();
    let name = fs::read_to_string(format!("/proc/{}/comm", process.trim()));
    name.unwrap_or_default().trim().to_owned()
}
