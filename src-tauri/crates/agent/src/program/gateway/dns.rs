//! Answers containers' DNS queries. The relay decides about addresses, and other questions are passed on.

use std::cell::RefCell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use clearway_agent::protocol::{Answer, Query, Request, is_host_name, receive};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::names::PLACEHOLDERS;
use super::rules::OWN_MARK;
use super::session::Shared;

/// The answer changes with the network, and a placeholder is useless once the gateway has ended.
const TTL: u32 = 1;
/// As many as fit in 512 bytes beside the longest name.
const MAX_ADDRESSES: usize = 12;
const MAX_PACKET: usize = 4096;
const MAX_FORWARDED: usize = 64;
/// Less than the 5 s after which resolvers ask again.
const TIMEOUT: Duration = Duration::from_secs(4);
/// No proxy can look up a name under these.
const PRIVATE_DOMAINS: [&str; 10] = [
    "arpa",
    "home",
    "internal",
    "invalid",
    "lan",
    "local",
    "localdomain",
    "localhost",
    "mshome.net",
    "svc",
];
/// Only the guest's own resolver knows `host.docker.internal` and its like.
const RUNTIME_DOMAINS: [&str; 7] =
    ["containers", "docker", "k3d", "lima", "minikube", "orb", "rancher-desktop"];
const RESOLV_CONF: &str = "/etc/resolv.conf";
/// The servers behind systemd-resolved.
const RESOLVED_CONF: &str = "/run/systemd/resolve/resolv.conf";

pub(super) struct Resolver {
    is_guest: bool,
    search_domains: RefCell<Vec<String>>,
    forwarded: Semaphore,
}

/// What to do with a question.
#[derive(Debug, PartialEq, Eq)]
enum Handling {
    AskRelay(Query),
    Forward,
}

impl Resolver {
    pub(super) fn new(is_guest: bool) -> Self {
        let (search_domains, forwarded) = (RefCell::default(), Semaphore::new(MAX_FORWARDED));
        Self { is_guest, search_domains, forwarded }
    }

    pub(super) fn set_search_domains(&self, domains: &[String]) {
        domains.clone_into(&mut self.search_domains.borrow_mut());
    }

    /// Asks this machine's own DNS server.
    async fn forward(&self, query: &[u8]) -> io::Result<Vec<u8>> {
        let _permit = self.forwarded.try_acquire().map_err(io::Error::other)?;
        // In a guest, the stub resolver's own queries are redirected, and would come back here.
        let files = [RESOLVED_CONF, RESOLV_CONF].into_iter().skip(usize::from(!self.is_guest));
        let mut servers = files.flat_map(|file| values_in(file, "nameserver"));
        let server = servers.find_map(|server| server.parse::<Ipv4Addr>().ok());
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
        socket2::SockRef::from(&socket).set_mark(OWN_MARK)?;
        socket.connect((server.ok_or(io::ErrorKind::NotFound)?, 53)).await?;
        socket.send(query).await?;
        let mut reply = Vec::with_capacity(MAX_PACKET);
        socket.recv_buf(&mut reply).await?;
        Ok(reply)
    }
}

pub(super) fn own_search_domains() -> Vec<String> {
    let domains = [values_in(RESOLV_CONF, "search"), values_in(RESOLV_CONF, "domain")].concat();
    domains.iter().map(|domain| normalized(domain)).filter(|domain| !domain.is_empty()).collect()
}

pub(super) async fn answer_all(socket: UdpSocket, shared: Rc<Shared>) {
    let (socket, mut buffer) = (Rc::new(socket), [0; MAX_PACKET]);
    loop {
        if let Ok((length, client)) = socket.recv_from(&mut buffer).await {
            spawn_local(answer(socket.clone(), buffer[..length].to_vec(), client, shared.clone()));
        }
    }
}

