//! The start line and header fields of a message.

use std::mem::MaybeUninit;
use std::ops::Range;

use bytes::{Bytes, BytesMut};
use httparse::{Header, ParserConfig};

use super::{Body, Malformed};

/// Room for a Kerberos ticket with many groups, which can reach 48 kB.
const MAX_HEAD: usize = 64 * 1024;
const MAX_FIELDS: usize = 256;

/// Header fields in the order and spelling in which they came.
#[derive(Debug)]
pub struct Fields {
    raw: Bytes,
    ranges: Vec<(Range<usize>, Range<usize>)>,
    pub is_http10: bool,
}

/// The request line and header fields of a request.
#[derive(Debug)]
pub struct RequestHead {
    method: Range<usize>,
    target: Range<usize>,
    pub fields: Fields,
}

/// The status line and header fields of a response.
#[derive(Debug)]
pub struct ResponseHead {
    pub status: u16,
    pub fields: Fields,
}

impl RequestHead {
    /// Takes a head off the front of `buffer`, if all of it is there.
    pub fn take(buffer: &mut BytesMut) -> Result<Option<Self>, Malformed> {
        let mut headers = [const { MaybeUninit::uninit() }; MAX_FIELDS];
        let mut parsed = httparse::Request::new(&mut []);
        let outcome = parsed.parse_with_uninit_headers(buffer, &mut headers);
        let Some(length) = head_length(outcome, buffer)? else { return Ok(None) };
        let method = range_in(buffer, parsed.method.unwrap_or_default().as_bytes());
        let target = range_in(buffer, parsed.path.unwrap_or_default().as_bytes());
        let (ranges, is_http10) = (ranges(buffer, parsed.headers), parsed.version == Some(0));
        let raw = buffer.split_to(length).freeze();
        Ok(Some(Self { method, target, fields: Fields { raw, ranges, is_http10 } }))
    }

    pub fn method(&self) -> &str {
        str::from_utf8(&self.fields.raw[self.method.clone()]).unwrap_or_default()
    }

    pub fn target(&self) -> &str {
        str::from_utf8(&self.fields.raw[self.target.clone()]).unwrap_or_default()
    }

    pub fn body(&self) -> Result<Body, Malformed> {
        match self.fields.declared_body()? {
            Some(body) if body.ends_at_close() => Err(Malformed::Length),
            body => Ok(body.unwrap_or(Body::of_length(0))),
        }
    }
}

impl ResponseHead {
    /// Takes a head off the front of `buffer`, if all of it is there.
    pub fn take(buffer: &mut BytesMut) -> Result<Option<Self>, Malformed> {
        let mut headers = [const { MaybeUninit::uninit() }; MAX_FIELDS];
        let mut parsed = httparse::Response::new(&mut []);
        let outcome = ParserConfig::default()
            .allow_spaces_after_header_name_in_responses(true)
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .parse_response_with_uninit_headers(&mut parsed, buffer, &mut headers);
        let Some(length) = head_length(outcome, buffer)? else { return Ok(None) };
        let status = parsed.code.unwrap_or_default();
        let (ranges, is_http10) = (ranges(buffer, parsed.headers), parsed.version == Some(0));
        let raw = buffer.split_to(length).freeze();
        Ok(Some(Self { status, fields: Fields { raw, ranges, is_http10 } }))
    }

    /// The status and its reason, such as `403 Forbidden`.
    pub fn status_text(&self) -> &[u8] {
        let line = self.fields.raw.trim_ascii_start().split(|&byte| byte == b'\n').next();
        line.and_then(|line| line.get("HTTP/1.1".len()..)).unwrap_or_default().trim_ascii()
    }

    pub fn body(&self, method: &str) -> Result<Body, Malformed> {
        if method == "HEAD" || matches!(self.status, 100..200 | 204 | 304) {
            return Ok(Body::of_length(0));
        }
        Ok(self.fields.declared_body()?.unwrap_or(Body::until_close()))
    }

    /// Whether another response follows, as after `100 Continue`.
    pub fn is_interim(&self) -> bool {
        matches!(self.status, 100 | 102..200)
    }
}

