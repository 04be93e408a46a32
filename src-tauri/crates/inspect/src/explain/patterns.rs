//! Compiles the regular expressions that are written in this crate.

use regex::Regex;

pub(crate) fn pattern(source: &str) -> Regex {
    valid(Regex::new(source))
}

/// One pattern for any of the wordings, to match against a passage's dense form.
pub(super) fn any_of(wordings: &[&str]) -> String {
    format!("(?-u){}", wordings.join("|").replace([' ', '_'], ""))
}

#[expect(clippy::expect_used, reason = "every pattern is a constant, which the tests compile")]
pub(super) fn valid<T>(compiled: Result<T, regex::Error>) -> T {
    compiled.expect("a valid pattern")
}
