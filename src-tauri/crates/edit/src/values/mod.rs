//! Sets and removes keys in other programs' settings, whatever their format.
//!
//! A format only has to read a text and splice one key. Each result is read again, and refused unless
//! that key alone has changed.

mod json;
mod lines;
mod maven;
mod merge;
#[cfg(test)]
mod tests;
mod toml;

use clearway_core::problem::Problem;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

pub use self::lines::{GIT_MARK, Lines};
use self::merge::Rest;
pub(crate) use self::merge::as_shared;
pub use self::merge::{List, Merge};
use crate::yaml;

const MAX_MIB: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Json,
    /// With comments and trailing commas.
    Jsonc,
    /// The `proxies` of a `settings.xml`, each under its id.
    Maven,
    Toml,
    Yaml,
    #[serde(untagged)]
    Lines(Lines),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyEdit {
    /// From the top of the file. In a list, a step that starts with `#` names the item that holds it.
    pub key: Vec<String>,
    /// `None` takes the key out.
    pub value: Option<Json>,
    /// Without it, the value replaces what the key holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<Merge>,
}

impl KeyEdit {
    pub fn set(key: &[&str], value: impl Into<Json>) -> Self {
        Self::new(key, Some(value))
    }

    pub fn unset(key: &[&str]) -> Self {
        Self::new(key, None::<Json>)
    }

    pub fn new(key: &[&str], value: Option<impl Into<Json>>) -> Self {
        Self {
            key: key.iter().map(|&step| step.to_owned()).collect(),
            value: value.map(Into::into),
            merge: None,
        }
    }

    /// Adds these entries to a list, beside those that the user has there.
    pub fn entries(key: &[&str], list: List, entries: Vec<String>) -> Self {
        Self { merge: Some(Merge::List(list)), ..Self::set(key, entries) }
    }

    /// What has to be taken back of this value before `newer` is applied.
    ///
    /// `later` are the values of each edit since. What one of those left out was taken back then, so if
    /// it is there now, it is the user's.
    pub(crate) fn dropped_by(&self, newer: &[Self], later: &[&[Self]]) -> Option<Self> {
        let among = |values: &[Self]| values.iter().find(|other| other.key == self.key).cloned();
        let later: Vec<_> = later.iter().map(|values| among(values)).collect::<Option<_>>()?;
        let new = among(newer).filter(|new| new.merge == self.merge);
        if let Some(Merge::List(_)) = self.merge {
            let entries = |list: &Self| List::Array.entries(list.value.as_ref());
            let mut stale = entries(self);
            for list in later.iter().filter(|list| list.merge == self.merge).map(entries) {
                stale.retain(|entry| list.contains(entry));
            }
            let kept = new.as_ref().map(entries).unwrap_or_default();
            stale.retain(|entry| !kept.contains(entry));
            return Some(Self { value: Some(stale.into()), ..self.clone() });
        }
        // A key that both take out stays out: putting it back first could move the lines around it.
        let goes_on = new.is_some_and(|new| new == *self || new.value.is_some());
        (!goes_on).then(|| self.clone())
    }
}

impl Format {
    /// What the file's own program gets from it.
    pub fn read(self, text: &str) -> Result<Json, Problem> {
        if text.len() > MAX_MIB << 20 {
            return Err(Problem::new(format!("this is larger than {MAX_MIB} MiB")));
        }
        let meaning = match self {
            Self::Json | Self::Jsonc => json::read(text, self == Self::Jsonc),
            Self::Maven => maven::read(text),
            Self::Toml => toml::read(text),
            Self::Yaml => yaml::tree::read(text),
            Self::Lines(lines) => lines.read(text),
        };
        match meaning? {
            Json::Null => Ok(Map::new().into()),
            object @ Json::Object(_) => Ok(object),
            _ => Err(Problem::new("this is not a list of settings by name").at_line(1)),
        }
    }

    pub fn apply(self, text: &str, values: &[KeyEdit]) -> Result<String, Problem> {
        let put = |text: String, one: &KeyEdit| match one.merge.zip(one.value.as_ref()) {
            Some((merge, ours)) => {
                let merged = merge.apply(lookup(&self.read(&text)?, &one.key), ours);
                self.put(&text, &one.key, merged.as_ref())
            }
            None => self.put(&text, &one.key, one.value.as_ref()),
        };
        values.iter().try_fold(text.to_owned(), put)
    }

