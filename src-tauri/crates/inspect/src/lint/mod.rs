//! Proxy mistakes in manifests, kustomize patches, env files, systemd units and live workloads.
//!
//! Each reader turns its format into [`VariableSet`]s, and `rules` checks those without knowing the format.

mod files;
mod lines;
mod live;
mod manifest;
mod report;
mod rules;
mod scope;
#[cfg(test)]
mod tests;

use clearway_core::Problem;

pub use self::files::LintSource;
pub use self::live::read as read_cluster;
pub use self::report::{LintFinding, LintReport};
pub(crate) use self::rules::{go_reads, respelled_for_go};
use self::scope::{ConfigObject, VariableSet};
pub(crate) use self::scope::{ProxyVar, expand};
use crate::cluster::ClusterFacts;

/// Collects variables from every source, and checks them only at the end, because a ConfigMap may
/// be in a different file than the workload that uses it.
#[derive(Default)]
pub struct Linter {
    scopes: Vec<VariableSet>,
    objects: Vec<ConfigObject>,
    /// A cluster's own, for which a file's ConfigMap must not stand in.
    resolved: Vec<VariableSet>,
    problems: Vec<Problem>,
    notes: Vec<String>,
}

impl Linter {
    pub fn check(self, cluster: &ClusterFacts) -> LintReport {
        let Self { scopes, objects, resolved, problems, notes } = self;
        let mut report = LintReport { problems, notes, ..LintReport::default() };
        report.notes.extend(cluster.notes.iter().cloned());
        for scope in scope::resolve(scopes, &objects).into_iter().chain(resolved) {
            report.checked += 1;
            rules::check(&scope, cluster, &mut report);
        }
        let location = |one: &LintFinding| (one.file.clone(), one.line, one.message.clone());
        report.findings.sort_by_cached_key(location);
        report.findings.dedup_by_key(|one| location(one));
        report.notes = clearway_core::unique(report.notes);
        report
    }
}
