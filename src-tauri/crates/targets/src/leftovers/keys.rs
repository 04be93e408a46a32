//! Clearway's values in another program's settings.

use std::collections::{BTreeMap, BTreeSet};

use clearway_core::Problem;
use clearway_edit::values::{Format, KeyEdit, Lines, List, Merge, lookup};
use clearway_edit::{Content, Edit};
use clearway_os::system_settings::names::NETWORK_SERVICES;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Recognition, copies, ours};

/// Starts the id of each proxy that Clearway adds to Maven's settings.
const MAVEN_ID: &str = "clearway-";
const GNOME_DEFAULT_BYPASS: &str = "['localhost', '127.0.0.0/8', '::1']";

/// Values that name one proxy between them, such as a host and a port.
pub(super) type ProxyKeys = Vec<KeyEdit>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct KeyPatterns {
    pub(super) relay_ports: BTreeSet<u16>,
    pub(super) relay: Vec<ProxyKeys>,
    /// The profiles' own proxies. Empty unless the target is kept up to date.
    pub(super) proxies: Vec<ProxyKeys>,
    /// Values that name a file or carry a mark of Clearway's.
    pub(super) marked: Vec<KeyEdit>,
    /// What is written beside an address: bypass lists, and switches.
    pub(super) beside: Vec<KeyEdit>,
    /// What the tool is given for no proxy.
    pub(super) direct: Vec<KeyEdit>,
    pub(super) is_kept: bool,
}

impl KeyPatterns {
    pub(super) fn find(
        &self,
        edit: &Edit,
        format: Format,
        bytes: &[u8],
        copies: &[Vec<u8>],
    ) -> Result<Recognition, Problem> {
        let meaning = match crate::meaning(format, bytes) {
            Err(problem) if self.mentions_the_relay(bytes) => return Err(problem),
            Err(_) => return Ok(Recognition::Nothing),
            Ok(meaning) => meaning,
        };
        let (certain, given) = (self.certain(format, &meaning), held(&self.proxies, &meaning));

        // Without a sure sign, the file itself has to be one that Clearway wrote.
        let may_be_ours = self.is_kept
            && copies.iter().any(|copy| copy == bytes)
            && self.addresses(&meaning).all(|key| given.iter().any(|one| one.key == *key));
        let is_clean = |copy: &Json| self.certain(format, copy).is_empty();
        if (may_be_ours || !certain.is_empty())
            && let Some(original) =
                copies::original(format, bytes, copies, &|key| self.manages(key), &is_clean)
        {
            return Ok(ours(edit.with_values(format, original.changes), original.content));
        }
        if certain.is_empty() {
            return Ok(given.first().map_or(Recognition::Nothing, |value| unsure(&value.key)));
        }
        let values = [self.beside(&certain, &meaning), certain].concat();
        let before = self.without(&values, edit, format, &Some(bytes.to_vec()))?;
        let edit = edit.with_values(format, values).into();
        Ok(Recognition::Ours { edit, before, may_have_replaced: true })
    }

    /// The values, as the file spells them, that only Clearway can have written.
    fn certain(&self, format: Format, meaning: &Json) -> Vec<KeyEdit> {
        let marked = self.marked.iter().filter(|one| {
            one.key.last().is_some_and(|segment| segment.starts_with('#')) || holds(one, meaning)
        });
        let mut keys: Vec<_> = marked.map(|one| one.key.clone()).collect();
        if format == Format::Maven {
            // One that has been given a sign-in has become the user's.
            let proxies = meaning["proxies"].as_object().into_iter().flatten();
            let own = proxies
                .filter(|(id, proxy)| id.starts_with(MAVEN_ID) && proxy.get("username").is_none());
            keys.extend(own.map(|(id, _)| vec!["proxies".to_owned(), id.clone()]));
        } else {
            keys.extend(held(&self.relay, meaning).into_iter().map(|one| one.key.clone()));
        }
        BTreeSet::from_iter(keys).iter().filter_map(|key| as_found(key, meaning)).collect()
    }

    /// The lists and switches that serve only these addresses. A list stays whole if it has any entry of
    /// the user's.
    fn beside(&self, certain: &[KeyEdit], meaning: &Json) -> Vec<KeyEdit> {
        let is_ours = |key: &Vec<String>| certain.iter().any(|one| one.key == *key);
        let serves_only_us = |one: &&KeyEdit| {
            let mut near =
                self.addresses(meaning).filter(|key| section(key) == section(&one.key)).peekable();
            near.peek().is_some() && near.all(is_ours)
        };
        let has_only_ours = |one: &&KeyEdit| match one.merge {
            Some(Merge::List(list)) => {
                let given = List::Array.entry_set(one.value.as_ref());
                list.entry_set(lookup(meaning, &one.key)).is_subset(&given)
            }
            _ => {
                holds(one, meaning)
                    && self.direct.iter().any(|off| off.key == one.key && off != *one)
            }
        };
        let found = self.beside.iter().filter(serves_only_us).filter(has_only_ours);
        found.filter_map(|one| as_found(&one.key, meaning)).collect()
    }

