//! Proxy mistakes in manifests, kustomize patches, env files, systemd units and live workloads.
//!
//! Each reader turns its format into [`Scope`]s, and `rules` judges those without knowing the format.

mod files;
mod lines;
mod live;
mod manifest;
mod rules;
mod scope;
#[cfg(test)]
mod tests;

use clearway_core::problem::Problem;
use clearway_core::route::cause::Cause;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::files::LintSource;
pub use self::live::read as read_cluster;
pub(crate) use self::rules::go_reads;
pub(crate) use self::scope::{Role, expand};
use self::scope::{Scope, Store};
use crate::cluster::ClusterFacts;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct LintReport {
    pub findings: Vec<LintFinding>,
    /// What could not be read, and so was not linted.
    pub problems: Vec<Problem>,
    /// What was not checked, or was assumed.
    pub notes: Vec<String>,
    /// How many containers, files and units with proxy variables were looked at.
    pub checked: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct LintFinding {
    pub cause: Cause,
    /// For a live workload, `CONTEXT/NAMESPACE/KIND/NAME`.
    pub file: String,
    /// Null for a live workload.
    pub line: Option<usize>,
    /// Whose variable it is, such as `Deployment web, container app`. Empty for a plain file.
    pub owner: String,
    pub message: String,
    pub fix: String,
}

/// All that has been read so far. A ConfigMap may be in another file than the workload that uses it, so
/// nothing is judged until the end.
#[derive(Default)]
pub struct Linter {
    scopes: Vec<Scope>,
    stores: Vec<Store>,
    /// A cluster's own, for which a file's ConfigMap must not stand in.
    resolved: Vec<Scope>,
    problems: Vec<Problem>,
    notes: Vec<String>,
}

impl Linter {
    pub fn check(self, cluster: &ClusterFacts) -> LintReport {
        let Self { scopes, stores, resolved, problems, notes } = self;
        let mut report = LintReport { problems, notes, ..LintReport::default() };
        report.notes.extend(cluster.notes.iter().cloned());
        for scope in scope::resolve(scopes, &stores).into_iter().chain(resolved) {
            report.checked += 1;
            rules::check(&scope, cluster, &mut report);
        }
        let place = |one: &LintFinding| (one.file.clone(), one.line, one.message.clone());
        report.findings.sort_by_cached_key(place);
        report.findings.dedup_by_key(|one| place(one));
        report.notes = clearway_core::unique(report.notes);
        report
    }
}
