//! Writes, replaces and removes one key in the text, in the style of what is around it.

use std::net::Ipv4Addr;
use std::ops::Range;

use saphyr_parser::{Marker, ScalarStyle};

use super::document::{Kind, Node, boolean};
use crate::text::{chomp, line_end};

/// Turns the parser's lines and columns into byte offsets, quickest when asked in order.
pub(super) struct Cursor<'t> {
    text: &'t str,
    line: usize,
    column: usize,
    offset: usize,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, line: 1, column: 0, offset: 0 }
    }

    /// The text of a scalar with its quotes, of an alias, or of a collection in brackets.
    pub(super) fn range(&mut self, node: Node<'_>) -> Range<usize> {
        let from = self.seek(node.span().start);
        let to = self.seek(node.span().end).max(from);
        let mut rest = &self.text[from..to];
        while rest.starts_with(['&', '!']) {
            rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        }
        let length = match node.kind() {
            Kind::Scalar(_, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) => quoted(rest),
            Kind::Scalar(..) | Kind::Alias(_) => rest.trim_end().len(),
            Kind::List | Kind::Mapping => {
                rest.len() + usize::from(self.text[to..].starts_with([']', '}']))
            }
        };
        to - rest.len()..to - rest.len() + length
    }

    fn seek(&mut self, marker: Marker) -> usize {
        let wanted = (marker.line(), marker.col());
        if wanted < (self.line, self.column) {
            *self = Self::new(self.text);
        }
        let mut rest = self.text[self.offset..].chars();
        while (self.line, self.column) < wanted
            && let Some(c) = rest.next()
        {
            self.offset += c.len_utf8();
            self.column += 1;
            if c == '\n' || (c == '\r' && !rest.as_str().starts_with('\n')) {
                (self.line, self.column) = (self.line + 1, 0);
            }
        }
        self.offset
    }
}

/// The entry for `key` that is written in `mapping` itself, unless a later merge overrides it.
pub(super) fn own<'d>(mapping: Node<'d>, key: &str) -> Option<(Node<'d>, Node<'d>)> {
    let overrides =
        |entry| Node::merged(entry).is_some_and(|all| all.iter().any(|m| m.get(key).is_some()));
    let mut entries = mapping.entries().rev().take_while(|&entry| !overrides(entry));
    entries.find(|(name, _)| name.text() == Some(key))
}

/// The document's text with `key` set in `mapping`, or removed from it. `None` where the layout is
/// beyond this editor. The caller checks the result by parsing it.
pub(super) fn put(mapping: Node<'_>, key: &str, value: Option<&str>) -> Option<String> {
    let text = mapping.document.text;
    let (range, new) = match (own(mapping, key), value) {
        (Some(entry), Some(value)) => replace(mapping, entry, value)?,
        (Some(entry), None) => (remove(mapping, entry)?, String::new()),
        (None, Some(value)) => insert(mapping, key, value)?,
        (None, None) => return Some(text.to_owned()),
    };
    Some([text.get(..range.start)?, &new, text.get(range.end..)?].concat())
}

type Splice = (Range<usize>, String);

fn replace(mapping: Node<'_>, (key, old): (Node<'_>, Node<'_>), value: &str) -> Option<Splice> {
    if is_blank(old) {
        let key_end = range(key).end;
        let at = key_end + mapping.document.text[key_end..].find(':')? + 1;
        return Some((at..at, format!(" {}", scalar(value, ScalarStyle::Plain, is_flow(mapping)))));
    }
    let style = if old.is_null() { style(key) } else { style(old) };
    Some((range(old), scalar(value, style, is_flow(mapping))))
}

