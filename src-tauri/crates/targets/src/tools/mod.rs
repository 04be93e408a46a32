//! The developer tools that have a proxy setting of their own, one [`Tool`] a file.

mod apt;
mod cargo;
mod docker_client;
mod git;
mod jvm;
mod launchd;
mod npm;
mod pip;
mod system;
mod vscode;

use std::path::PathBuf;

use clearway_core::bypass::BypassList;
use clearway_core::problem::Problem;
use clearway_core::proxy_url::ProxyUrl;
use clearway_core::secret::{MASK, mask_value};
use clearway_core::settings::Target;
use clearway_core::view::Fact;
use clearway_edit::values::{Format, Value};
use clearway_edit::{Edit, Place, Plan, names_a_secret};
use serde_json::Value as Json;

pub use self::docker_client::container_host;
use crate::User;

/// The sections of docker's and cargo's settings that have an entry for each registry.
const BY_REGISTRY: [&str; 3] = ["auths", "credHelpers", "registries"];

pub const ALL: &[Tool] = &[
    git::TOOL,
    npm::TOOL,
    pip::TOOL,
    cargo::TOOL,
    jvm::MAVEN,
    jvm::GRADLE,
    vscode::TOOL,
    apt::TOOL,
    docker_client::TOOL,
    system::TOOL,
    launchd::TOOL,
];

pub struct Tool {
    pub target: Target,
    pub title: &'static str,
    pub description: &'static str,
    /// Its command, by which it is known to be installed.
    pub program: &'static str,
    /// Whether it works with no setting of its own, by a terminal's variables.
    pub reads_variables: bool,
    /// Where people set its proxy by hand.
    file: fn(&User) -> (PathBuf, Format),
    /// The keys that hold a proxy's address or host there. `*` is any step.
    proxy_keys: &'static [&'static [&'static str]],
    /// Gets that file and what it holds.
    edits: fn(&File, &Wanted) -> Result<Changes, Problem>,
}

/// What tools are to have. No proxy here holds a password.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wanted {
    pub http: Option<ProxyUrl>,
    pub https: Option<ProxyUrl>,
    /// In NO_PROXY's portable spelling.
    pub bypass: Vec<String>,
    pub is_relay: bool,
    /// Whether the proxy is the system's own.
    pub is_the_systems: bool,
    /// This computer's address for a container.
    pub container_host: Option<String>,
    /// The file with the public roots and the company's, and what it holds.
    pub bundle: Option<(PathBuf, String)>,
    /// macOS's, each of which has a proxy of its own.
    pub network_services: Vec<String>,
}

struct File {
    path: PathBuf,
    format: Format,
    meaning: Json,
}

#[derive(Default)]
struct Changes {
    edits: Vec<Edit>,
    notes: Vec<String>,
}

