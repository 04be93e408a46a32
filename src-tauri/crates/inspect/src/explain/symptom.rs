//! How each runtime words what went wrong.
//!
//! The patterns are matched against a passage's dense form, so they are in lower case, have no quotes,
//! and their spaces are only for the reader.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

/// What was seen, which is not yet why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Symptom {
    // The proxy's address
    BadProxyValue,
    SocksRefused,
    PacAsProxy,
    PacBroken,
    // The way to the proxy
    ProxyDown,
    ProxySpeaksNoTls,
    ProxyHangsUp,
    // The proxy's answer
    SignInWanted,
    TunnelDenied,
    TunnelFailed,
    TunnelNotUnderstood,
    BareDenial,
    BareFailure,
    BareConfusion,
    BlockPage,
    SentToProxy,
    AgentMismatch,
    // A connection
    NameNotFound,
    ResolverSilent,
    TimedOut,
    Stalled,
    Refused,
    NoRoute,
    NoNetwork,
    Closed,
    HandshakeStalled,
    KeyExchangeStalled,
    PacketTooBig,
    RangesCollide,
    // TLS
    NotTls,
    UnknownIssuer,
    WrongName,
    StrictTls,
    Revocation,
    // Above it
    Portal,
    UpgradeRefused,
    StreamCut,
    StreamReset,
    ProbeFailed,
    Forbidden,
    BadGateway,
    NotFound,
    OriginRefuses,
    LocalFault,
    GaveUp,
}

use Symptom::*;

