//! Writes, replaces and removes one key in the text, in the style of what is around it.

use std::net::Ipv4Addr;
use std::ops::Range;

use super::document::{Node, NodeKind, boolean};
use super::events::ScalarStyle;
use crate::text::{chomp, line_end};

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
    if old.is_blank() {
        let key_end = key.range().end;
        let at = key_end + mapping.document.text[key_end..].find(':')? + 1;
        let value = scalar(value, ScalarStyle::Plain, mapping.is_flow());
        return Some((at..at, format!(" {value}")));
    }
    let style = if old.is_null() { style(key) } else { style(old) };
    Some((old.range(), scalar(value, style, mapping.is_flow())))
}

fn insert(mapping: Node<'_>, key: &str, value: &str) -> Option<Splice> {
    let text = mapping.document.text;
    let entry =
        |style, flow| format!("{}: {}", scalar(key, style, false), scalar(value, style, flow));
    if let NodeKind::Alias(_) = mapping.kind() {
        let alias = mapping.range();
        let merged =
            format!("{{<<: {}, {}}}", &text[alias.clone()], entry(ScalarStyle::Plain, true));
        return Some((alias, merged));
    }
    let flow = mapping.is_flow();
    let (last_key, last_value) = mapping.entries().rev().find(|&(_, value)| ends_clearly(value))?;
    let (key_start, value_end) = (last_key.range().start, last_value.range().end);
    let before_key = &text[line_start(text, key_start)..key_start];
    // An explicit key's `?`, an anchor or a tag is where the entry begins.
    let indent = before_key.split(['?', '&', '!']).next().unwrap_or_default();
    let entry_start = line_start(text, key_start) + indent.len();
    let (at, gap) = match (flow, indent.trim().is_empty()) {
        (true, true) => (value_end, format!(",{}{indent}", line_end(text))),
        (true, false) => (value_end, ", ".to_owned()),
        (false, _) => {
            let gap = line_end(text).to_owned() + &" ".repeat(indent.chars().count());
            if last_value.is_block_scalar() {
                return Some((entry_start..entry_start, entry(style(last_key), false) + &gap));
            }
            (end_of_line(text, value_end), gap)
        }
    };
    Some((at..at, gap + &entry(style(last_key), flow)))
}

fn remove(mapping: Node<'_>, (key, value): (Node<'_>, Node<'_>)) -> Option<Range<usize>> {
    let text = mapping.document.text;
    let (start, end) = (key.range().start, value.range().end);
    if !mapping.is_flow() {
        return Some(chomp(&text[..line_start(text, start)]).len()..end_of_line(text, end));
    }
    match mapping.entries().take_while(|(other, _)| other.index() != key.index()).last() {
        Some((_, previous)) => Some(previous.range().end..end),
        None => Some(start..mapping.entries().nth(1)?.0.range().start),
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

fn style(node: Node<'_>) -> ScalarStyle {
    if let NodeKind::Scalar(_, style) = node.kind() { *style } else { ScalarStyle::Plain }
}

fn ends_clearly(value: Node<'_>) -> bool {
    match value.kind() {
        NodeKind::List | NodeKind::Mapping => value.is_flow(),
        NodeKind::Scalar(..) | NodeKind::Alias(_) => !value.is_blank(),
    }
}

pub(super) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(['\r', '\n']).map_or(0, |at| at + 1)
}

pub(super) fn end_of_line(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |at| offset + at)
}
