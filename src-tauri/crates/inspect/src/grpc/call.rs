//! Makes one gRPC call with a given `:authority`, to see whether the server accepts it.

use std::io;
use std::path::Path;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::time::{Instant, timeout_at};

use super::frame::{
    ACK, DATA, END_STREAM, FrameHeader, GOAWAY, HEADERS, HeaderBlock, PREFACE, RST_STREAM,
    SETTINGS, frame,
};
use super::headers::{HpackReader, HpackWriter};
use super::socket::{self, Stream};
use crate::grpc::diagnosis::CallOutcome::{
    self, Answered, NotHttp2, Rejected, Silent, Unreachable,
};

/// It changes nothing, and a server that lacks it says so in an answer, which is all that is needed.
const METHOD: &str = "/grpc.health.v1.Health/Check";
const EMPTY_MESSAGE: [u8; 5] = [0; 5];
const STREAM: u32 = 1;
const ERRORS: [&str; 10] = [
    "NO_ERROR",
    "PROTOCOL_ERROR",
    "INTERNAL_ERROR",
    "FLOW_CONTROL_ERROR",
    "SETTINGS_TIMEOUT",
    "STREAM_CLOSED",
    "FRAME_SIZE_ERROR",
    "REFUSED_STREAM",
    "CANCEL",
    "COMPRESSION_ERROR",
];

pub async fn call(path: &Path, authority: &str, deadline: Instant) -> CallOutcome {
    let calling = async {
        match socket::connect(path).await {
            Ok(stream) => exchange(stream, authority).await,
            Err(error) => Ok(Unreachable(error.to_string())),
        }
    };
    let outcome = timeout_at(deadline, calling).await.unwrap_or(Ok(Silent));
    outcome.unwrap_or_else(|error| Rejected(error.to_string()))
}

async fn exchange(stream: Stream, authority: &str) -> io::Result<CallOutcome> {
    let fields = [
        (":method", "POST"),
        (":scheme", "http"),
        (":path", METHOD),
        (":authority", authority),
        ("content-type", "application/grpc"),
        ("te", "trailers"),
    ];
    let fields =
        HpackWriter::default().write(&fields.map(|(name, value)| (name.into(), value.into())));
    let request = HeaderBlock { stream: STREAM, ends_stream: false, priority: None, fields };
    let body = frame(DATA, END_STREAM, STREAM, &EMPTY_MESSAGE);
    let mut stream = BufReader::new(stream);
    let opening = [PREFACE, &frame(SETTINGS, 0, 0, &[]), &request.frames(), &body].concat();
    stream.write_all(&opening).await?;

    let mut next = FrameHeader::read(&mut stream).await.ok().flatten();
    if next.is_none_or(|first| first.kind != SETTINGS || first.stream != 0) {
        return Ok(NotHttp2);
    }
    while let Some(head) = next {
        if head.kind == HEADERS {
            let fields =
                HpackReader::new().read(&HeaderBlock::read(head, &mut stream).await?.fields)?;
            let status = fields.iter().find(|(name, _)| name == b":status");
            let status =
                status.map(|(_, value)| String::from_utf8_lossy(value)).unwrap_or_default();
            let answer = format!("HTTP status {status}");
            return Ok(if status == "400" { Rejected(answer) } else { Answered(answer) });
        }
        let payload = head.payload(&mut stream).await?;
        match head.kind {
            RST_STREAM => return Ok(Rejected(format!("RST_STREAM with {}", error(&payload, 0)))),
            GOAWAY => return Ok(Rejected(format!("GOAWAY with {}", error(&payload, 4)))),
            // A server that has answered and closed fails this write, and its answer is still to be read.
            SETTINGS if head.flags & ACK == 0 => {
                drop(stream.write_all(&frame(SETTINGS, ACK, 0, &[])).await)
            }
            _ => {}
        }
        next = FrameHeader::read(&mut stream).await?;
    }
    Ok(Rejected("the connection was closed".to_owned()))
}

fn error(payload: &[u8], at: usize) -> String {
    let code = payload.get(at..).and_then(<[u8]>::first_chunk);
    let code = code.map_or(u32::MAX, |&code| u32::from_be_bytes(code));
    ERRORS.get(code as usize).map_or_else(|| format!("error {code}"), |&name| name.to_owned())
}
