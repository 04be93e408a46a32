//! A tool's settings as the tool itself puts them together: from each of its files, in its own order.

use std::path::{Path, PathBuf};

use clearway_core::proxy::{Credentials, ProxyUrl};
use clearway_core::redact::mask_value;
use clearway_core::settings::Target;
use clearway_core::{Problem, Secret};
use clearway_edit::Content;
use clearway_edit::text::Text;
use clearway_edit::values::{Format, KeyEdit};
use serde_json::Value as Json;

use crate::UserEnv;

/// How tools spell "no proxy".
const NO_PROXY: [&str; 4] = ["", "false", "null", "DIRECT"];

/// Gives one of a target's files, or the system's store of that name if the path is not absolute.
pub type ReadFile<'r> = &'r (dyn Fn(Target, &Path) -> Result<Content, Problem> + Sync);

/// A key, and the proxy that it is to name.
type ProxyKey<'k> = (&'k [&'k str], Option<&'k ProxyUrl>);

/// Reads the files of one tool.
#[derive(Clone, Copy)]
pub(super) struct ConfigReader<'r> {
    pub(super) user: &'r UserEnv,
    pub(super) target: Target,
    /// The file that Clearway writes.
    pub(super) path: &'r Path,
    pub(super) format: Format,
    pub(super) read: ReadFile<'r>,
}

/// One key in one file. It has no `Debug`, since the value may hold a password.
#[derive(Clone)]
pub(super) struct ConfigValue {
    pub(super) key: Vec<String>,
    pub(super) value: String,
    /// A file, or the name of a variable.
    pub(super) origin: PathBuf,
    /// Whether it applies only in some places, and so hides no other.
    pub(super) is_conditional: bool,
}

/// A tool's settings from all of its files.
pub(super) struct ToolConfig<'c> {
    pub(super) user: &'c UserEnv,
    pub(super) path: PathBuf,
    pub(super) format: Format,
    /// A later one wins.
    pub(super) settings: Vec<ConfigValue>,
}

/// A proxy that a tool's settings name.
#[derive(Clone)]
pub(super) struct NamedProxy {
    /// With the sign-in that goes with it. `None` if the value is malformed.
    pub(super) url: Option<ProxyUrl>,
    /// As it is written, with any password masked.
    pub(super) shown: String,
    pub(super) origin: PathBuf,
    /// Maven keeps proxies that are switched off.
    pub(super) is_active: bool,
}

impl ConfigReader<'_> {
    pub(super) fn text(self, path: &Path) -> Result<Text, Problem> {
        let bytes = (self.read)(self.target, path)?.unwrap_or_default();
        Text::decode_leniently(&bytes).map_err(|problem| problem.in_file(path))
    }

    pub(super) fn file(self, path: &Path) -> Result<Vec<ConfigValue>, Problem> {
        let meaning = self.format.read(self.text(path)?.as_str());
        let leaves = leaves(&meaning.map_err(|problem| problem.in_file(path))?, &[]);
        Ok(leaves.into_iter().map(|(key, value)| ConfigValue::new(key, value, path)).collect())
    }

    /// The file that Clearway writes, on top of these. One of them that cannot be read is not the user's
    /// to repair, and counts as empty.
    pub(super) fn over(self, lower: &[PathBuf]) -> Result<Vec<ConfigValue>, Problem> {
        let lower = lower.iter().filter(|path| *path != self.path);
        let lower = lower.flat_map(|path| self.file(path).unwrap_or_default());
        Ok(lower.chain(self.file(self.path)?).collect())
    }
}

impl ConfigValue {
    pub(super) fn new(key: Vec<String>, value: String, origin: &Path) -> Self {
        Self { key, value, origin: origin.to_owned(), is_conditional: false }
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        self.key.iter().map(String::as_str).collect()
    }

    pub(super) fn names_a_proxy(&self) -> bool {
        !NO_PROXY.contains(&self.value.as_str())
    }

    /// The value as a proxy's URL.
    pub(super) fn proxy(&self) -> Option<NamedProxy> {
        self.names_a_proxy().then(|| NamedProxy {
            url: ProxyUrl::repair(&self.value).ok(),
            shown: mask_value(&self.value),
            origin: self.origin.clone(),
            is_active: true,
        })
    }

    pub(super) fn signs_in_to(&self, proxy: Option<&ProxyUrl>) -> bool {
        self.proxy().is_some_and(|own| own.signs_in_to(proxy))
    }
}

