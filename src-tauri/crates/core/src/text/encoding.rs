//! The one place where bytes become text. The byte order mark names the encoding, and without one it
//! is UTF-8. Nothing is guessed. What is not valid reads as U+FFFD.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Problem;

const REPLACEMENT: &str = "\u{fffd}";

/// For text that is only read. [`Text`] is for a file that will be written back.
pub fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// For a program that is known to print UTF-16 without a byte order mark.
pub fn decode_utf16le(bytes: &[u8]) -> String {
    UTF_16LE.decode(bytes).0.into_owned()
}

/// Like [`decode`], for a stream of any size. It yields valid UTF-8.
pub fn decode_stream(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).build(bytes)
}

/// A file's text, which goes back to disk in the encoding that it came in. It has no `Debug`, since
/// files hold secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text {
    content: String,
    /// What the byte order mark names, if there is one.
    bom: Option<&'static Encoding>,
    /// The bytes behind each U+FFFD of `content`, in order. Empty if the whole file is valid.
    replaced: Vec<Vec<u8>>,
}

impl Text {
    /// Accepts valid UTF-8, or UTF-16 with a byte order mark, with LF or CRLF line endings.
    pub fn decode(bytes: &[u8]) -> Result<Self, Problem> {
        let text = Self::decode_leniently(bytes)?;
        if text.replaced.is_empty() { Ok(text) } else { Err(unreadable(&text.content)) }
    }

    /// Also accepts stray bytes in UTF-8, such as a Windows-1252 letter in a comment, for formats whose
    /// own programs do. [`Self::encode`] puts them back.
    pub fn decode_leniently(bytes: &[u8]) -> Result<Self, Problem> {
        let (content, encoding, has_errors) = UTF_8.decode(bytes);
        if content.contains('\0') || has_errors && encoding != UTF_8 {
            return Err(unreadable(&content));
        }
        check_line_ends(&content)?;
        let mut replaced = Vec::new();
        if has_errors {
            for chunk in bytes.utf8_chunks() {
                replaced.extend(chunk.valid().matches(REPLACEMENT).map(Vec::from));
                if !chunk.invalid().is_empty() {
                    replaced.push(chunk.invalid().to_vec());
                }
            }
        }
        let bom = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Ok(Self { content: content.into_owned(), bom, replaced })
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// The bytes of an edited version of this text. Fails if the edit has touched a stray byte, whose
    /// meaning is unknown.
    pub fn encode(&self, edited: &str) -> Result<Vec<u8>, Problem> {
        let text = if self.bom.is_some() { format!("\u{feff}{edited}") } else { edited.to_owned() };
        if self.bom == Some(UTF_16LE) {
            Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
        } else if self.bom == Some(UTF_16BE) {
            Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
        } else if self.replaced.is_empty() {
            Ok(text.into_bytes())
        } else if text.matches(REPLACEMENT).count() == self.replaced.len() {
            let strays = self.replaced.iter().map(Vec::as_slice).chain([&[][..]]);
            let parts = text.split(REPLACEMENT).zip(strays);
            Ok(parts
                .flat_map(|(valid, stray)| [valid.as_bytes(), stray])
                .collect::<Vec<_>>()
                .concat())
        } else {
            Err(Problem::new(
                "A line that must change has a character that is not UTF-8. Save the file as UTF-8, then try again.",
            ))
        }
    }
}

fn unreadable(content: &str) -> Problem {
    Problem::new("The file is neither UTF-8 nor UTF-16 with a byte order mark. Save it as UTF-8.")
        .at_offset(content, content.find(['\0', '\u{fffd}']).unwrap_or(0))
}

/// Rejects a text in which most lines end with a lone carriage return. Shells, git and most other programs
/// take it for one line, and an editor shows many, so no reading would be what the user expects.
pub fn check_line_ends(text: &str) -> Result<(), Problem> {
    let lone = text.split('\n').map(|line| line.trim_end_matches('\r').matches('\r').count());
    let unended = usize::from(text.ends_with('\r'));
    if lone.sum::<usize>() + unended > text.matches('\n').count() {
        return Err(Problem::new(
            "Its lines end with a carriage return alone (CR). Save the file with LF or CRLF line endings.",
        ));
    }
    Ok(())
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
            let streamed = std::io::read_to_string(decode_stream(bytes)).unwrap();
            assert_eq!([text.as_str(), &decode(bytes), &streamed], ["aë"; 3]);
            assert_eq!(text.encode("aë").unwrap(), bytes);
        }
        assert_eq!(decode_utf16le(b"a\0\xeb\0"), "aë");
    }

    #[test]
    fn says_where_a_file_is_unreadable() {
        for (bytes, line) in [(&b"a\nZo\xeb"[..], 2), (b"a\0b\0", 1), (b"\xff\xfe\n\0a", 2)] {
            assert_eq!(Text::decode(bytes).err().unwrap().line, Some(line));
        }
    }

    #[test]
    fn an_edit_keeps_stray_bytes_or_fails() {
        let text = Text::decode_leniently(b"# Zo\xeb \xef\xbf\xbd\na=1\nb=\xe9\n").unwrap();
        let edit = |old, new| text.encode(&text.as_str().replace(old, new));
        assert_eq!(edit("a=1", "a=é").unwrap(), b"# Zo\xeb \xef\xbf\xbd\na=\xc3\xa9\nb=\xe9\n");
        assert!(edit("b=\u{fffd}", "b=2").unwrap_err().message.contains("not UTF-8"));
    }

    #[test]
    fn a_stray_carriage_return_is_no_line_end() {
        for text in ["", "a", "a\r\nb\r", "a\r\r\nb\r\r\n", "bind '\r'\nb\n"] {
            assert_eq!(check_line_ends(text), Ok(()), "{text:?}");
        }
        for text in ["a\r", "a\rb", "a\rb\rc\n"] {
            assert!(check_line_ends(text).is_err(), "{text:?}");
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
                prop_assert_eq!(text.encode(text.as_str()).unwrap(), bytes);
            }
        }
    }
}
