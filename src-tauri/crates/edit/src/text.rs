//! A file's text, which goes back to disk in the encoding that it came in.

use std::ops::Range;
use std::path::Path;

use clearway_core::problem::Problem;
use clearway_core::text::check_line_ends;

use crate::{Error, file};

const MARK: char = '\u{feff}';

/// Has no `Debug`, since files hold secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text {
    content: String,
    encoding: Encoding,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Encoding {
    #[default]
    Utf8,
    MarkedUtf8,
    Utf16Le,
    Utf16Be,
    /// Some older code page, read as one character a byte.
    Bytes,
}

/// Reads UTF-8, or UTF-16 with a byte order mark. `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Text>, Error> {
    let decode = |bytes: Vec<u8>| Text::decode(&bytes).map_err(|problem| problem.in_file(path));
    Ok(file::read(path)?.map(decode).transpose()?)
}

impl Text {
    /// Takes UTF-8, or UTF-16 with a byte order mark, with LF or CRLF line ends.
    pub fn decode(bytes: &[u8]) -> Result<Self, Problem> {
        Self::unicode(bytes)?.checked()
    }

    /// Also takes an older code page, for formats whose readers do. Its letters show as Latin-1.
    pub fn decode_leniently(bytes: &[u8]) -> Result<Self, Problem> {
        match Self::unicode(bytes) {
            Err(_) if !bytes.contains(&0) => {
                Self { content: latin1(bytes), encoding: Encoding::Bytes }
            }
            text => text?,
        }
        .checked()
    }

    fn checked(self) -> Result<Self, Problem> {
        check_line_ends(&self.content).map(|()| self)
    }

    fn unicode(bytes: &[u8]) -> Result<Self, Problem> {
        let (content, encoding) = match bytes {
            [0xff, 0xfe, rest @ ..] => (utf16(rest, u16::from_le_bytes)?, Encoding::Utf16Le),
            [0xfe, 0xff, rest @ ..] => (utf16(rest, u16::from_be_bytes)?, Encoding::Utf16Be),
            [0xef, 0xbb, 0xbf, rest @ ..] => (utf8(rest)?, Encoding::MarkedUtf8),
            _ => (utf8(bytes)?, Encoding::Utf8),
        };
        match content.find('\0') {
            Some(offset) => Err(unreadable(&content[..offset])),
            None => Ok(Self { content, encoding }),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// How `text` reads once it is in this file. Only an older code page makes a difference.
    pub(crate) fn spelling(&self, text: &str) -> String {
        if self.encoding == Encoding::Bytes { latin1(text.as_bytes()) } else { text.to_owned() }
    }

    /// `content` in this file's encoding.
    pub(crate) fn encode(&self, content: &str) -> Vec<u8> {
        let marked = || format!("{MARK}{content}");
        match self.encoding {
            Encoding::Utf8 => content.into(),
            Encoding::MarkedUtf8 => marked().into(),
            Encoding::Utf16Le => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Encoding::Bytes => content.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
        }
    }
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

fn utf8(bytes: &[u8]) -> Result<String, Problem> {
    String::from_utf8(bytes.to_vec()).map_err(|error| {
        unreadable(&String::from_utf8_lossy(&bytes[..error.utf8_error().valid_up_to()]))
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, odd) = bytes.as_chunks();
    let mut content = String::new();
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        content.push(decoded.map_err(|_| unreadable(&content))?);
    }
    if odd.is_empty() { Ok(content) } else { Err(unreadable(&content)) }
}

fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn unreadable(readable: &str) -> Problem {
    Problem::new("this is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8")
        .at_offset(readable, readable.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_each_encoding() {
        for bytes in [
            &b"a\xc3\xab"[..],
            b"\xef\xbb\xbfa\xc3\xab",
            b"\xff\xfea\0\xeb\0",
            b"\xfe\xff\0a\0\xeb",
        ] {
            let text = Text::decode(bytes).unwrap();
            assert_eq!(text.as_str(), "aë");
            assert_eq!(text.encode("aë"), bytes);
        }
    }

    #[test]
    fn places_what_it_cannot_read() {
        for (bytes, line) in [(&b"a\nZo\xeb"[..], 2), (b"a\0b\0", 1), (b"\xff\xfe\n\0a", 2)] {
            assert_eq!(Text::decode(bytes).err().unwrap().line, Some(line));
        }
    }

    proptest! {
        #[test]
        fn whatever_it_reads_it_writes_back(
            mark in prop::sample::select(vec![&b""[..], b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]),
            rest: Vec<u8>,
        ) {
            let bytes = [mark, &rest].concat();
            if let Ok(text) = Text::decode_leniently(&bytes) {
                prop_assert_eq!(text.encode(text.as_str()), bytes);
            }
        }
    }
}
