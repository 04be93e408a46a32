//! How each runtime words what went wrong.
//!
//! The patterns are matched against a passage's dense form, so they are in lower case, have no quotes,
//! and their spaces and underscores are only for the reader.

mod connection;
mod proxy;
mod response;

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

/// What was seen, which is not yet why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Symptom {
    // The proxy's address
    BadProxyValue,
    /// Which may be any URL.
    InvalidUrl,
    SocksRefused,
    PacAsProxy,
    PacBroken,
    // The way to the proxy
    ProxyDown,
    ProxySpeaksNoTls,
    ProxyHangsUp,
    NotHttp,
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
    /// No error, but it says whom the client dials.
    Dialing,
    AgentMismatch,
    // A connection
    NameNotFound,
    ResolverSilent,
    TimedOut,
    Stalled,
    Refused,
    /// With no word of why.
    NoConnection,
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
    BadRequest,
    Forbidden,
    BadGateway,
    NotFound,
    OriginRefuses,
    LocalFault,
    GaveUp,
}

impl Symptom {
    /// Such words lead up to errors of every kind, and count only where nothing more telling follows.
    pub(super) fn is_vague(self) -> bool {
        matches!(self, Self::NoConnection | Self::GaveUp | Self::Dialing)
    }
}

type Wordings = (Symptom, &'static [&'static str]);

struct Patterns {
    /// Tells in one pass which of `each` are worth running.
    any: RegexSet,
    each: Vec<(Symptom, Regex)>,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let all = [proxy::WORDINGS, connection::WORDINGS, response::WORDINGS].concat();
    let compiled =
        |(symptom, wordings): &Wordings| (*symptom, valid(Regex::new(&any_of(wordings))));
    let each: Vec<_> = all.iter().map(compiled).collect();
    Patterns { any: valid(RegexSet::new(each.iter().map(|(_, pattern)| pattern.as_str()))), each }
});

/// Each symptom that a dense text shows, with the places where it does.
pub(super) fn find(
    dense: &str,
) -> impl Iterator<Item = (Symptom, impl Iterator<Item = Range<usize>>)> {
    PATTERNS.any.matches(dense.as_bytes()).into_iter().map(|index| {
        let (symptom, pattern) = &PATTERNS.each[index];
        (*symptom, pattern.find_iter(dense.as_bytes()).map(|found| found.range()))
    })
}

pub(super) fn any_of(wordings: &[&str]) -> String {
    format!("(?-u){}", wordings.join("|").replace([' ', '_'], ""))
}

#[expect(clippy::expect_used, reason = "every pattern is a constant, which the tests compile")]
pub(super) fn valid<T>(compiled: Result<T, regex::Error>) -> T {
    compiled.expect("a valid pattern")
}