fn insert(mapping: Node<'_>, key: &str, value: &str) -> Option<Splice> {
    let text = mapping.document.text;
    let entry =
        |style, flow| format!("{}: {}", scalar(key, style, false), scalar(value, style, flow));
    if let Kind::Alias(_) = mapping.kind() {
        let alias = range(mapping);
        let merged =
            format!("{{<<: {}, {}}}", &text[alias.clone()], entry(ScalarStyle::Plain, true));
        return Some((alias, merged));
    }
    let flow = is_flow(mapping);
    let (last_key, last_value) = mapping.entries().rev().find(|&(_, value)| ends_clearly(value))?;
    let (key_start, value_end) = (range(last_key).start, range(last_value).end);
    let indent = &text[line_start(text, key_start)..key_start];
    let (at, gap) = match (flow, indent.trim().is_empty()) {
        (true, true) => (value_end, format!(",{}{indent}", line_end(text))),
        (true, false) => (value_end, ", ".to_owned()),
        (false, _) => {
            let indent = " ".repeat(indent.chars().count());
            (end_of_line(text, value_end), format!("{}{indent}", line_end(text)))
        }
    };
    Some((at..at, gap + &entry(style(last_key), flow)))
}

fn remove(mapping: Node<'_>, (key, value): (Node<'_>, Node<'_>)) -> Option<Range<usize>> {
    let text = mapping.document.text;
    let (start, end) = (range(key).start, range(value).end);
    if !is_flow(mapping) {
        return Some(chomp(&text[..line_start(text, start)]).len()..end_of_line(text, end));
    }
    match mapping.entries().take_while(|(other, _)| other.index() != key.index()).last() {
        Some((_, previous)) => Some(range(previous).end..end),
        None => Some(start..range(mapping.entries().nth(1)?.0).start),
    }
}

fn scalar(value: &str, style: ScalarStyle, flow: bool) -> String {
    let is_simple = |extra: &str| {
        value.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
            && !value.ends_with(':')
    };
    let is_word = value.starts_with(|c: char| c.is_ascii_alphabetic())
        && boolean(value).is_none()
        && !value.eq_ignore_ascii_case("null");
    let can_be_plain = (is_word || value.parse::<Ipv4Addr>().is_ok())
        && is_simple(if flow { "-._/" } else { "-._/:[]" });
    match style {
        ScalarStyle::SingleQuoted if !value.contains(char::is_control) => {
            format!("'{}'", value.replace('\'', "''"))
        }
        ScalarStyle::Plain | ScalarStyle::Literal | ScalarStyle::Folded if can_be_plain => {
            value.to_owned()
        }
        _ => serde_json::Value::from(value).to_string(),
    }
}

/// The length of the quoted scalar that `text` starts with.
fn quoted(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(rest) = bytes.get(at..) {
        match (bytes[0], rest) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => at += 2,
            (quote, [found, ..]) if quote == *found => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

pub(super) fn range(node: Node<'_>) -> Range<usize> {
    Cursor::new(node.document.text).range(node)
}

fn style(node: Node<'_>) -> ScalarStyle {
    if let Kind::Scalar(_, style) = node.kind() { *style } else { ScalarStyle::Plain }
}

/// A value that is left out has no place of its own in the text.
pub(super) fn is_blank(node: Node<'_>) -> bool {
    let written = |text: &str| Cursor::new(node.document.text).range(node).len() == text.len();
    matches!(node.kind(), Kind::Scalar(text, ScalarStyle::Plain)
        if text.is_empty() || (text == "~" && !written(text)))
}

pub(super) fn is_flow(collection: Node<'_>) -> bool {
    let text = collection.document.text;
    text[Cursor::new(text).seek(collection.span().end)..].starts_with([']', '}'])
}

fn ends_clearly(value: Node<'_>) -> bool {
    match value.kind() {
        Kind::List | Kind::Mapping => is_flow(value),
        Kind::Scalar(..) | Kind::Alias(_) => !is_blank(value),
    }
}

pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(['\r', '\n']).map_or(0, |at| at + 1)
}

pub(super) fn end_of_line(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |at| offset + at)
}