#[rustfmt::skip]
const WORDINGS: &[(Symptom, &[&str])] = &[
    (BadProxyValue, &[
        // Go takes the scheme of a value that does not parse for the host.
        "lookup https?(:|on)", "dial tcp:? (address|lookup) (tcp/)?/?/?https?:", "dial tcp :(0|80): connect", "invalid proxy (address|url|uri|config)",
        "proxyconnect tcp: dial tcp: (address|lookup tcp/)", "net/url: invalid userinfo", "invalid url escape",
        "unsupported proxy syntax", "could(nt| not) resolve proxy:? https?([^a-z0-9.-]|$)", "malformed proxy", "error (parsing|in) proxy url",
        "(enotfound|eai_again) https?([^a-z0-9.-]|at|$)", "err_proxy_invalid_config", "invalid url protocol", "invalid protocol: [a-z0-9.-]+",
        "proxy url had no scheme", "please check proxy url", "invalidproxyurl", "not supported proxy scheme", "proxyschemeunknown", "nonnumeric port",
        "(locationparseerror|invalidurl): failed to parse", "unknownhostexception: https?([^a-z0-9.-]|at|$)", "invalid uri: invalid port specified",
        "failed to resolve (unit )?specifiers", "invalid environment assignment",
    ]),
    (SocksRefused, &[
        "missing dependencies for socks", "socksio package", "(lookup|enotfound|unknown url type:|invalid protocol:) socks",
        "(unsupported|unknown|not supported|invalid) (proxy )?(scheme|protocol)( for proxy url url)?[:(]? socks", "socks[45]?[ah]?:? (is )?(not supported|unsupported)",
        "unsupported proxy( configured:)? socks", "only the http scheme is allowed for proxies", "unable to determine socks version", "only http proxies are supported",
    ]),
    (PacAsProxy, &[r"unsupported method \(connect\)", "findproxyforurl", "x-ns-proxy-autoconfig", r"pac (files?|scripts?) (is|are) not supported"]),
    (PacBroken, &["err_pac_script_failed", "err_mandatory_proxy_configuration_failed"]),
    (ProxyDown, &[
        "proxyconnect tcp: dial tcp", "socks connect tcp", "could(nt| not) (resolve|connect to) proxy", "(failed|unable) to connect to (the )?proxy", "cannot connect to proxy",
        "err_proxy_connection_failed", "tunneling socket could not be established, cause=(connect|getaddrinfo)", "failed to establish a socket connection to proxies",
        "connection to proxy [^(]{0,40}timed out", "clientproxyconnectionerror", "proxy name could not be resolved", "proxyconnectexception",
    ]),
    (ProxySpeaksNoTls, &[
        "proxyconnect tcp: tls: (first record|oversized record)", "proxy appears to only use http", "check_hostname requires server_hostname",
        "tunneling socket could not be established, cause=write eproto", "proxyconnect tcp: http: server gave http response",
    ]),
    (ProxyHangsUp, &["proxyconnect tcp: (eof|read tcp|net/http: tls handshake timeout|remote error)"]),
    (SignInWanted, &[
        "proxy auth(entication|orization) (is )?(required|failed)", "[^d]: authenticationrequired", "err_proxy_auth", "proxy-authenticate:", "cache access denied", "tcp_denied/407",
        r"(code|status|response|error|failed|returned|http/1\.[01]|http|err!|proxy|tunnel)[:=(,]{0,2} e?407([^0-9]|$)", r"407 \(?(proxy|access denied|authentication|unauthorized)", r"\(407\)",
        "socks5? (authentication failed|authentication)", "user was rejected by the socks5 server", "proxy (requires|needs) auth", "failed to authenticate with proxy",
    ]),
    (TunnelDenied, &[
        "connect tunnel failed, response 403", "http code 403 from proxy", "proxy tunneling failed: forbidden",
        r"tunnel connection failed: 403", "proxyerror: 403", "tunneling socket could not be established, statuscode=403", r"proxy response \(403\)",
        r"proxy returns http/1\.[01] 403", "response code for connect: 403", "tunnel failed, got: 403", "proxy [^;]{0,80}failed with status code 403", r"invalid response from proxy: http/1\.[01] 403", "tcp_denied/403",
    ]),
    (TunnelFailed, &[
        "connect tunnel failed, response (5|404)", "http code (5..|404) from proxy", "proxy tunneling failed", "proxy connect aborted",
        "tunnel connection failed: (5|404)", "proxyerror: 5", "tunneling socket could not be established, statuscode=(5|404)", r"proxy response \(5", "err_tunnel_connection_failed",
        r"proxy returns http/1\.[01] (5|404)", "response code for connect: 5", "tunnel failed, got: 5", "proxy tunnel request to proxy", "unsuccessful tunnel",
        "requested url could not be retrieved", "x-squid-error", "err_(dns|connect)_fail",
    ]),
    (TunnelNotUnderstood, &[
        r"(connect tunnel failed, response|tunnel connection failed:|established, statuscode=|proxy returns http/1\.[01]|response code for connect:|bad response:) (400|405|501)",
        "http code (400|405|501) from proxy",
    ]),
    // Go prints a refused CONNECT as the bare text of its status.
    (BareDenial, &[": (forbidden|urlblocked|access denied|notallowed)"]),
    (BareFailure, &[": (service unavailable|bad gateway|gateway time-?out|cannotconnect|unknown host)", "to the server: (internal server error|not found)"]),
    (BareConfusion, &[": (method not allowed|not implemented|bad request)"]),
    (BlockPage, &[
        "err_access_denied", "access control configuration prevents", "(web ?page|web ?site|url|access|site|category) (is |has been |was )?blocked", "blocked by (your |the )?(organi[sz]ation|company|corporate|administrator|proxy|firewall|web filter|zscaler)",
        "ssl port is not allowed", "policy_denied",
    ]),
    (SentToProxy, &["uses proxy https?://", r"\[warning httpproxy(cidr)?\]", "no_proxy environment does not include"]),
    (AgentMismatch, &["err_invalid_protocol", "protocol https?: not supported"]),
    (NameNotFound, &[
        "no such host", "could(nt| not) resolve host", "unable to resolve host", "bad address", "enotfound", "err_name_not_resolved", "name or service not known", "nodename nor servname", "getaddrinfo failed",
        "nameresolutionerror", "unknownhostexception", "unresolvedaddressexception", "remote name could not be resolved", "no address associated with hostname", "nxdomain", "could not resolve [a-z0-9-]+[.]", "failed to lookup address",
    ]),
    (ResolverSilent, &["server misbehaving", ":53: (i/o timeout|read: connection refused|no answer|connect:)", "eai_again", "temporary failure (in name resolution|resolving)", "no servers could be reached", "resolving timed out", "lookup [a-z0-9.-]+: (i/o timeout|try again)"]),
    (TimedOut, &[
        "[0-9]: i/o timeout", "connect: (connection|operation) timed out", "did not properly respond after", "port [0-9]+[:a-z0-9]*(timed out|timeout was reached)", "connection timed out", "etimedout", "connect_?timeout", "err_(connection_)?timed_out",
        "connect timed out", "urlopen error timed out", "operation timed out",
    ]),
    (Stalled, &["request canceled while waiting for connection", r"client\.timeout exceeded", "context deadline exceeded", "read timed out", "esockettimedout", r"httpclient\.timeout of", "network timeout"]),
    (Refused, &["connection refused", "actively refused it", "was refused - did you specify", "econnrefused", "err_connection_refused", "could(nt| not) connect to server"]),
    (NoRoute, &["no route to host", "ehostunreach", "noroutetohostexception", "destination host unreachable", "host is (unreachable|down)", "to an unreachable host"]),
    (NoNetwork, &["network is unreachable", "enetunreach", "to an unreachable network", "forbidden by its access permissions"]),
    (Closed, &["[/a-z0-9]: (unexpected )?eof", "connection reset", "econnreset", "forcibly closed by the remote host", "socket hang up", "empty reply from server", "remote end closed connection", "ssl_error_syscall", "eof occurred in violation", "remote host (closed|terminated)", "socket disconnected before secure", "tls connection was non-properly terminated"]),
    (HandshakeStalled, &["tls handshake timeout", "ssl connection timeout", "handshake operation timed out", r"client hello \(1\):?(\*|curl:|\^c|$)", "handshake timed out"]),
    (KeyExchangeStalled, &["expecting ssh2_msg_kex_(ecdh_reply|dh_gex_group|dh_gex_reply)"]),
    (PacketTooBig, &["message too long, mtu", "frag(mentation)? needed", "needs to be fragmented"]),
    (RangesCollide, &["non-overlapping ipv4 address pool", "pool overlaps with", "address pools have been fully subnetted", "networks have overlapping ipv4", "overlaps with (an )?existing (route|network)", "conflicts with (an )?existing (host interface|route)", "no available network", "collides with a non-hostonly network"]),
    (NotTls, &["wrong_? ?version_? ?number", "first record does not look like a tls", "oversized record received", "ssl23_get_server_hello:unknown protocol", "packet length too long", "unrecognized ssl message", "corrupted frame", "cannot determine the frame size", "unexpected packet format", "unexpected tls packet", "record layer failure"]),
    (UnknownIssuer, &[
        "signed by unknown authority", "certificate is not trusted", "unable to get (local )?issuer cert", "self[-_]?signed[_]?cert", "unable_to_get_issuer_cert", "unable_?to_?verify_?(the first certificate|leaf_signature)", "err_cert_authority_invalid",
        "server certificate verification failed", "certificate issuer is unknown", "issuer (has been marked as not trusted|is not recognized)", "unable to locally verify the issuer", "doesnt have a known issuer", "certificate[_]?verify[_]?failed([^]:]|$)",
        "pkix path building failed", "unable to find valid certification path", "untrusted_?root", "partialchain", "could not establish trust relationship", "authority that is not trusted", "unknownissuer", "sec_error_unknown_issuer", "remote certificate is invalid according to the validation procedure([^:]|$)",
    ]),
    (WrongName, &[
        "certificate is (only )?valid for", "doesnt contain any ip sans", "certificate is not valid for", "no alternative certificate subject name", "does not match target host ?name", "err_tls_cert_altname_invalid", "does not match certificates altnames",
        "(hostname|ip address) mismatch", "doesnt match (either of|requested host)", "no subject alternative (dns )?names?", "doesnt match any of the subject alternative", "remotecertificatenamemismatch", "ssl_error_bad_cert_domain", "err_cert_common_name_invalid", "notvalidforname", "sec_e_wrong_principal",
    ]),
    (StrictTls, &[
        "unsafe_?legacy_?renegotiation", "tls: no renegotiation", "missing selected alpn property", "no application protocol", "alpn negotiation", "missing (authority|subject) key identifier", "not marked critical", "does not include key usage extension",
        "negative serial number", "(ee|ca|dh)_? ?(certificate )?key_? ?too_? ?(small|weak)", "ca (md|signature digest algorithm) too weak", "insecure algorithm", "unhandled critical extension", "relies on legacy common name",
    ]),
    (Revocation, &["0x8009201[23]", "unable to check revocation", "crypt_e_(no_revocation_check|revocation_offline)", "revocationstatusunknown", "offlinerevocation", "revocation status is unknown", "err_cert_unable_to_check_revocation"]),
    (Portal, &["network authentication required", "captive ?portal", "got nosplit", "network require authentication"]),
    (UpgradeRefused, &[
        "upgrade request required", "(error upgrading|unable to upgrade) connection", "websocket: bad handshake", "426 upgrade required", "handshake status [24]0[03]", "during websocket handshake: unexpected response code", "unexpected server response: [24]0[03]",
        "expected http 101 response", "when status code 101 was expected", "upgrade token not found", "not using the websocket protocol", "invalid (upgrade|connection) header", "did not permit the http upgrade", "missing upgrade headers?",
    ]),
    (StreamCut, &[
        "error: unexpected eof", "close 1006", "lost connection to pod", "client connection lost", "server sent goaway", "idle timeout", "event from the watch stream", "watch (of|ended|chan)[^:]{0,60}: (unexpected )?eof", "very short watch", "response ended prematurely",
        "connection broken: (incompleteread|invalidchunklength)", "send disconnect: broken pipe", "transfer closed with outstanding read", "error reading from server: (eof|read tcp)", "error code: (no_error|internal_error)", "premature close",
    ]),
    (StreamReset, &["rst_stream with error code: (protocol_error|1)", "rst_stream with code 1", "(invalid|malformed|illegal) (header:? )?:?authority", "http2 error: stream error detected: unspecific protocol", "invalid http header field was received"]),
    (ProbeFailed, &["(readiness|liveness|startup) probe failed", "crashloopbackoff", "back-off restarting failed container"]),
    (Forbidden, &[r"403[:(]? forbidden", r"\(403\) forbidden", "returned error: 403", "(status|code)[:=]? e?403"]),
    (BadGateway, &[r"50[234][:(]? (bad gateway|service unavailable|gateway time-?out)", "returned error: 50[234]", "(status|code)[:=]? e?50[234]"]),
    (NotFound, &[r"404[:(]? not found", r"\(404\) not found", "returned error: 404", "(status|code)[:=]? e?404", "410 gone"]),
    (OriginRefuses, &[
        "too ?many ?requests", "rate limit", "manifest unknown", "no matching manifest", "manifest for [^:]+:[^:]+not found", "pull access denied", "requested access to the resource is denied", "unauthorized: (authentication required|incorrect|access)", r"401[:(]? unauthorized", "no basic auth credentials",
        "you must be logged in to the server", "asked for the client to provide credentials", r"error from server \((forbidden|notfound|invalid|badrequest|unauthorized)\)", "is forbidden: user", "expiredtoken", "token (has |is )?expired", "invalid_grant",
        "certificate has expired", "cert_has_expired", "not (yet valid|valid yet)", "server gave http response to https client", r"permission denied \(publickey", "authentication failed for", "repository not found", "(container|pod) (not found|does not exist)",
    ]),
    (LocalFault, &["no space left on device", "oomkilled", "exec format error", "is the docker daemon running", "address already in use", "port is already allocated", "permission denied while trying to connect to the docker", "no_pubkey", "failedscheduling"]),
    (GaveUp, &["giving up after", "failed to (download|fetch|connect|call|get)", "unable to (access|connect|reach)", "max retries exceeded", "fetch failed", "could not connect"]),
];

static PATTERNS: LazyLock<(RegexSet, Vec<Regex>)> = LazyLock::new(|| {
    let sources: Vec<_> = WORDINGS.iter().map(|(_, wordings)| any_of(wordings)).collect();
    (
        valid(RegexSet::new(&sources)),
        sources.iter().map(|source| valid(Regex::new(source))).collect(),
    )
});

/// Each symptom that a dense text shows, with the places where it does.
pub(super) fn find(
    dense: &str,
) -> impl Iterator<Item = (Symptom, impl Iterator<Item = Range<usize>>)> {
    let (all, each) = &*PATTERNS;
    all.matches(dense.as_bytes()).into_iter().map(|index| {
        (WORDINGS[index].0, each[index].find_iter(dense.as_bytes()).map(|found| found.range()))
    })
}

pub(super) fn any_of(wordings: &[&str]) -> String {
    format!("(?-u){}", wordings.join("|").replace(" ?", "").replace(' ', ""))
}

#[expect(clippy::expect_used, reason = "every pattern is a constant, which the tests compile")]
pub(super) fn valid<T>(compiled: Result<T, regex::Error>) -> T {
    compiled.expect("a valid pattern")
}
