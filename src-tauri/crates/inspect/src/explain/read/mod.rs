//! Turns a stream of any size into passages of clean text.

mod line;
mod passage;
mod wrap;

use std::io::{self, BufRead, BufReader, Read};

use clearway_core::text::decode_stream;

use self::line::Line;
pub(super) use self::passage::{Passage, Quote};

/// A longer line is read in pieces, and nothing of it is lost.
const MAX_PIECE: u64 = 16 << 10;
const PASSAGE_BYTES: usize = 128 << 10;
/// Carried into the next passage, so that an error keeps the lines before it.
const OVERLAP_BYTES: usize = 2 << 10;

pub(super) fn passages(log: impl Read, mut take: impl FnMut(&Passage)) -> io::Result<()> {
    let mut text = BufReader::new(decode_stream(log));
    let (mut lines, mut size) = (Vec::<Line>::new(), 0);
    let (mut piece, mut number, mut continues) = (Vec::new(), 1, false);
    while text.by_ref().take(MAX_PIECE).read_until(b'\n', &mut piece)? > 0 {
        size += piece.len();
        // A terminal shows no NUL, and they would split the words of what `wsl.exe` has printed.
        piece.retain(|&byte| byte != 0);
        line::clean(&String::from_utf8_lossy(&piece), number, continues, &mut lines);
        continues = piece.last() != Some(&b'\n');
        number += u64::from(!continues);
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
