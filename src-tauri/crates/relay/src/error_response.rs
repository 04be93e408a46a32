//! The relay's own error responses.

use clearway_core::relay::reason_phrase;
use clearway_dial::http::Malformed;

pub(crate) struct ErrorResponse {
    status: u16,
    /// One line of printable ASCII.
    reason: String,
    /// More header lines.
    headers: String,
}

impl ErrorResponse {
    pub(crate) fn new(status: u16, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), headers: String::new() }
    }

    pub(crate) fn with_headers(self, headers: String) -> Self {
        Self { headers, ..self }
    }

    /// The reason is in the status line too, since many programs show nothing else.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let Self { status, reason, headers } = self;
        let body = reason_phrase(reason) + "\n";
        format!(
            "HTTP/1.1 {status} {}\r\n{headers}Proxy-Status: clearway; error=proxy_internal_response\r\n\
             Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.trim_end(),
            body.len(),
        )
        .into_bytes()
    }
}

impl From<Malformed> for ErrorResponse {
    fn from(error: Malformed) -> Self {
        let status = if error == Malformed::TooLarge { 431 } else { 400 };
        Self::new(status, format!("the request cannot be read: {error}"))
    }
}