    fn without(
        &self,
        values: &[KeyEdit],
        edit: &Edit,
        format: Format,
        now: &Content,
    ) -> Result<Content, Problem> {
        let (mut reset, mut removed) = (Vec::new(), Vec::new());
        for one in values {
            match self.direct_at(&one.key).cloned().or_else(|| blank(one, edit, format)) {
                Some(value) => reset.push(value),
                None => removed.push(one.clone()),
            }
        }
        edit.with_values(format, removed).taken_out_of(&edit.with_values(format, reset).apply(now)?)
    }

    /// The keys in which the file has any proxy's address.
    fn addresses<'k>(&'k self, meaning: &'k Json) -> impl Iterator<Item = &'k Vec<String>> {
        let is_given =
            |value: &Json| !matches!(value.as_str(), Some("" | "''" | "0")) && *value != 0;
        let is_set = move |one: &KeyEdit| lookup(meaning, &one.key).is_some_and(is_given);
        let set = self.relay.iter().filter(move |address| address.iter().all(is_set));
        set.flatten().map(|one| &one.key)
    }

    fn direct_at(&self, key: &[String]) -> Option<&KeyEdit> {
        self.direct.iter().find(|one| one.key == key && one.value.is_some() && one.merge.is_none())
    }

    /// Whether Clearway may have changed this key. Other profiles and earlier releases set keys that no
    /// plan names now, such as git's proxy for one URL, but always beside those that one does.
    fn manages(&self, key: &[String]) -> bool {
        let family = |key: &[String]| Some(key.first()?.split([' ', '.']).next()?.to_owned());
        let is_about_proxies = key.iter().any(|segment| segment.to_lowercase().contains("prox"));
        let mut planned = self.relay.iter().flatten().chain(&self.marked).chain(&self.beside);
        planned.any(|one| one.key == key || is_about_proxies && family(&one.key) == family(key))
    }

    fn mentions_the_relay(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        let mut numbers = text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u16>);
        !self.relay.is_empty() && numbers.any(|number| self.relay_ports.contains(&number))
    }
}

/// The values of `planned` that `other` lacks, as one address for each section: macOS has a proxy for
/// each network service.
pub(super) fn addresses_in(planned: &[KeyEdit], other: &[KeyEdit]) -> Vec<ProxyKeys> {
    let mut sections: BTreeMap<_, ProxyKeys> = BTreeMap::new();
    for one in planned.iter().filter(|one| one.value.is_some() && !other.contains(one)) {
        if !matches!(one.merge, Some(Merge::List(_))) {
            sections.entry(section(&one.key)).or_default().push(one.clone());
        }
    }
    sections.into_values().collect()
}

fn held<'a>(addresses: &'a [ProxyKeys], meaning: &Json) -> Vec<&'a KeyEdit> {
    let is_whole = |address: &&ProxyKeys| address.iter().all(|one| holds(one, meaning));
    addresses.iter().filter(is_whole).flatten().collect()
}

/// npm adds a slash to each URL when it saves its file.
fn holds(value: &KeyEdit, meaning: &Json) -> bool {
    let found = lookup(meaning, &value.key);
    let unslashed = found.and_then(|found| Some(Json::from(found.as_str()?.strip_suffix('/')?)));
    value.value.is_some() && (found == value.value.as_ref() || unslashed == value.value)
}

fn as_found(key: &[String], meaning: &Json) -> Option<KeyEdit> {
    Some(KeyEdit { key: key.to_vec(), value: Some(lookup(meaning, key)?.clone()), merge: None })
}

fn section(key: &[String]) -> &[String] {
    key.split_last().map_or(key, |(_, section)| section)
}

/// GNOME's and macOS's settings always have every key.
fn blank(one: &KeyEdit, edit: &Edit, format: Format) -> Option<KeyEdit> {
    let value: Json = match one.value.as_ref()? {
        Json::String(text) if format == Format::Lines(Lines::Gsettings) => match text.get(..1) {
            Some("'") => "''".into(),
            Some("[" | "@") => GNOME_DEFAULT_BYPASS.into(),
            _ => "0".into(),
        },
        _ if edit.path.as_os_str() != NETWORK_SERVICES => return None,
        Json::Array(_) => Json::Array(Vec::new()),
        Json::Number(_) => 0.into(),
        _ => "".into(),
    };
    Some(KeyEdit { value: Some(value), ..one.clone() })
}

fn unsure(key: &[String]) -> Recognition {
    Recognition::Unsure(Problem::new(format!(
        "`{}` has your profile's proxy, and the damaged journal does not say whether you or Clearway set it. It works without Clearway. Delete it if you did not set it.",
        key.join(".")
    )))
}
