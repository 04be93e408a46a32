//! The two spellings that Go's reader takes and libyaml refuses: `\'` between double quotes, and a plain
//! scalar that ends with a colon inside brackets, as in `[fe80::, b]`.
//!
//! The parser is shown an ordinary letter in place of that backslash or colon, wherever it stands.

use std::borrow::Cow;

use super::events::ScalarStyle;

/// Unicode keeps these for a program's own use.
const BACKSLASH: char = '\u{fdd0}';
const COLON: char = '\u{fdd1}';
const EXTRA_BYTES: usize = COLON.len_utf8() - 1;

/// A text as the parser gets it.
pub(super) struct Substituted<'t> {
    pub(super) text: Cow<'t, str>,
    /// Where the substitutes are in `text`, in order.
    offsets: Vec<usize>,
}

impl<'t> Substituted<'t> {
    pub(super) fn new(original: &'t str) -> Self {
        let (mut text, mut offsets, mut done) = (String::new(), Vec::new(), 0);
        for (at, found) in original.match_indices(['\\', ':']) {
            let (before, after) = (&original[..at], &original[at + 1..]);
            let is_escaped = || (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
            let ends_a_word = |c: char| !c.is_whitespace() && !"\"'[]{},".contains(c);
            let substitute = match found {
                "\\" if after.starts_with('\'') && !is_escaped() => BACKSLASH,
                ":" if after.starts_with([',', ']', '}']) && before.ends_with(ends_a_word) => COLON,
                _ => continue,
            };
            text += &original[done..at];
            offsets.push(text.len());
            text.push(substitute);
            done = at + 1;
        }
        if offsets.is_empty() || original.contains([BACKSLASH, COLON]) {
            return Self { text: original.into(), offsets: Vec::new() };
        }
        Self { text: (text + &original[done..]).into(), offsets }
    }

    /// The place in the original.
    pub(super) fn offset(&self, parsed: usize) -> usize {
        parsed - EXTRA_BYTES * self.offsets.partition_point(|&at| at < parsed)
    }

    /// A scalar's value as Go reads it in the original.
    pub(super) fn value(&self, parsed: String, style: ScalarStyle) -> String {
        if self.offsets.is_empty() {
            return parsed;
        }
        let backslash = if style == ScalarStyle::DoubleQuoted { "" } else { "\\" };
        parsed.replace(BACKSLASH, backslash).replace(COLON, ":")
    }
}
