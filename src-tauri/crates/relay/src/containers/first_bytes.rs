//! Tells from a connection's first bytes whether it is plain HTTP, and which host it is for.

use std::time::Duration;

use clearway_agent::protocol::is_host_name;
use clearway_core::proxy::split_port;
use clearway_dial::http::{RequestHead, Wire};
use rustls::server::Acceptor;
use tokio::time::{Instant, timeout_at};

const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct FirstBytes {
    pub(super) is_http: bool,
    /// From TLS's server name, or HTTP's `Host`.
    pub(super) host: Option<String>,
}

impl FirstBytes {
    /// The bytes stay in the wire's buffer. `None` if the client closes without sending any.
    pub(super) async fn read(wire: &mut Wire, timeout: Duration) -> Option<Self> {
        let deadline = Instant::now() + timeout;
        loop {
            match timeout_at(deadline, wire.fill()).await {
                Ok(Ok(())) if let Some(found) = Self::of(&wire.buffer) => return Some(found),
                Ok(Ok(())) => {}
                Ok(Err(_)) if wire.buffer.is_empty() => return None,
                Ok(Err(_)) | Err(_) => return Some(Self::default()),
            }
        }
    }

    /// `None` until there are enough.
    fn of(mut bytes: &[u8]) -> Option<Self> {
        let named = |is_http, host: Option<&str>| Self {
            is_http,
            host: host.filter(|host| is_host_name(host)).map(str::to_ascii_lowercase),
        };
        if bytes.first() == Some(&TLS_HANDSHAKE) {
            let mut acceptor = Acceptor::default();
            while acceptor.read_tls(&mut bytes).is_ok_and(|count| count > 0) {}
            return match acceptor.accept() {
                Ok(hello) => Some(named(false, hello?.client_hello().server_name())),
                Err(_) => Some(Self::default()),
            };
        }
        match RequestHead::take(&mut bytes.into()) {
            Ok(Some(head)) if head.target().starts_with('/') => {
                Some(named(true, head.fields.get("host").map(|host| split_port(host).0)))
            }
            Ok(None) => None,
            Ok(Some(_)) | Err(_) => Some(Self::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_to_a_web_server_counts_as_http() {
        let request = b"GET /a HTTP/1.1\r\nHost: Web.Test:8080\r\n\r\n";
        let found = FirstBytes { is_http: true, host: Some("web.test".to_owned()) };
        assert_eq!(FirstBytes::of(request), Some(found));
        assert_eq!(FirstBytes::of(&request[..20]), None);
        assert_eq!(FirstBytes::of(&[TLS_HANDSHAKE, 3, 1]), None);
        for other in ["SSH-2.0-x\r\n", "PRI * HTTP/2.0\r\n\r\n", "CONNECT a:1 HTTP/1.1\r\n\r\n"] {
            assert_eq!(FirstBytes::of(other.as_bytes()), Some(FirstBytes::default()), "{other}");
        }
    }
}
