//! What a proxy's response says about the password that was sent with the request.

use clearway_core::proxy::Endpoint;
use url::Url;

use crate::digest::digest;
use crate::http::ResponseHead;

/// Squid's names for faults that it meets only after it has let the user in.
const SQUID_HOST_FAULTS: [&str; 8] = [
    "ERR_CANNOT_FORWARD",
    "ERR_CONNECT_FAIL",
    "ERR_DNS_FAIL",
    "ERR_INVALID_RESP",
    "ERR_READ_ERROR",
    "ERR_READ_TIMEOUT",
    "ERR_SECURE_CONNECT_FAIL",
    "ERR_ZERO_SIZE_OBJECT",
];
/// How the same faults start in `Proxy-Status` (RFC 9209).
const STANDARD_HOST_FAULTS: [&str; 5] = [
    "error=connection_",
    "error=destination_ip_unroutable",
    "error=destination_not_found",
    "error=destination_unavailable",
    "error=dns_",
];

/// What one response says about the password.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Accepted,
    /// Accepted, but the proxy could not reach the host.
    HostUnreachable,
    Rejected,
    /// The proxy refused the password or the host, and does not say which.
    Refused(u16),
    /// An error for a plain request, which may just as well be the origin's.
    UnmarkedError(u16),
    /// A redirect, 400 or 429 for a plain request. Nearly always the origin's, but some gateways answer a
    /// wrong password this way.
    Suspect(u16),
    Unknown,
}

impl Verdict {
    /// Whether a proxy that has lost its uplink, DNS or domain controller would answer this for every host.
    pub(super) fn may_be_outage(self) -> bool {
        matches!(self, Self::Refused(500..) | Self::UnmarkedError(502 | 503))
    }

    pub(super) fn of(response: &ResponseHead, is_tunnel: bool) -> Self {
        let is_from_proxy = is_tunnel || response.is_proxy_error();
        match response.status {
            ..=299 => Self::Accepted,
            407 => Self::Rejected,
            // As tinyproxy answers a wrong password.
            401 if is_from_proxy => Self::Rejected,
            _ if names_a_host_fault(response) => Self::HostUnreachable,
            504 => Self::Unknown,
            status if is_from_proxy => Self::Refused(status),
            status @ (401 | 403 | 500..) => Self::UnmarkedError(status),
            status @ (302 | 303 | 307 | 400 | 429) => Self::Suspect(status),
            _ => Self::Accepted,
        }
    }
}

/// Tells a gateway's page from an origin's response with the same status. `None` for a redirect within `host`,
/// which does not lead to a login page.
pub(super) fn fingerprint(response: &ResponseHead, host: &Endpoint) -> Option<String> {
    let ResponseHead { status, fields } = response;
    let mut text = format!("{status} {:?}", fields.get("server"));
    if let Some(location) = fields.get("location").filter(|_| *status < 400) {
        let url = Url::parse(&format!("http://{host}/")).ok()?.join(location).ok()?;
        text += &Endpoint::of(&url).filter(|to| to.host != host.host)?.host;
    }
    text.extend(fields.iter().map(|(name, _)| String::from_utf8_lossy(name)));
    Some(digest(&text, 8))
}

fn names_a_host_fault(response: &ResponseHead) -> bool {
    let squid = response.fields.get("x-squid-error").unwrap_or_default();
    let standard = response.fields.list("proxy-status").last().unwrap_or_default();
    SQUID_HOST_FAULTS.iter().any(|fault| squid.starts_with(fault))
        || STANDARD_HOST_FAULTS.iter().any(|fault| standard.contains(fault))
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn only_evidence_of_getting_past_the_sign_in_accepts_a_password() {
        for (head, as_tunnel, as_plain) in [
            ("200 OK", Accepted, Accepted),
            ("407 No", Rejected, Rejected),
            ("401 No", Rejected, UnmarkedError(401)),
            ("401 No\r\nServer: tinyproxy", Rejected, Rejected),
            ("403 No", Refused(403), UnmarkedError(403)),
            ("403 No\r\nX-Squid-Error: ERR_ACCESS_DENIED 0", Refused(403), Refused(403)),
            ("503 No", Refused(503), UnmarkedError(503)),
            ("503 No\r\nX-Squid-Error: ERR_DNS_FAIL 0", HostUnreachable, HostUnreachable),
            ("502 No\r\nProxy-Status: p; error=dns_error", HostUnreachable, HostUnreachable),
            ("504 Late", Unknown, Unknown),
            ("302 Go", Refused(302), Suspect(302)),
            ("302 Go\r\nVia: 1.1 p", Refused(302), Suspect(302)),
            ("429 Slow", Refused(429), Suspect(429)),
            ("404 No", Refused(404), Accepted),
        ] {
            let text = format!("HTTP/1.1 {head}\r\n\r\n");
            let response = ResponseHead::take(&mut text.as_str().into()).unwrap().unwrap();
            let verdicts = [true, false].map(|is_tunnel| Verdict::of(&response, is_tunnel));
            assert_eq!(verdicts, [as_tunnel, as_plain], "{head}");
        }
    }
}
