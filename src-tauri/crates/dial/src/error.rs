//! Why one step of a connection failed.

use std::fmt::Display;
use std::io;

use clearway_core::route::{Failure, FailureKind, HopKind};
use rustls::CertificateError;
use tokio::time::{Instant, timeout_at};

/// Why one step failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct DialError {
    pub fault: FailureKind,
    pub detail: String,
}

/// Fails as timed out at the deadline.
pub async fn within<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, DialError>>,
) -> Result<T, DialError> {
    let late = |_| Err(DialError::new(FailureKind::TimedOut, "no answer in time"));
    timeout_at(deadline, work).await.unwrap_or_else(late)
}

impl DialError {
    pub fn new(fault: FailureKind, detail: impl Display) -> Self {
        Self { fault, detail: detail.to_string() }
    }

    /// The proxy wants authentication by `scheme`, and cannot have it.
    pub(crate) fn auth_required(scheme: &str, detail: impl Display) -> Self {
        Self::new(FailureKind::SignInRequired { schemes: vec![scheme.to_owned()] }, detail)
    }

    pub(crate) fn from_tls(error: &rustls::Error) -> Self {
        match error {
            rustls::Error::InvalidCertificate(CertificateError::Other(other))
                if let Some(own) = other.0.downcast_ref::<Self>() =>
            {
                own.clone()
            }
            rustls::Error::InvalidMessage(_) => Self::not_tls(),
            rustls::Error::AlertReceived(_) => Self::new(FailureKind::Closed, error),
            _ => Self::new(FailureKind::Other, error),
        }
    }

    pub(crate) fn not_tls() -> Self {
        Self::new(FailureKind::WrongProtocol, "the answer to a TLS handshake is not TLS")
    }

    pub fn at(self, step: HopKind) -> Failure {
        Failure { step, fault: self.fault, detail: self.detail }
    }
}

impl From<Failure> for DialError {
    fn from(failure: Failure) -> Self {
        Self { fault: failure.fault, detail: failure.detail }
    }
}

impl From<io::Error> for DialError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        if let Some(tls) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Self::from_tls(tls);
        }
        let fault = match error.kind() {
            ConnectionRefused => FailureKind::Refused,
            HostUnreachable | NetworkUnreachable | NetworkDown | AddrNotAvailable => {
                FailureKind::NoRoute
            }
            TimedOut => FailureKind::TimedOut,
            UnexpectedEof => {
                return Self::new(FailureKind::Closed, "the peer closed the connection");
            }
            ConnectionReset | ConnectionAborted | BrokenPipe | NotConnected => FailureKind::Closed,
            _ => FailureKind::Other,
        };
        Self::new(fault, error)
    }
}
