//! Finds passwords in a log, also where an error has echoed a piece of one.

use std::ops::Range;
use std::sync::LazyLock;

use clearway_core::redact::MASK;
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::pattern;

/// A shorter piece would mask innocent words.
const SHORTEST_PIECE: usize = 4;
const MAX_KNOWN: usize = 256;

/// The first group of each is the secret.
static FORMS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        // user:password@host, with or without a scheme.
        r#"[\w.%$-]:([^\s/"'][^\s"]*)@[\w\[]"#,
        // A password in a URL that has a space, quote or line break in it, or starts with a slash.
        r#"://[^\s/:"'\[]*\n?[^\s/:"'\[]*:(\n?(?:\d*[^\s\d/"':,;.)\]?\\]|/[^/]|\d+\n)[^@\n]{0,40}(?:\n[^@\s]{0,60})?)@"#,
        // A URL that a parser has cut off in the password.
        r#"://[^\s/:@"'\[]+:(\d*[^\s\d/"'@:,;.()<>\]?\\][^\s"'@]*)"#,
        r#"(?i)(?:(?:invalid|bad|nonnumeric) port:? \\?["']:?|URL escape \\?"|failed to parse: '[^\s:']+:)([^\s"'\\/][^\s"'\\]*)"#,
        r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["'\[]*(?:basic|bearer|ntlm|negotiate)\s+([\w.+/=~-]+)"#,
        r#"(?i)(?:pass(?:word|wd)?|pwd|secret|token|signature|credential|api[_-]?key|[?&]sig)\\?["']?(?:=|"\s*:\s*|:[ \t]+)(\\?"[^"\n]+"|'[^'\n]+'|[^\s"'&]+)"#,
        r#"(?:--(?:proxy-)?password[ =]|(?:--(?:proxy-)?user[ =]|\s-[uU] ?)["']?[^\s:]+:)([^\s"']+)"#,
    ]
    .map(pattern)
});

/// What follows "failed to fetch token:" is an error, and no token.
static PROSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\s)(?:token|secret|credential|signature):\s+$"));
/// Names that only end like a password's.
static LOOK_ALIKE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:\b(?:OLD)?PWD|(?i:bypass))["':=\s]+$"#));

/// The passwords seen so far, in lower case and longest first.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// The part `shown` of a text. The rest is read too, since a password may begin or end there.
    pub(super) fn mask(&mut self, text: &str, shown: Range<usize>) -> String {
        let (mut masked, mut done) = (String::new(), shown.start);
        for secret in find(text) {
            self.learn(&text[secret.clone()]);
            if secret.end > done && secret.start < shown.end {
                if secret.start >= done {
                    masked += &text[done..secret.start];
                }
                if !masked.ends_with(MASK) {
                    masked += MASK;
                }
                done = secret.end.min(shown.end);
            }
        }
        masked + &text[done..shown.end]
    }

    /// Masks the known passwords wherever they stand, in any letter case, as a host's name loses its own.
    pub(super) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            let lower = text.to_ascii_lowercase();
            let places: Vec<_> = lower.match_indices(secret).map(|(at, _)| at).collect();
            places.into_iter().rev().for_each(|at| text.replace_range(at..at + secret.len(), MASK));
        }
        text
    }

    pub(super) fn knows(&self, word: &str) -> bool {
        self.0.iter().any(|secret| secret.eq_ignore_ascii_case(word))
    }

    fn learn(&mut self, secret: &str) {
        let secret = secret.trim_matches(['"', '\'', '\\']).replace('\n', "");
        let decoded = percent_decode_str(&secret).decode_utf8_lossy();
        let pieces = secret.split(['#', '/', '?', '@', ':', '\\']);
        for piece in [secret.as_str(), &decoded].into_iter().chain(pieces) {
            if piece.len() >= SHORTEST_PIECE && !self.knows(piece) && self.0.len() < MAX_KNOWN {
                self.0.push(piece.to_ascii_lowercase());
            }
        }
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

/// In order of their starts. They may overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    let all = FORMS.iter().flat_map(|form| form.captures_iter(text));
    let all = all.filter_map(|found| Some(found.get(1)?.range()));
    let mut secrets: Vec<_> = all.filter(|range| !is_innocent(text, range)).collect();
    secrets.sort_by_key(|range| range.start);
    secrets
}

/// An image's digest and an npm scope follow an `@` too.
fn is_innocent(text: &str, range: &Range<usize>) -> bool {
    let (found, after) = (&text[range.clone()], &text[range.end..]);
    let is_scope = found.ends_with('/') && found.starts_with(|c: char| c.is_ascii_digit());
    let is_word = found.trim_end_matches([':', ',']).chars().all(|c| c.is_ascii_alphabetic());
    let lead = &text[text.floor_char_boundary(range.start.saturating_sub(20))..range.start];
    after.starts_with("@sha256:")
        || is_scope
        || is_word && PROSE.is_match(lead)
        || LOOK_ALIKE.is_match(lead)
}