    /// Gives each key that still holds our value the one that it had `before`. Also names the keys
    /// that someone else has set since, which stay.
    pub fn revert(
        self,
        before: &str,
        now: &str,
        values: &[KeyEdit],
    ) -> Result<(String, Vec<String>), Problem> {
        let (original, before) = (before, self.read(before)?);
        let (mut text, mut replaced) = (now.to_owned(), Vec::new());
        for KeyEdit { key, value, merge } in values.iter().rev() {
            let (old, meaning) = (lookup(&before, key), self.read(&text)?);
            let current = lookup(&meaning, key);
            if merge.is_none() && old == value.as_ref() || old == current {
                continue;
            }
            let rest = match merge.zip(value.as_ref()) {
                Some((merge, ours)) => merge.revert(old, current, ours),
                None if current == value.as_ref() => Rest::Put(old.cloned()),
                None => Rest::Replaced,
            };
            let Rest::Put(rest) = rest else {
                let is_list = |other: &KeyEdit| matches!(other.merge, Some(Merge::List(_)));
                if !values.iter().any(|other| other.key == *key && is_list(other)) {
                    replaced.push(format!("`{}`", key.join(".")));
                }
                continue;
            };
            if rest.as_ref() == current {
                continue;
            }
            let verbatim = if let Self::Lines(lines) = self {
                lines.restore(original, &text, key)
            } else {
                None
            };
            let wanted = solid(with(meaning.clone(), key, rest.as_ref()));
            text = match verbatim
                .filter(|text| self.read(text).is_ok_and(|got| solid(got) == wanted))
            {
                Some(text) => text,
                None => self.put(&text, key, rest.as_ref())?,
            };
            for parent in (1..key.len()).rev().map(|length| &key[..length]) {
                let is_spare = lookup(&self.read(&text)?, parent).is_some_and(is_hollow);
                if is_spare && lookup(&before, parent).is_none() {
                    text = self.put(&text, parent, None)?;
                }
            }
        }
        Ok((text, replaced))
    }

    fn put(self, text: &str, key: &[String], value: Option<&Json>) -> Result<String, Problem> {
        let meaning = self.read(text)?;
        if lookup(&meaning, key) == value {
            return Ok(text.to_owned());
        }
        let edited = match self {
            Self::Json | Self::Jsonc => json::put(text, key, value),
            Self::Maven => maven::put(text, key, value),
            Self::Toml => toml::put(text, key, value),
            Self::Yaml => yaml::tree::put(text, key, value),
            Self::Lines(lines) => lines.put(text, key, value),
        };
        let wanted = solid(with(meaning, key, value));
        let is_right = |edited: &String| self.read(edited).is_ok_and(|got| solid(got) == wanted);
        edited.filter(is_right).ok_or_else(|| {
            let key = key.join(".");
            Problem::new(format!(
                "`{key}` cannot be changed without changing more; edit it by hand"
            ))
        })
    }
}

/// The value at `key`, if there is one.
pub fn lookup<'j>(meaning: &'j Json, key: &[impl AsRef<str>]) -> Option<&'j Json> {
    key.iter().try_fold(meaning, |node, step| match node {
        Json::Array(items) => items.iter().find(|item| is_marked(item, step.as_ref())),
        _ => node.get(step.as_ref()),
    })
}

/// `node` with the value at `key` set or taken out.
pub(crate) fn with(node: Json, key: &[String], value: Option<&Json>) -> Json {
    let Some((step, rest)) = key.split_first() else { return value.cloned().unwrap_or_default() };
    if step.starts_with('#') {
        let items = node.as_array().into_iter().flatten().filter(|item| !is_marked(item, step));
        return value.into_iter().chain(items).cloned().collect();
    }
    let mut entries = if let Json::Object(entries) = node { entries } else { Map::new() };
    match with(entries.remove(step).unwrap_or_default(), rest, value) {
        Json::Null => None,
        inner => entries.insert(step.clone(), inner),
    };
    entries.into()
}

pub(crate) fn is_marked(item: &Json, step: &str) -> bool {
    step.starts_with('#') && item.to_string().contains(step)
}

fn is_hollow(node: &Json) -> bool {
    match node {
        Json::Null => true,
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

/// Without empty sections, which mean nothing in any of these formats.
fn solid(node: Json) -> Json {
    let Json::Object(entries) = node else { return node };
    let entries = entries.into_iter().map(|(key, value)| (key, solid(value)));
    Json::Object(entries.filter(|(_, value)| !is_hollow(value)).collect())
}
