//! The kinds of error that a log can show.

/// An error as the log shows it. Several causes can give the same one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symptom {
    // The proxy's address
    BadProxyValue,
    /// Which may be any URL.
    InvalidUrl,
    SocksRefused,
    PacAsProxy,
    PacBroken,
    // The connection to the proxy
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
    /// A failed connection with no reason given.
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
    /// Whether the wording introduces errors of any kind, and so counts only if nothing specific follows.
    pub(crate) fn is_vague(self) -> bool {
        matches!(self, Self::NoConnection | Self::GaveUp | Self::Dialing)
    }
}

pub(super) type Wordings = (Symptom, &'static [&'static str]);
