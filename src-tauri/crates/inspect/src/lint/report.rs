//! What lint finds.

use clearway_core::Problem;
use clearway_core::route::Cause;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The result of linting a set of files or workloads.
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

/// One mistake, with its location and fix.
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
