//! Whether a script can do without one of its commands.
//!
//! This looks only at the nearest lines, and in doubt says that a command is needed: a spare one that
//! does nothing is harmless, and a missing one stops the whole file.

use std::path::Path;

/// Words after which a POSIX shell needs at least one command before the block goes on or ends.
const OPENERS: [&str; 8] = ["if", "elif", "then", "else", "while", "until", "do", "{"];
const CLOSERS: [&str; 9] = ["then", "elif", "else", "fi", "do", "done", "end", "}", ")"];
/// Without `do` or `{`, the body of each is the next command.
const SHORT_FORMS: [&str; 4] = ["for", "select", "repeat", "function"];

/// The language of a start-up file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScriptLanguage {
    /// sh, bash and zsh.
    Posix,
    Fish,
    PowerShell,
}

impl ScriptLanguage {
    pub(crate) fn of(file: &Path) -> Self {
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("fish") => Self::Fish,
            Some("ps1") => Self::PowerShell,
            _ => Self::Posix,
        }
    }

    /// A command that does nothing, and that may follow `above`.
    pub(crate) fn no_op(self, above: &str) -> &'static str {
        match self {
            // The body of a function has to be a compound command.
            Self::Posix if last_code(above).any(is_function_heading) => "{ :; }",
            Self::Posix => ":",
            Self::Fish => "true",
            Self::PowerShell => "$null",
        }
    }

    /// Whether `above` and `below` would break, or run into each other, with nothing between them.
    pub(crate) fn needs_a_command(self, above: &str, below: &str) -> bool {
        // Only the POSIX shells forbid an empty block.
        let would_be_empty = self == Self::Posix && last_code(above).any(opens) && closes(below);
        would_be_empty || last_code(above).any(|code| self.continues(code))
    }

    /// Whether the command between `above` and `below` is the first or last of a block, or is part of
    /// a longer command.
    pub(crate) fn is_wrapped(self, above: &str, below: &str) -> bool {
        closes(below) || last_code(above).any(|code| opens(code) || self.continues(code))
    }

    fn continues(self, code: &str) -> bool {
        let first = last_statement(code).split_whitespace().next().unwrap_or_default();
        let last = last_word(code);
        ["&&", "|", "|&"].iter().any(|operator| code.ends_with(operator))
            || match self {
                Self::Posix => {
                    let is_short_form = SHORT_FORMS.contains(&first) && !code.ends_with('}');
                    last == "!" || is_function_heading(code) || is_short_form && !opens(code)
                }
                Self::Fish => ["and", "or", "not", "!", "if", "while"].contains(&last),
                Self::PowerShell => code.ends_with('='),
            }
    }
}

/// The last line that has code, cut at each `#` that may start a comment, and whole.
fn last_code(script: &str) -> impl Iterator<Item = &str> {
    let line = script.lines().map(str::trim).rfind(|line| is_code(line)).unwrap_or_default();
    let cuts = line.match_indices('#').map(|(at, _)| at).chain([line.len()]);
    cuts.map(|at| line[..at].trim_end_matches(['\\', ';', ' ', '\t']))
}

fn is_code(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#') && line != "\\"
}

fn last_statement(code: &str) -> &str {
    code.rsplit(';').next().unwrap_or(code)
}

fn last_word(code: &str) -> &str {
    code.rsplit([' ', '\t', ';', '&', '|', ')']).next().unwrap_or(code)
}

fn opens(code: &str) -> bool {
    OPENERS.contains(&last_word(code)) || code.ends_with(['{', '('])
}

fn closes(script: &str) -> bool {
    let line = script.lines().map(str::trim).find(|line| is_code(line)).unwrap_or_default();
    let word = line.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    CLOSERS.contains(&word) || line.get(..1).is_some_and(|sign| CLOSERS.contains(&sign))
}

/// `name()` or `function name`, but not `array=()`.
fn is_function_heading(code: &str) -> bool {
    let name = code.strip_suffix(')').and_then(|rest| rest.trim_end().strip_suffix('('));
    let words: Vec<_> = last_statement(code).split_whitespace().collect();
    name.is_some_and(|name| !name.ends_with(['=', '$']))
        || matches!(words[..], ["function", name] if !name.ends_with('{'))
}
