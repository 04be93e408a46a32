//! Strips what terminals and log collectors add to a line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::explain::pattern;

/// Also as logs and pagers spell the escape character out.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\\e|\^\[|#033|␛|\u{FFFD})\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B",
    )
});

/// With the stream's name that a container runtime puts after it.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u)^(?:\[?
            (?: \d{4}[-/]\d\d[-/]\d\d[T\ ] | \d\d?[/.]\d\d?[/.]\d{4},?\  | [A-Z][a-z]{2}\ +\d\d?\  )?
            \d\d?:\d\d:\d\d (?:[.,]\d+)? (?:Z|\ ?[+-]\d\d:?\d\d|\ UTC|\ [AP]M)?
        \]?:?(?:\ std(?:out|err)\ [FP])?[\ \t])+",
    )
});

/// The fields of a JSON record that never tell of a failure.
const BOOKKEEPING: [&str; 8] =
    ["time", "ts", "timestamp", "@timestamp", "level", "severity", "stream", "caller"];

pub(super) struct Line {
    pub(super) number: u64,
    pub(super) text: String,
    /// In characters, as a terminal showed it.
    pub(super) width: usize,
    pub(super) has_timestamp: bool,
    /// Whether it is a later piece of one very long line.
    pub(super) continues: bool,
}

/// One line of JSON, or one that a progress bar has redrawn, gives several.
pub(super) fn clean(raw: &str, number: u64, mut continues: bool, lines: &mut Vec<Line>) {
    let raw = uncoloured(raw.trim_end_matches(['\r', '\n']));
    let record = json_text(without_timestamp(&raw));
    let text = record.as_deref().map_or(Cow::Borrowed(&*raw), uncoloured);
    for part in text.trim_end_matches(['\r', '\n']).split('\n').flat_map(|part| part.split('\r')) {
        let bare = if continues { part } else { without_timestamp(part) };
        let (width, has_timestamp) = (part.chars().count(), bare.len() < part.len());
        lines.push(Line { number, text: printable(bare), width, has_timestamp, continues });
        continues = false;
    }
}

fn uncoloured(text: &str) -> Cow<'_, str> {
    let may_have_some = text.contains('[') || text.contains('\x1b');
    if may_have_some { COLOUR.replace_all(text, "") } else { text.into() }
}

fn without_timestamp(text: &str) -> &str {
    &text[TIMESTAMP.find(text).map_or(0, |stamp| stamp.end())..]
}

fn printable(text: &str) -> String {
    if text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_control()) {
        return text.to_owned();
    }
    let is_hidden = |c: char| c.is_control() || matches!(c, '\u{feff}' | '\u{200b}');
    let shown = text.chars().filter(|&c| c == '\t' || !is_hidden(c));
    shown.map(|c| if c.is_whitespace() { ' ' } else { c }).collect()
}

fn json_text(line: &str) -> Option<String> {
    let record = Some(line.trim()).filter(|line| line.starts_with('{') && line.ends_with('}'))?;
    let mut parts = Vec::new();
    gather("", serde_json::from_str(record).ok()?, &mut parts);
    // A message comes before the error that it introduces.
    parts.sort_by_key(|(key, _)| !matches!(key.as_str(), "msg" | "message" | "log"));
    Some(parts.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" "))
}

fn gather(key: &str, value: Value, parts: &mut Vec<(String, String)>) {
    let name = key.to_ascii_lowercase();
    let needs_name = ["proxy", "pass", "secret", "token", "auth", "status", "code"];
    let mut push = |text: String| {
        let is_named = needs_name.iter().any(|word| name.contains(word));
        parts.push((name.clone(), if is_named { format!("{key}={text:?}") } else { text }));
    };
    match value {
        _ if BOOKKEEPING.contains(&name.as_str()) => {}
        Value::String(text) => push(text),
        Value::Number(number) if name.contains("status") || name.contains("code") => {
            push(number.to_string())
        }
        Value::Array(items) => items.into_iter().for_each(|item| gather(key, item, parts)),
        Value::Object(fields) => {
            fields.into_iter().for_each(|(key, field)| gather(&key, field, parts))
        }
        _ => {}
    }
}