impl Fields {
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.ranges.iter().map(|(name, value)| (&self.raw[name.clone()], &self.raw[value.clone()]))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.iter().filter(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()));
        named.map(|(_, value)| str::from_utf8(value).unwrap_or("\u{fffd}"))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The items of a comma-separated field.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all(name).flat_map(|value| value.split(',')).map(str::trim)
    }

    /// The options in `Connection` and `Proxy-Connection`.
    pub fn connection_options(&self) -> impl Iterator<Item = &str> {
        self.list("connection").chain(self.list("proxy-connection"))
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.connection_options().any(|own| own.eq_ignore_ascii_case(option))
    }

    pub fn keeps_alive(&self) -> bool {
        !self.has_option("close") && (!self.is_http10 || self.has_option("keep-alive"))
    }

    /// Refuses framing that two parsers could read differently, which would allow request smuggling.
    fn declared_body(&self) -> Result<Option<Body>, Malformed> {
        let mut lengths = self.list("content-length");
        match (self.list("transfer-encoding").last(), lengths.next()) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) => Err(Malformed::Length),
            (Some(_), None) if self.is_http10 => Err(Malformed::Length),
            (Some(last), None) if last.eq_ignore_ascii_case("chunked") => Ok(Some(Body::chunked())),
            (Some(_), None) => Ok(Some(Body::until_close())),
            (None, Some(first)) => match first.parse() {
                Ok(length) if !first.starts_with('+') && lengths.all(|other| other == first) => {
                    Ok(Some(Body::of_length(length)))
                }
                _ => Err(Malformed::Length),
            },
        }
    }
}

fn head_length(
    outcome: httparse::Result<usize>,
    buffer: &[u8],
) -> Result<Option<usize>, Malformed> {
    use httparse::Error::*;
    match outcome {
        Ok(httparse::Status::Complete(length)) if length <= MAX_HEAD => Ok(Some(length)),
        Ok(httparse::Status::Partial) if buffer.len() < MAX_HEAD => Ok(None),
        Ok(_) | Err(TooManyHeaders) => Err(Malformed::TooLarge),
        Err(HeaderName | HeaderValue | NewLine) => Err(Malformed::Header),
        Err(Status | Token | Version) => Err(Malformed::NotHttp),
    }
}

fn ranges(buffer: &[u8], headers: &[Header<'_>]) -> Vec<(Range<usize>, Range<usize>)> {
    let both = |header: &Header<'_>| {
        (range_in(buffer, header.name.as_bytes()), range_in(buffer, header.value))
    };
    headers.iter().map(both).collect()
}

/// Where in `buffer` its slice `part` lies.
fn range_in(buffer: &[u8], part: &[u8]) -> Range<usize> {
    if part.is_empty() {
        return 0..0;
    }
    let start = part.as_ptr().addr() - buffer.as_ptr().addr();
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body_of(fields: &str) -> Result<Body, Malformed> {
        let mut buffer = BytesMut::from(&*format!("POST / HTTP/1.1\r\n{fields}\r\n\r\n"));
        RequestHead::take(&mut buffer)?.unwrap().body()
    }

    #[test]
    fn a_request_has_exactly_one_length() {
        assert_eq!(body_of("A:"), Ok(Body::of_length(0)));
        assert_eq!(body_of("Content-Length: 5\r\ncontent-length: 5"), Ok(Body::of_length(5)));
        assert_eq!(body_of("Transfer-Encoding: gzip, Chunked"), Ok(Body::chunked()));
        for fields in [
            "Content-Length: 5\r\nContent-Length: 6",
            "Content-Length: +5",
            "Content-Length:",
            "Content-Length: 99999999999999999999",
            "Content-Length: 5\r\nTransfer-Encoding: chunked",
            "Transfer-Encoding: chunked, gzip",
        ] {
            assert_eq!(body_of(fields), Err(Malformed::Length), "{fields}");
        }
        assert_eq!(body_of("Content-Length : 5"), Err(Malformed::Header));
        assert_eq!(body_of(&format!("A: {}", "a".repeat(MAX_HEAD))), Err(Malformed::TooLarge));
    }
}