async fn answer(socket: Rc<UdpSocket>, query: Vec<u8>, client: SocketAddr, shared: Rc<Shared>) {
    let packet = Packet::parse(&query).ok().filter(|packet| packet.questions.len() == 1);
    let question = packet.as_ref().map(|packet| &packet.questions[0]);
    let handling = question.map_or(Handling::Forward, |question| {
        let domains = shared.resolver.search_domains.borrow();
        handling(&question.qname.to_string(), question.qtype, &domains)
    });
    let replying = async {
        match (handling, &packet) {
            (Handling::AskRelay(asked), Some(packet)) => {
                let (code, addresses) = resolve(asked, &shared).await.ok()?;
                reply(packet, code, &addresses)
            }
            _ => shared.resolver.forward(&query).await.ok(),
        }
    };
    let failure = || reply(packet.as_ref()?, RCODE::ServerFailure, &[]);
    if let Some(reply) = timeout(TIMEOUT, replying).await.ok().flatten().or_else(failure) {
        let _ = socket.send_to(&reply, client).await;
    }
}

fn handling(name: &str, kind: QTYPE, search_domains: &[String]) -> Handling {
    let name = normalized(name);
    let is_under = |domain: &str| name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
    let is_runtimes = name.starts_with("lima-") && is_under("internal")
        || RUNTIME_DOMAINS.iter().any(|runtime| is_under(&format!("{runtime}.internal")));
    let is_for_address = matches!(kind, QTYPE::TYPE(TYPE::A | TYPE::AAAA | TYPE::HTTPS));
    if !is_for_address || is_runtimes || !is_host_name(&name) {
        return Handling::Forward;
    }
    // A resolver tries a name under each search domain, and needs all the wrong ones to fail.
    let mut domains = PRIVATE_DOMAINS.into_iter().chain(search_domains.iter().map(String::as_str));
    let is_internal = !name.contains('.') || domains.any(is_under);
    Handling::AskRelay(Query { name, is_internal })
}

async fn resolve(query: Query, shared: &Shared) -> io::Result<(RCODE, Vec<Ipv4Addr>)> {
    let name = query.name.clone();
    let (mut stream, _permit) = shared.link.open(&Request::Resolve(query)).await?;
    let answer = receive(&mut stream).await?;
    let mut names = shared.names.borrow_mut();
    Ok(match answer {
        // Some VPN clients answer with placeholders of their own.
        Answer::Addresses(real) if !real.iter().any(|one| PLACEHOLDERS.contains(one)) => {
            names.record_real(&name, &real);
            (RCODE::NoError, real)
        }
        Answer::Addresses(_) | Answer::ByName => {
            (RCODE::NoError, vec![names.placeholder_for(&name)])
        }
        Answer::NotFound => (RCODE::NameError, Vec::new()),
        Answer::TimedOut => (RCODE::ServerFailure, Vec::new()),
    })
}

/// Only IPv4 is redirected, so any other question about the name gets an empty answer.
fn reply(query: &Packet<'_>, code: RCODE, addresses: &[Ipv4Addr]) -> Option<Vec<u8>> {
    let (mut reply, question) = (Packet::new_reply(query.id()), query.questions.first()?);
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    *reply.rcode_mut() = code;
    reply.questions.push(question.clone());
    if question.qtype == QTYPE::TYPE(TYPE::A) {
        let record = |&address: &Ipv4Addr| {
            ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL, RData::A(address.into()))
        };
        reply.answers.extend(addresses.iter().take(MAX_ADDRESSES).map(record));
    }
    reply.build_bytes_vec_compressed().ok()
}

fn normalized(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

/// The words after each `key` in a resolv.conf.
fn values_in(file: &str, key: &str) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let lines = text.lines().map(str::split_whitespace);
    let values = lines.filter_map(|mut words| (words.next() == Some(key)).then_some(words));
    values.flatten().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_search_list_has_made_up_must_really_exist() {
        let is_internal = |name| match handling(name, TYPE::A.into(), &["corp.test".to_owned()]) {
            Handling::AskRelay(query) => Some(query.is_internal),
            Handling::Forward => None,
        };
        for name in ["web", "Example.com.CORP.test.", "db.default.svc.cluster.local"] {
            assert_eq!(is_internal(name), Some(true), "{name}");
        }
        for name in ["example.com", "corp.test", "notcorp.test"] {
            assert_eq!(is_internal(name), Some(false), "{name}");
        }
        for name in ["host.docker.internal", "lima-default.internal", "a b.test"] {
            assert_eq!(is_internal(name), None, "{name}");
        }
        assert_eq!(handling("example.com", TYPE::MX.into(), &[]), Handling::Forward);
    }
}
