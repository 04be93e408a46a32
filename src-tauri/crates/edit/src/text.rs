//! Reads a file's text, and finds its lines.

use std::ops::Range;
use std::path::Path;

pub use clearway_core::text::Text;

use crate::{Error, file};

/// Reads UTF-8, or UTF-16 with a byte order mark. `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Text>, Error> {
    let decode = |bytes: Vec<u8>| Text::decode(&bytes).map_err(|problem| problem.in_file(path));
    Ok(file::read(path)?.map(decode).transpose()?)
}

/// The line end that `text` has first.
pub(crate) fn line_end(text: &str) -> &'static str {
    let first_line = text.split_once('\n').map(|(line, _)| line);
    if first_line.is_some_and(|line| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// `text` without one line end at its end.
pub(crate) fn chomp(text: &str) -> &str {
    let text = text.strip_suffix('\n').unwrap_or(text);
    text.strip_suffix('\r').unwrap_or(text)
}

/// `range`, with its indentation and line end if nothing else is on its lines.
pub(crate) fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1);
    let is_alone =
        text[start..range.start].trim().is_empty() && text[range.end..end].trim().is_empty();
    if is_alone { start..end } else { range }
}