impl Tool {
    pub fn of(target: Target) -> Option<&'static Self> {
        ALL.iter().find(|tool| tool.target == target)
    }

    /// Whether this OS has it at all.
    pub fn exists_here(&self) -> bool {
        !matches!(
            (self.target, std::env::consts::OS),
            (Target::Apt, "windows" | "macos") | (Target::Launchd, "linux" | "windows")
        )
    }

    pub fn path(&self, user: &User) -> PathBuf {
        (self.file)(user).0
    }

    pub fn plan(&self, user: &User, wanted: &Wanted) -> Result<Plan, Problem> {
        let Changes { edits, notes } = (self.edits)(&self.read(user)?, wanted)?;
        Ok(Plan {
            notes,
            ..Plan::new(format!("Set the proxy of {}", self.title), self.target, edits)
        })
    }

    /// Its proxy settings as they are, with secrets masked.
    pub fn holds(&self, user: &User) -> Result<Vec<Fact>, Problem> {
        let mut leaves = leaves(&self.read(user)?.meaning, &[]);
        leaves.retain(|(key, _)| is_about_proxies(key));
        let fact = |(key, value): (Vec<String>, String)| {
            let is_secret = key
                .last()
                .is_some_and(|name| names_a_secret(&name.to_lowercase().replace("bypass", "")));
            Fact::new(
                mask_value(&key.join(".")),
                if is_secret { MASK.to_owned() } else { mask_value(&value) },
            )
        };
        Ok(leaves.into_iter().map(fact).collect())
    }

    /// A proxy in its settings that is none of the `current` ones, with any password masked.
    pub fn stale(&self, user: &User, current: &[ProxyUrl]) -> Option<String> {
        let file = self.read(user).ok()?;
        let is_proxy = |key: &[String]| {
            let fits = |pattern: &&[&str]| {
                pattern.len() == key.len()
                    && pattern.iter().zip(key).all(|(a, b)| *a == "*" || a == b)
            };
            let (_, within) = key.split_last()?;
            let is_inactive =
                clearway_edit::values::lookup(&file.meaning, within)?["active"] == "false";
            (self.proxy_keys.iter().any(fits) && !is_inactive).then_some(())
        };
        let is_current = |value: &str| {
            let endpoint = ProxyUrl::repair(value).map(|proxy| proxy.endpoint);
            current.iter().any(|proxy| {
                proxy.endpoint.host == value || endpoint.as_ref() == Ok(&proxy.endpoint)
            })
        };
        let set = leaves(&file.meaning, &[]).into_iter().filter(|(key, _)| is_proxy(key).is_some());
        let mut set = set
            .map(|(_, value)| value)
            .filter(|value| !["", "false", "null", "DIRECT"].contains(&value.as_str()));
        set.find(|value| !is_current(value)).map(|value| mask_value(&value))
    }

    fn read(&self, user: &User) -> Result<File, Problem> {
        let (path, format) = (self.file)(user);
        let mut meaning = if path.is_absolute() { crate::read(&path, format)? } else { Json::Null };
        if self.target == Target::Apt {
            meaning = apt::with_its_folder(meaning, format);
        }
        Ok(File { path, format, meaning })
    }
}

impl File {
    fn with(&self, values: Vec<Value>) -> Changes {
        Changes { edits: vec![Edit::values(&self.path, self.format, values)], notes: Vec::new() }
    }
}

impl Changes {
    fn in_the_system(self) -> Self {
        Self { edits: self.edits.into_iter().map(|edit| edit.at(&Place::System)).collect(), ..self }
    }

    fn noting(mut self, note: Option<impl ToString>) -> Self {
        self.notes.extend(note.map(|note| note.to_string()));
        self
    }
}

impl Wanted {
    /// For a tool with one setting for both schemes.
    fn single(&self) -> Option<String> {
        self.https.as_ref().or(self.http.as_ref()).map(ProxyUrl::to_string)
    }

    /// The bypass list, while there is a proxy to bypass.
    fn list(&self) -> Option<String> {
        self.single().map(|_| self.bypass.join(","))
    }

    /// Its hosts and domains without the dotted forms and the ranges.
    fn names(&self) -> impl Iterator<Item = &str> {
        let is_name = |entry: &&String| !entry.starts_with('.') && !entry.contains(['/', ':', '*']);
        self.bypass.iter().filter(is_name).map(String::as_str).filter(|_| self.single().is_some())
    }

    /// As patterns with `*`, for the tools that read neither domains nor ranges.
    fn wildcards(&self) -> Vec<String> {
        BypassList::parse(&self.bypass.join(",")).wildcards()
    }

    fn bundle_at(&self, key: &[&str]) -> Option<Value> {
        self.bundle.as_ref().map(|(path, _)| Value::set(key, path.to_string_lossy()))
    }
}

/// A registry whose name holds "proxy" has a login under that name, and no proxy setting.
fn is_about_proxies(key: &[String]) -> bool {
    let is_by_registry = key.first().is_some_and(|first| BY_REGISTRY.contains(&first.as_str()));
    let names_one = |step: &String| step.to_lowercase().contains("prox") && !step.contains("//");
    !is_by_registry && key.iter().any(names_one)
}

fn leaves(node: &Json, key: &[String]) -> Vec<(Vec<String>, String)> {
    match node {
        Json::Object(entries) => entries
            .iter()
            .flat_map(|(step, inner)| leaves(inner, &[key, std::slice::from_ref(step)].concat()))
            .collect(),
        _ => vec![(key.to_vec(), node.as_str().map_or_else(|| node.to_string(), str::to_owned))],
    }
}
