//! Changes to the user's files, as they are shown before and after they are made.

use clearway_core::settings::Target;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The change to one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct FileDiff {
    pub path: String,
    /// A unified diff with every secret masked.
    pub diff: String,
}

/// One entry of the journal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Change {
    pub id: u32,
    /// RFC 3339, in UTC.
    pub time: String,
    pub title: String,
    pub target: Target,
    /// Whether the background service made it, for a target that is turned on.
    pub automatic: bool,
    pub undone: bool,
    pub files: Vec<FileDiff>,
}

/// What would be done if the user agreed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Preview {
    pub title: String,
    /// Empty if there is nothing to change.
    pub files: Vec<FileDiff>,
    /// What needs confirmation each time: a restart, root's rights, or trusting a CA certificate.
    pub cautions: Vec<String>,
    /// What the user should know or do besides.
    pub notes: Vec<String>,
}

impl Preview {
    /// Whether there is anything to agree to.
    pub fn changes_anything(&self) -> bool {
        !self.files.is_empty() || !self.cautions.is_empty()
    }
}
