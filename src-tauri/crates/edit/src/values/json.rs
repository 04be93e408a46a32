//! JSON, with or without comments.

use clearway_core::Problem;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value as Json;

pub(super) fn read(text: &str, has_comments: bool) -> Result<Json, Problem> {
    if !has_comments && !text.trim().is_empty() {
        return serde_json::from_str(text).map_err(|error| {
            let message = error.to_string();
            let (message, _) = message.rsplit_once(" at line ").unwrap_or((&message, ""));
            Problem { column: Some(error.column()), ..Problem::new(message).at_line(error.line()) }
        });
    }
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

pub(super) fn put(text: &str, key: &[String], value: Option<&Json>) -> Option<String> {
    let (root, (name, within)) = (parse(text).ok()?, key.split_last()?);
    let object =
        within.iter().fold(root.object_value_or_set(), |at, key| at.object_value_or_set(key));
    let has_key = |property: &jsonc_parser::cst::CstObjectProp| {
        property.name().is_some_and(|own| own.decoded_value().is_ok_and(|own| own == *name))
    };
    let mut mentions: Vec<_> = object.properties().into_iter().filter(has_key).collect();
    match (value, mentions.pop()) {
        (Some(value), Some(last)) => last.set_value(input(value)),
        (Some(value), None) => drop(object.append(name, input(value))),
        (None, last) => mentions.into_iter().chain(last).for_each(|property| property.remove()),
    }
    Some(root.to_string())
}

fn parse(text: &str) -> Result<CstRootNode, Problem> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options)
        .map_err(|error| Problem::new(error.kind()).at_offset(text, error.range().start))
}

fn input(value: &Json) -> CstInputValue {
    match value {
        Json::Null => CstInputValue::Null,
        Json::Bool(truth) => CstInputValue::Bool(*truth),
        Json::Number(number) => CstInputValue::Number(number.to_string()),
        Json::String(text) => CstInputValue::String(text.clone()),
        Json::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Json::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(key, v)| (key.clone(), input(v))).collect())
        }
    }
}
