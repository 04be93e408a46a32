//! Finds passwords in a log, also where an error has echoed a piece of one.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
// `regex` would add megabytes to the background service, whose log is masked with these patterns.
use regex_lite::Regex;

use super::url::{MASK, mask_text};

/// A shorter piece would mask ordinary words.
const MIN_PIECE: usize = 4;
const MAX_KNOWN: usize = 256;

/// The ways in which a secret is written. The first group of each pattern is the secret. A pattern is
/// slow, so it runs only on a text that has one of the words before it. `\w` is ASCII here.
#[rustfmt::skip]
static FORMS: LazyLock<[(&[&str], Regex); 7]> = LazyLock::new(|| [
    // user:password@host, with or without a scheme.
    (&["@"][..], r#"[\w\x80-\x{10FFFF}.%$-]:([^\s/"'][^\s"]*)@[\w\x80-\x{10FFFF}\[]"#),
    // A password in a URL that has a space, quote or line break in it, or starts with a slash.
    (&["@"], r#"://[^\s/:"'\[]*\n?[^\s/:"'\[]*:(\n?(?:\d*[^\s\d/"':,;.)\]?\\]|/[^/]|\d+\n)[^@\n]{0,40}(?:\n[^@\s]{0,60})?)@"#),
    // A URL that a parser has cut off in the password.
    (&["://"], r#"://[^\s/:@"'\[]+:(\d*[^\s\d/"'@:,;.()<>\]?\\][^\s"'@]*)"#),
    (&["port", "escape", "parse"], r#"(?i)(?:(?:invalid|bad|nonnumeric) port:? \\?["']:?|URL escape \\?"|failed to parse: '[^\s:']+:)([^\s"'\\/][^\s"'\\]*)"#),
    (&["authorization"], r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["'\[]*(?:basic|bearer|ntlm|negotiate)\s+([\w\x80-\x{10FFFF}.+/=~-]+)"#),
    (&["pass", "pwd", "secret", "token", "sig", "credential", "key"], r#"(?i)(?:pass(?:word|wd)?|pwd|secret|token|signature|credential|api[_-]?key|[?&]sig)\\?["']?(?:=|"\s*:\s*|:[ \t]+)(\\?"[^"\n]+"|'[^'\n]+'|[^\s"'&]+)"#),
    (&["-password", "-u"], r#"(?:--(?:proxy-)?password[ =]|(?:--(?:proxy-)?user[ =]|\s-[uU] ?)["']?[^\s:]+:)([^\s"']+)"#),
].map(|(words, source)| (words, pattern(source))));

/// What follows "failed to fetch token:" is an error, and no token.
static PROSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\s)(?:token|secret|credential|signature):\s+$"));
/// Names that only end like a password's.
static LOOK_ALIKE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:(?:^|[^\w\x80-\x{10FFFF}])(?:OLD)?PWD|(?i:bypass))["':=\s]+$"#));

/// A URL's query, and a run of letters and digits that is too long to be a word.
static QUERY_OR_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(://[^\s?]*\?)[^\s"']+|[A-Za-z0-9+_]{32,}=*"#));

/// Masks the passwords and tokens in one line of Clearway's own log.
pub fn mask_log(line: &str) -> String {
    Redactor::default().mask_all(&mask_text(line))
}

/// Masks a text that will leave the computer: also the repeats of a password, the queries of URLs, and
/// anything that looks like a key.
pub fn mask_report(text: &str) -> String {
    let mut redactor = Redactor::default();
    let masked: String = text.split_inclusive('\n').map(|line| redactor.mask_all(line)).collect();
    QUERY_OR_KEY.replace_all(&redactor.mask_known(&masked), format!("${{1}}{MASK}")).into_owned()
}

/// Masks a log piece by piece, and remembers the secrets that it finds.
#[derive(Default)]
pub struct Redactor {
    /// In lower case, longest first.
    known: Vec<String>,
}

impl Redactor {
    pub fn mask_all(&mut self, text: &str) -> String {
        self.mask(text, 0..text.len())
    }

    /// Returns the part `shown` of a text, masked. The rest is read too, since a password may begin or end there.
    pub fn mask(&mut self, text: &str, shown: Range<usize>) -> String {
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

    /// Masks the secrets found so far, in any letter case: a parser may have taken one for a host name,
    /// and put it in lower case.
    pub fn mask_known(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.known {
            let (mut masked, mut done) = (String::new(), 0);
            for (at, _) in text.to_ascii_lowercase().match_indices(secret) {
                masked.extend([&text[done..at], MASK]);
                done = at + secret.len();
            }
            text = masked + &text[done..];
        }
        text
    }

    pub fn knows(&self, word: &str) -> bool {
        self.known.iter().any(|secret| secret.eq_ignore_ascii_case(word))
    }

    fn learn(&mut self, secret: &str) {
        let secret = secret.trim_matches(['"', '\'', '\\']).replace('\n', "");
        let decoded = percent_decode_str(&secret).decode_utf8_lossy();
        let pieces = secret.split(['#', '/', '?', '@', ':', '\\']);
        for piece in [secret.as_str(), &decoded].into_iter().chain(pieces) {
            if piece.len() >= MIN_PIECE && !self.knows(piece) && self.known.len() < MAX_KNOWN {
                self.known.push(piece.to_ascii_lowercase());
            }
        }
        self.known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

/// In order of their starts. They may overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let forms = FORMS.iter().filter(|(words, _)| words.iter().any(|word| lower.contains(word)));
    let all = forms.flat_map(|(_, form)| form.captures_iter(text));
    let all = all.filter_map(|found| Some(found.get(1)?.range()));
    let mut secrets: Vec<_> = all.filter(|range| !is_false_match(text, range)).collect();
    secrets.sort_by_key(|range| range.start);
    secrets
}

/// An image's digest and an npm scope follow an `@` too.
fn is_false_match(text: &str, range: &Range<usize>) -> bool {
    let (found, after) = (&text[range.clone()], &text[range.end..]);
    let is_scope = found.ends_with('/') && found.starts_with(|c: char| c.is_ascii_digit());
    let is_word = found.trim_end_matches([':', ',']).chars().all(|c| c.is_ascii_alphabetic());
    let lead = &text[text.floor_char_boundary(range.start.saturating_sub(20))..range.start];
    after.starts_with("@sha256:")
        || is_scope
        || is_word && PROSE.is_match(lead)
        || LOOK_ALIKE.is_match(lead)
}

#[expect(clippy::expect_used, reason = "the patterns are constants, which the tests compile")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_line_loses_its_secrets_only() {
        for (line, masked) in [
            ("via http://al:hun ter2@p:1", "via http://al:****@p:1"),
            ("Proxy-Authorization: Basic YWw6eA==", "Proxy-Authorization: Basic ****"),
            ("GET /a?sig=abc&b=1", "GET /a?sig=****&b=1"),
            ("curl -U al:hunter2 a.test", "curl -U al:**** a.test"),
            ("invalid port \":hunter2\"", "invalid port \":****\""),
            ("数据库PWD=hunter2 PWD=/home/al", "数据库PWD=**** PWD=/home/al"),
            (
                "http://p:1 failed to fetch token: timeout",
                "http://p:1 failed to fetch token: timeout",
            ),
        ] {
            assert_eq!(mask_log(line), masked);
        }
    }

    #[test]
    fn names_outside_ascii_do_not_hide_a_password() {
        assert_eq!(mask_report("josé:hunter2@прокси, HUNTER2"), "josé:****@прокси, ****");
    }
}
