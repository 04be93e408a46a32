//! Settings as a JSON tree, which is what each format is read into.

use serde_json::{Map, Value as Json};

/// The value at `key`, if there is one.
pub fn lookup<'j>(meaning: &'j Json, key: &[impl AsRef<str>]) -> Option<&'j Json> {
    key.iter().try_fold(meaning, |node, segment| match node {
        Json::Array(items) => items.iter().find(|item| is_marked(item, segment.as_ref())),
        _ => node.get(segment.as_ref()),
    })
}

/// `node` with the value at `key` set or taken out.
pub(crate) fn with(node: Json, key: &[String], value: Option<&Json>) -> Json {
    let Some((segment, rest)) = key.split_first() else {
        return value.cloned().unwrap_or_default();
    };
    if segment.starts_with('#') {
        let items = node.as_array().into_iter().flatten().filter(|item| !is_marked(item, segment));
        return value.into_iter().chain(items).cloned().collect();
    }
    let mut entries = if let Json::Object(entries) = node { entries } else { Map::new() };
    match with(entries.remove(segment).unwrap_or_default(), rest, value) {
        Json::Null => None,
        inner => entries.insert(segment.clone(), inner),
    };
    entries.into()
}

pub(crate) fn is_marked(item: &Json, segment: &str) -> bool {
    segment.starts_with('#') && item.to_string().contains(segment)
}

pub(super) fn is_empty(node: &Json) -> bool {
    match node {
        Json::Null => true,
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

/// Without empty sections, which mean nothing in any of these formats.
pub(super) fn without_empty(node: Json) -> Json {
    let Json::Object(entries) = node else { return node };
    let entries = entries.into_iter().map(|(key, value)| (key, without_empty(value)));
    Json::Object(entries.filter(|(_, value)| !is_empty(value)).collect())
}