impl NamedProxy {
    /// For the tools that have the sign-in in keys of its own.
    pub(super) fn with_sign_in(mut self, user: Option<&str>, password: Option<&str>) -> Self {
        if let (Some(url), Some(user)) = (&mut self.url, user.filter(|user| !user.is_empty())) {
            let password = Secret::new(password.unwrap_or_default());
            url.credentials = Some(Credentials { user: user.to_owned(), password });
        }
        self
    }

    pub(super) fn signs_in_to(&self, proxy: Option<&ProxyUrl>) -> bool {
        let own = self.url.as_ref().filter(|url| url.credentials.is_some());
        own.is_some_and(|own| Some(&own.without_credentials()) == proxy)
    }
}

impl ToolConfig<'_> {
    /// The setting that wins for this key.
    pub(super) fn get(&self, key: &[&str]) -> Option<&ConfigValue> {
        self.settings.iter().rfind(|setting| setting.key == key)
    }

    pub(super) fn text(&self, key: &[&str]) -> Option<&str> {
        self.get(key).map(|setting| setting.value.as_str())
    }

    /// The settings among these keys that no later one hides.
    pub(super) fn in_effect(&self, is_wanted: fn(&[&str]) -> bool) -> Vec<&ConfigValue> {
        let mut winners: Vec<&ConfigValue> = Vec::new();
        for setting in self.settings.iter().filter(|setting| is_wanted(&setting.segments())) {
            winners.retain(|earlier| setting.is_conditional || earlier.key != setting.key);
            winners.push(setting);
        }
        winners
    }

    /// The proxies in these keys, each of which holds a URL.
    pub(super) fn urls(&self, is_proxy: fn(&[&str]) -> bool) -> Vec<NamedProxy> {
        self.in_effect(is_proxy).into_iter().filter_map(ConfigValue::proxy).collect()
    }

    pub(super) fn signs_in_at(&self, key: &[&str], proxy: Option<&ProxyUrl>) -> bool {
        self.get(key).is_some_and(|own| own.signs_in_to(proxy))
    }

    /// The value that makes this key mean `proxy`, where `off` is how the tool spells none.
    ///
    /// `None` if the user's own value signs in to that proxy. A key that a plan leaves out keeps the user's
    /// value or gets it back, so the password never passes through a plan.
    pub(super) fn proxy_edit(
        &self,
        key: &[&str],
        proxy: Option<&ProxyUrl>,
        off: &str,
    ) -> Option<KeyEdit> {
        let shows_through = |lower: &ConfigValue| {
            lower.key == key && lower.origin != self.path && lower.names_a_proxy()
        };
        let off = self.settings.iter().any(shows_through).then(|| off.to_owned());
        (!self.signs_in_at(key, proxy))
            .then(|| KeyEdit::new(key, proxy.map(ProxyUrl::to_string).or(off)))
    }

    /// Like [`Self::proxy_edit`], for two keys of which either may be read in place of the other. Beside
    /// one that signs in, the other names no proxy.
    pub(super) fn pair_edits(&self, keys: [ProxyKey<'_>; 2], off: &str) -> [Option<KeyEdit>; 2] {
        let signs_in = keys.iter().any(|&(key, proxy)| self.signs_in_at(key, proxy));
        keys.map(|(key, proxy)| {
            self.proxy_edit(key, proxy.filter(|_| !signs_in || self.signs_in_at(key, proxy)), off)
        })
    }
}

/// Fills in each `${NAME}` with this prefix that names a variable, as npm and Maven do.
pub(super) fn expand(text: &str, prefix: &str, user: &UserEnv) -> String {
    let opening = format!("${{{prefix}");
    let mut parts = text.split(&opening);
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known =
            part.split_once('}').and_then(|(name, rest)| Some((user.vars.raw(name)?, rest)));
        let (value, rest) = known.unwrap_or((&opening, part));
        expanded.extend([value, rest]);
    }
    expanded
}

fn leaves(node: &Json, key: &[String]) -> Vec<(Vec<String>, String)> {
    match node {
        Json::Object(entries) => {
            let below = |segment: &String| [key, std::slice::from_ref(segment)].concat();
            entries.iter().flat_map(|(segment, inner)| leaves(inner, &below(segment))).collect()
        }
        _ => vec![(key.to_vec(), node.as_str().map_or_else(|| node.to_string(), str::to_owned))],
    }
}
