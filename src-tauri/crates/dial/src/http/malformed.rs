//! Why an HTTP message cannot be parsed.

use clearway_core::route::FailureKind;

use crate::error::DialError;

/// Why a message cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it is not HTTP/1")]
    NotHttp,
    #[error("a header is malformed")]
    Header,
    #[error("its headers are too large")]
    TooLarge,
    #[error("its Content-Length and Transfer-Encoding are invalid or in conflict")]
    Length,
    #[error("a chunk of its body is malformed")]
    Chunk,
}

impl From<Malformed> for DialError {
    fn from(error: Malformed) -> Self {
        let fault = match error {
            Malformed::NotHttp => FailureKind::WrongProtocol,
            _ => FailureKind::Other,
        };
        Self::new(fault, format!("cannot read the answer: {error}"))
    }
}
