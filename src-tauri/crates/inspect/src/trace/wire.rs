//! What the first bytes on a socket say. Only hosts and ports are kept of them.
#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux shows a program's bytes")
)]

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use clearway_core::proxy::{Endpoint, split_port};
use simple_dns::Packet;
use simple_dns::rdata::RData;

/// The requests of nscd that look a host up: by IPv4, by IPv6, and `getaddrinfo`.
const NSCD_LOOKUPS: [u32; 3] = [4, 5, 14];
const NSCD_VERSION: u32 = 2;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Opening {
    /// A request to a proxy, for this server.
    Through(Endpoint),
    /// A request to the server itself, under this name.
    Named(String),
    /// SOCKS5 names its server only after a greeting and a sign-in.
    SocksGreeting,
    Other,
}

pub(super) fn opening(bytes: &[u8]) -> Opening {
    let named = match bytes {
        [5, count, methods @ ..] if usize::from(*count) == methods.len() && *count > 0 => {
            Some(Opening::SocksGreeting)
        }
        [0x16, 3, ..] => server_name(bytes).map(Opening::Named),
        _ => http(bytes),
    };
    named.unwrap_or(Opening::Other)
}

fn http(bytes: &[u8]) -> Option<Opening> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    // The first write may hold only part of the head, or too many headers. Its start is enough.
    let _ = request.parse(bytes);
    let (method, path, _) = (request.method?, request.path?, request.version?);
    if method == "CONNECT" {
        return path.parse().ok().map(Opening::Through);
    }
    if !path.starts_with(['/', '*']) {
        return Endpoint::of(&path.parse().ok()?).map(Opening::Through);
    }
    let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"))?;
    Some(Opening::Named(split_port(str::from_utf8(host.value).ok()?).0.to_lowercase()))
}

fn server_name(mut hello: &[u8]) -> Option<String> {
    let mut acceptor = rustls::server::Acceptor::default();
    while acceptor.read_tls(&mut hello).ok()? > 0 {
        if let Some(accepted) = acceptor.accept().ok()? {
            return accepted.client_hello().server_name().map(str::to_lowercase);
        }
    }
    None
}

pub(super) fn socks_request(bytes: &[u8]) -> Option<Endpoint> {
    let (address, port) = bytes.strip_prefix(&[5, 1, 0])?.split_last_chunk()?;
    let host = match address {
        [1, rest @ ..] => Ipv4Addr::from(<[u8; 4]>::try_from(rest).ok()?).to_string(),
        [4, rest @ ..] => Ipv6Addr::from(<[u8; 16]>::try_from(rest).ok()?).to_string(),
        [3, _, name @ ..] => str::from_utf8(name).ok()?.to_owned(),
        _ => return None,
    };
    Some(Endpoint::new(&host, u16::from_be_bytes(*port)))
}

/// The name that a DNS message asks for, and the addresses that it gives.
pub(super) fn dns(message: &[u8]) -> Option<(String, Vec<IpAddr>)> {
    let packet = Packet::parse(message).ok()?;
    let name = packet.questions.first()?.qname.to_string().to_lowercase();
    let addresses = packet.answers.iter().filter_map(|record| match &record.rdata {
        RData::A(a) => Some(IpAddr::from(Ipv4Addr::from(a.address))),
        RData::AAAA(a) => Some(Ipv6Addr::from(a.address).into()),
        _ => None,
    });
    (!name.ends_with(".arpa")).then(|| (name, addresses.collect()))
}

/// The name in a request to systemd-resolved or nscd, which then ask DNS on the program's behalf.
pub(super) fn delegated_lookup(bytes: &[u8]) -> Option<String> {
    let bytes = bytes.strip_suffix(&[0])?;
    if let Ok(call) = serde_json::from_slice::<serde_json::Value>(bytes) {
        let is_lookup = call["method"] == "io.systemd.Resolve.ResolveHostname";
        return call["parameters"]["name"].as_str().filter(|_| is_lookup).map(str::to_lowercase);
    }
    let (head, name) = bytes.split_first_chunk::<12>()?;
    let (&[version, request, _], _) = head.as_chunks::<4>() else { return None };
    let is_lookup = u32::from_ne_bytes(version) == NSCD_VERSION
        && NSCD_LOOKUPS.contains(&u32::from_ne_bytes(request));
    str::from_utf8(name).ok().filter(|_| is_lookup).map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_to_a_proxy_names_its_server() {
        let through = |host, port| Opening::Through(Endpoint::new(host, port));
        assert_eq!(opening(b"CONNECT a.test:443 HTTP/1.1\r\nHo"), through("a.test", 443));
        assert_eq!(
            opening(b"GET http://u:secret@a.test/x?y HTTP/1.1\r\n\r\n"),
            through("a.test", 80)
        );
        assert_eq!(
            opening(b"GET / HTTP/1.1\r\nHost: A.test:81\r\n\r\n"),
            Opening::Named("a.test".into())
        );
        assert_eq!(opening(b"SSH-2.0-Go\r\n"), Opening::Other);
        assert_eq!(opening(&[5, 2, 0, 2]), Opening::SocksGreeting);
        assert_eq!(
            socks_request(b"\x05\x01\x00\x03\x06a.test\x01\xbb"),
            Some(Endpoint::new("a.test", 443))
        );
    }

    #[test]
    fn a_resolver_service_is_sent_the_name() {
        let varlink =
            br#"{"method":"io.systemd.Resolve.ResolveHostname","parameters":{"name":"a.test"}}"#;
        assert_eq!(delegated_lookup(&[varlink, &[0][..]].concat()).as_deref(), Some("a.test"));
        let nscd = |request: u32| {
            [&[2, request, 7].map(u32::to_ne_bytes).concat()[..], b"a.test\0"].concat()
        };
        assert_eq!(delegated_lookup(&nscd(14)).as_deref(), Some("a.test"));
        assert_eq!(delegated_lookup(&nscd(0)), None);
    }
}
