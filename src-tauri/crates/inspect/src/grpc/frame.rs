//! HTTP/2's frames (RFC 9113).

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

pub(super) const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub(super) const DATA: u8 = 0;
pub(super) const HEADERS: u8 = 1;
pub(super) const RST_STREAM: u8 = 3;
pub(super) const SETTINGS: u8 = 4;
pub(super) const GOAWAY: u8 = 7;
const CONTINUATION: u8 = 9;

pub(super) const END_STREAM: u8 = 0x01;
pub(super) const ACK: u8 = 0x01;
const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;
const PRIORITY_LENGTH: usize = 5;

/// What every peer must accept, whatever its settings.
const SAFE_LENGTH: usize = 16_384;
/// gRPC's own default limit on a call's metadata is 8 kB.
pub(super) const MAX_BLOCK: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub(super) struct FrameHeader {
    pub(super) length: usize,
    pub(super) kind: u8,
    pub(super) flags: u8,
    pub(super) stream: u32,
}

/// A HEADERS frame together with its CONTINUATIONs, less the padding.
pub(super) struct HeaderBlock {
    pub(super) stream: u32,
    pub(super) ends_stream: bool,
    pub(super) priority: Option<[u8; PRIORITY_LENGTH]>,
    pub(super) fields: Vec<u8>,
}

impl FrameHeader {
    /// `None` if the peer has closed between two frames.
    pub(super) async fn read(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<Self>> {
        let mut bytes = [0; 9];
        if from.read(&mut bytes[..1]).await? == 0 {
            return Ok(None);
        }
        from.read_exact(&mut bytes[1..]).await?;
        let [a, b, c, kind, flags, stream @ ..] = bytes;
        let length = u32::from_be_bytes([0, a, b, c]) as usize;
        Ok(Some(Self { length, kind, flags, stream: u32::from_be_bytes(stream) }))
    }

    pub(super) fn bytes(self) -> [u8; 9] {
        let ([_, a, b, c], [d, e, f, g]) =
            ((self.length as u32).to_be_bytes(), self.stream.to_be_bytes());
        [a, b, c, self.kind, self.flags, d, e, f, g]
    }

    pub(super) async fn payload(self, from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
        if self.length > MAX_BLOCK {
            return Err(invalid_data("a frame is over 1 MB"));
        }
        let mut payload = vec![0; self.length];
        from.read_exact(&mut payload).await?;
        Ok(payload)
    }
}

pub(super) fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&FrameHeader { length: payload.len(), kind, flags, stream }.bytes(), payload].concat()
}

impl HeaderBlock {
    pub(super) async fn read(
        first: FrameHeader,
        from: &mut (impl AsyncRead + Unpin),
    ) -> io::Result<Self> {
        let payload = first.payload(from).await?;
        let mut block = Self::start(first, &payload)
            .ok_or_else(|| invalid_data("a HEADERS frame is too short"))?;
        let mut last = first;
        while last.flags & END_HEADERS == 0 {
            let next = FrameHeader::read(from).await?;
            let next = next.filter(|next| (next.kind, next.stream) == (CONTINUATION, first.stream));
            last = next.ok_or_else(|| invalid_data("a header block is cut short"))?;
            block.fields.extend(last.payload(from).await?);
            if block.fields.len() > MAX_BLOCK {
                return Err(invalid_data("a header block is over 1 MB"));
            }
        }
        Ok(block)
    }

    fn start(head: FrameHeader, mut payload: &[u8]) -> Option<Self> {
        if head.flags & PADDED != 0 {
            let (&padding, rest) = payload.split_first()?;
            payload = &rest[..rest.len().checked_sub(padding.into())?];
        }
        let mut priority = None;
        if head.flags & PRIORITY != 0 {
            let (&bytes, rest) = payload.split_first_chunk()?;
            (priority, payload) = (Some(bytes), rest);
        }
        let ends_stream = head.flags & END_STREAM != 0;
        Some(Self { stream: head.stream, ends_stream, priority, fields: payload.to_vec() })
    }

    pub(super) fn frames(&self) -> Vec<u8> {
        let payload =
            [self.priority.as_ref().map_or(&[][..], |bytes| bytes), &self.fields].concat();
        let mut kind = HEADERS;
        let mut flags =
            if self.ends_stream { END_STREAM } else { 0 } | self.priority.map_or(0, |_| PRIORITY);
        let (mut frames, mut rest) = (Vec::new(), &payload[..]);
        while rest.len() > SAFE_LENGTH {
            let (now, later) = rest.split_at(SAFE_LENGTH);
            frames.extend(frame(kind, flags, self.stream, now));
            (kind, flags, rest) = (CONTINUATION, 0, later);
        }
        frames.extend(frame(kind, flags | END_HEADERS, self.stream, rest));
        frames
    }
}

pub(super) fn invalid_data(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.to_string())
}
