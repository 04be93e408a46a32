//! Values that Clearway shares with the user: a list that both have entries in.
//!
//! The journal stores only Clearway's entries, so the user's stay theirs whenever they were added.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::tree::with;

pub(super) const MAVEN_LIST: &str = "nonProxyHosts";

/// How a list is written in its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum List {
    Commas,
    /// Java's `a|b`.
    Bars,
    Semicolons,
    /// A JSON array of strings.
    Array,
    /// `['a', 'b']`, as `gsettings` prints it.
    Gvariant,
}

/// How a value combines with what its key holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merge {
    /// The value is a `<proxy>` without its `nonProxyHosts`, which stay as they are.
    MavenProxy,
    /// The value is an array of entries that the list has to hold.
    #[serde(untagged)]
    List(List),
}

/// What becomes of a key when Clearway's value is taken out.
pub(super) enum Undo {
    /// `None` takes the key out.
    Put(Option<Json>),
    /// Someone else has set it since, so it stays.
    Replaced,
}

impl List {
    /// The entries of a list that is written this way. Anything else has none.
    pub fn entries(self, list: Option<&Json>) -> Vec<String> {
        let text = list.and_then(Json::as_str).unwrap_or_default();
        let entries: Vec<&str> = match self {
            Self::Commas => text.split(',').collect(),
            Self::Bars => text.split('|').collect(),
            Self::Semicolons => text.split(';').collect(),
            Self::Array => {
                let items = list.and_then(Json::as_array).into_iter().flatten();
                items.filter_map(Json::as_str).collect()
            }
            Self::Gvariant => text.split('\'').skip(1).step_by(2).collect(),
        };
        let entries = entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty());
        entries.map(str::to_owned).collect()
    }

    /// The same entries, for looking them up. A profile may have 2,000.
    pub fn entry_set(self, list: Option<&Json>) -> HashSet<String> {
        self.entries(list).into_iter().collect()
    }

    fn spell(self, entries: Vec<String>) -> Json {
        match self {
            Self::Commas => entries.join(",").into(),
            Self::Bars => entries.join("|").into(),
            Self::Semicolons => entries.join(";").into(),
            Self::Array => entries.into(),
            Self::Gvariant if entries.is_empty() => "@as []".into(),
            Self::Gvariant => format!("['{}']", entries.join("', '")).into(),
        }
    }

    fn with(self, now: Option<&Json>, ours: &Json) -> Option<Json> {
        let mut entries = self.entries(now);
        let count = entries.len();
        let mut seen = self.entry_set(now);
        let ours = Self::Array.entries(Some(ours)).into_iter();
        entries.extend(ours.filter(|entry| seen.insert(entry.clone())));
        if entries.len() == count { now.cloned() } else { Some(self.spell(entries)) }
    }

    fn without(self, before: Option<&Json>, now: Option<&Json>, ours: &Json) -> Option<Json> {
        let (own, ours) = (self.entry_set(before), Self::Array.entry_set(Some(ours)));
        let mut entries = self.entries(now);
        let count = entries.len();
        entries.retain(|entry| own.contains(entry) || !ours.contains(entry));
        if entries.len() == count {
            now.cloned()
        } else if entries == self.entries(before) {
            before.cloned()
        } else {
            // The system's stores have every key at all times.
            let stays = before.is_some() && matches!(self, Self::Array | Self::Gvariant);
            (stays || !entries.is_empty()).then(|| self.spell(entries))
        }
    }
}

impl Merge {
    /// What a key that holds `now` is to hold.
    pub(super) fn apply(self, now: Option<&Json>, ours: &Json) -> Option<Json> {
        match self {
            Self::List(list) => list.with(now, ours),
            Self::MavenProxy => Some(with_list_of(ours.clone(), now)),
        }
    }

    pub(super) fn revert(self, before: Option<&Json>, now: Option<&Json>, ours: &Json) -> Undo {
        if let Self::List(list) = self {
            return Undo::Put(list.without(before, now, ours));
        }
        if now != self.apply(now, ours).as_ref() {
            return Undo::Replaced;
        }
        Undo::Put(match (before, now.and_then(|proxy| proxy.get(MAVEN_LIST))) {
            (Some(before), _) => Some(with_list_of(before.clone(), now)),
            (None, None) => None,
            // The user's entries have no other place, and Maven refuses a proxy without a host.
            (None, Some(_)) => {
                now.map(|proxy| with(proxy.clone(), &["active".into()], Some(&"false".into())))
            }
        })
    }
}

pub(super) fn with_list_of(proxy: Json, other: Option<&Json>) -> Json {
    with(proxy, &[MAVEN_LIST.into()], other.and_then(|other| other.get(MAVEN_LIST)))
}
