//! The user's clusters as kubectl sees them, and the edit that points one elsewhere.

mod read;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_core::redact::mask_value;
use clearway_core::settings::Target;
use clearway_edit::yaml::{self, Assignment, Field, PathSegment};
use clearway_edit::{Edit, EditKind, Error, Plan, text};

/// The usual way to tell kubectl to read no file at all.
const NO_FILE: &str = "/dev/null";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Kubeconfig {
    /// The files that kubectl would read, whether or not they exist.
    pub files: Vec<PathBuf>,
    pub clusters: Vec<Cluster>,
    pub contexts: Vec<Context>,
    pub current: Option<String>,
    /// One for each file that could not be read. The other files are loaded all the same.
    pub problems: Vec<Problem>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Cluster {
    pub name: String,
    /// As written, and empty if it is missing.
    pub server: String,
    /// As written, so it may hold a password.
    pub proxy_url: Option<String>,
    pub tls_server_name: Option<String>,
    /// `None` where the system's roots apply.
    pub ca_pem: Result<Option<Vec<u8>>, Problem>,
    pub insecure: bool,
    pub file: PathBuf,
    /// The line of its `server`.
    pub line: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Context {
    pub name: String,
    pub cluster: String,
}

/// What a kubectl with these variables reads.
pub fn load(vars: &Vars, home: &Path) -> Kubeconfig {
    merge(files(vars, home))
}

/// Merges the files as kubectl does: the first to define a name has the whole entry.
pub fn merge(files: Vec<PathBuf>) -> Kubeconfig {
    let mut merged = Kubeconfig { files, ..Kubeconfig::default() };
    for file in &merged.files {
        match read::read(file) {
            Ok(one) => {
                merged.clusters.extend(one.clusters);
                merged.contexts.extend(one.contexts);
                merged.current = merged.current.or(one.current);
            }
            Err(problem) => merged.problems.push(problem),
        }
    }
    keep_first(&mut merged.clusters, |cluster| cluster.name.clone());
    keep_first(&mut merged.contexts, |context| context.name.clone());
    merged
}

/// Plans to give a cluster another `server`. Without a `tls_server_name`, one that it has stays.
pub fn repoint(
    cluster: &Cluster,
    server: &str,
    tls_server_name: Option<&str>,
) -> Result<Plan, Error> {
    let assign = |key: &str, value: &str, replacing| {
        let within = vec![
            PathSegment::Key("clusters".to_owned()),
            PathSegment::Named(cluster.name.clone()),
            PathSegment::Key("cluster".to_owned()),
        ];
        Assignment {
            field: Field { within, key: key.to_owned() },
            value: value.to_owned(),
            replacing,
        }
    };
    let old_server = Some(cluster.server.clone()).filter(|old| !old.is_empty());
    let mut assignments = vec![assign("server", server, old_server)];
    assignments.extend(tls_server_name.map(|name| assign("tls-server-name", name, None)));

    // A trial run, so that a fix which cannot be made is never offered.
    let file = &cluster.file;
    yaml::apply(text::read(file)?.unwrap_or_default().as_str(), &assignments)
        .map_err(|problem| problem.in_file(file))?;

    let lock = Some(file.with_added_extension("lock"));
    let title = format!("Point cluster {} at {}", cluster.name.escape_debug(), mask_value(server));
    let edit = Edit { lock, ..Edit::new(file, EditKind::Yaml { assignments }) };
    Ok(Plan::new(title, Target::Kubeconfig, vec![edit]))
}

impl Kubeconfig {
    pub fn cluster(&self, name: &str) -> Option<&Cluster> {
        self.clusters.iter().find(|cluster| cluster.name == name)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("name", &self.name)
            .field("server", &mask_value(&self.server))
            .field("proxy_url", &self.proxy_url.as_deref().map(mask_value))
            .field("tls_server_name", &self.tls_server_name)
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}

pub fn files(vars: &Vars, home: &Path) -> Vec<PathBuf> {
    let Some(list) = vars.get("KUBECONFIG") else { return vec![home.join(".kube").join("config")] };
    // Making an empty entry absolute fails, which drops it.
    let absolute = std::env::split_paths(list).filter_map(|path| std::path::absolute(path).ok());
    let mut files = absolute.filter(|path| path != Path::new(NO_FILE)).collect();
    keep_first(&mut files, PathBuf::clone);
    files
}

fn keep_first<T, K: Eq + std::hash::Hash>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
}
