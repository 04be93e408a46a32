//! Finds what the user had among the copies of a journal whose index is lost.
//!
//! Nothing says which file a copy is of. One is used only if it is the sole copy that differs from the
//! file in nothing but Clearway's keys.

use std::collections::{BTreeMap, BTreeSet};

use clearway_core::proxy::Endpoint;
use clearway_edit::text::Text;
use clearway_edit::values::{Format, KeyEdit};
use clearway_edit::{Content, Edit};
use serde_json::Value as Json;

use crate::{meaning, only};

/// What is left of a file that Clearway made once its keys are out, white space aside.
const SKELETONS: [&str; 3] = ["", "{}", "<settings></settings>"];

pub(super) struct Original {
    pub(super) content: Content,
    /// What Clearway has set and taken out.
    pub(super) changes: Vec<KeyEdit>,
}

type Leaves = BTreeMap<Vec<String>, Json>;

/// `now` without Clearway's changes. `is_clean` refuses a copy that Clearway had written to already.
pub(super) fn original(
    format: Format,
    now: &[u8],
    copies: &[Vec<u8>],
    manages: &dyn Fn(&[String]) -> bool,
    is_clean: &dyn Fn(&Json) -> bool,
) -> Option<Original> {
    let read = |bytes| Some((bytes, meaning(format, bytes).ok()?));
    let copies: Vec<_> = copies.iter().filter_map(|copy| read(copy.as_slice())).collect();
    let managed = |meaning: &Json| -> Leaves {
        leaves(format, meaning).into_iter().filter(|(key, _)| manages(key)).collect()
    };
    // If the user has edited the file since, the copy of what Clearway wrote has the same proxies.
    let present = managed(&read(now)?.1);
    let (written, after) = match copies.iter().find(|(copy, _)| *copy == now) {
        Some(same) => same,
        None => only(copies.iter().filter(|(_, meaning)| managed(meaning) == present))?,
    };
    let leads_here = |before: &[u8], meaning: &Json| {
        let changes = changes(format, meaning, after);
        let is_ours = !changes.is_empty() && changes.iter().all(|one| manages(&one.key));
        let [old, new] = [before, *written].map(|bytes| Text::decode_leniently(bytes).ok());
        let (old, new) = old.zip(new).filter(|_| is_ours)?;
        // These formats can read each other's files, but each is written in its own way.
        if matches!(format, Format::Lines(_)) {
            let again = format.apply(old.as_str(), &changes).ok()?;
            (set_of_lines(&again) == set_of_lines(new.as_str())).then_some(())?;
        }
        let (rest, _) = format.revert(old.as_str(), new.as_str(), &changes).ok()?;
        let [old, rest] =
            [old.as_str(), &rest].map(|text| text.split_whitespace().collect::<String>());
        (old == rest || old.is_empty() && SKELETONS.contains(&rest.as_str())).then_some(changes)
    };
    let candidates: Vec<_> = copies
        .iter()
        .filter(|(_, meaning)| is_clean(meaning))
        .filter_map(|(copy, meaning)| Some((Some(copy.to_vec()), leads_here(copy, meaning)?)))
        .collect();
    let (before, changes) = if candidates.is_empty() {
        (None, leads_here(b"", &Json::Null)?)
    } else {
        only(candidates.into_iter())?
    };
    let edit = Edit::values("", format, changes.clone());
    let content = edit.undone(&before, &Some(written.to_vec()), &Some(now.to_vec())).ok()?;
    Some(Original { content, changes })
}

/// The copy in which clusters that are on localhost now had another server, and nothing else differs.
pub(super) fn original_kubeconfig(now: &[u8], copies: &[Vec<u8>]) -> Option<Vec<u8>> {
    let after =
        meaning(Format::Yaml, now).ok().filter(|_| copies.iter().any(|copy| copy == now))?;
    let is_local = |cluster: &Json| {
        let url =
            cluster["cluster"]["server"].as_str().and_then(|url| url.parse::<url::Url>().ok());
        url.and_then(|url| Endpoint::of(&url)).is_some_and(|server| server.is_loopback())
    };
    let repointed = |mut config: Json| {
        let clusters = config.get_mut("clusters")?.as_array_mut()?.iter_mut();
        for (old, new) in clusters.zip(after["clusters"].as_array()?) {
            if is_local(new) && !is_local(old) {
                let fields = old.get_mut("cluster")?.as_object_mut()?;
                for key in ["server", "tls-server-name"] {
                    if let Some(value) = new["cluster"].get(key) {
                        fields.insert(key.to_owned(), value.clone());
                    }
                }
            }
        }
        Some(config)
    };
    let leads_here = |copy: &&Vec<u8>| {
        let before = meaning(Format::Yaml, copy).ok().filter(|before| *before != after);
        before.and_then(repointed).as_ref() == Some(&after)
    };
    only(copies.iter().filter(leads_here)).cloned()
}

/// The values that turn one meaning into the other.
pub(super) fn changes(format: Format, before: &Json, after: &Json) -> Vec<KeyEdit> {
    let (before, after) = (leaves(format, before), leaves(format, after));
    let removed = before.keys().filter(|key| !after.contains_key(*key));
    let set = after.keys().filter(|key| before.get(*key) != after.get(*key));
    let value = |key: Vec<String>| KeyEdit { value: after.get(&key).cloned(), key, merge: None };
    removed.chain(set).cloned().map(value).collect()
}

/// Maven's proxies are known by their ids, so each is one value.
fn leaves(format: Format, meaning: &Json) -> Leaves {
    let (mut leaves, mut nodes) = (Leaves::new(), vec![(Vec::new(), meaning)]);
    while let Some((key, node)) = nodes.pop() {
        match node {
            Json::Object(entries) if format != Format::Maven || key.len() < 2 => {
                let inner = |(segment, node): (&String, _)| {
                    ([key.clone(), vec![segment.clone()]].concat(), node)
                };
                nodes.extend(entries.iter().map(inner));
            }
            Json::Null => {}
            leaf => drop(leaves.insert(key, leaf.clone())),
        }
    }
    leaves
}

fn set_of_lines(text: &str) -> BTreeSet<&str> {
    text.lines().filter(|line| !line.trim().is_empty()).collect()
}
