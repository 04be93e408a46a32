//! Turns a stream of any size and encoding into passages of clean text.

mod line;
mod passage;
mod wrap;

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::line::Line;
pub(super) use self::passage::{Passage, Quote};

/// A longer line is read in pieces, and nothing of it is lost.
const MAX_PIECE: u64 = 16 << 10;
const PASSAGE_BYTES: usize = 128 << 10;
/// Carried into the next passage, so that an error keeps the lines before it.
const OVERLAP_BYTES: usize = 2 << 10;

pub(super) fn passages(log: impl Read, mut take: impl FnMut(&Passage)) -> io::Result<()> {
    let mut text = BufReader::new(decoded(log)?);
    let (mut lines, mut size) = (Vec::<Line>::new(), 0);
    let (mut piece, mut number, mut continues) = (Vec::new(), 1, false);
    while text.by_ref().take(MAX_PIECE).read_until(b'\n', &mut piece)? > 0 {
        line::clean(&String::from_utf8_lossy(&piece), number, continues, &mut lines);
        continues = piece.last() != Some(&b'\n');
        number += u64::from(!continues);
        size += piece.len();
        piece.clear();
        if size >= PASSAGE_BYTES {
            take(&Passage::of(&lines));
            size = 0;
            let is_enough = |line: &Line| {
                size += line.text.len() + 1;
                size >= OVERLAP_BYTES
            };
            let first_kept = lines.iter().rposition(is_enough).unwrap_or(0);
            lines.drain(..first_kept);
        }
    }
    take(&Passage::of(&lines));
    Ok(())
}

fn decoded(mut log: impl Read) -> io::Result<impl Read> {
    let mut head = Vec::new();
    log.by_ref().take(4).read_to_end(&mut head)?;
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(unmarked_utf16(&head)).utf8_passthru(true).strip_bom(true);
    Ok(decoder.build(io::Cursor::new(head).chain(log)))
}

/// `wsl.exe` writes UTF-16 with no byte order mark.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    match head {
        [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
        _ => None,
    }
}
