//! What files should hold, and how each kind of edit is made and taken back.

use std::path::PathBuf;

use clearway_core::problem::Problem;
use clearway_core::settings::Target;
use serde::{Deserialize, Serialize};

use crate::file::Content;
use crate::line::LastLine;
use crate::text::Text;
use crate::yaml::{self, Assignment};

/// Edits that are made together or not at all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    pub title: String,
    pub target: Target,
    pub edits: Vec<Edit>,
    /// What the user should know or do besides.
    pub notes: Vec<String>,
}

/// The journal stores this, so a change to its shape is a new version of the journal's format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: PathBuf,
    /// The file that the path's own program creates while it writes there.
    pub lock: Option<PathBuf>,
    pub action: Action,
}

/// A state to reach rather than a patch, so that it suits the file as it is by then.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Action {
    /// The whole file is ours, and says that edits to it are lost.
    Generate {
        text: String,
    },
    LastLine(LastLine),
    Yaml {
        assignments: Vec<Assignment>,
    },
}

/// A file without our part.
pub(crate) struct Reverted {
    pub(crate) content: Content,
    /// Values of ours that someone has replaced, and that stay as they are.
    pub(crate) replaced: Vec<String>,
}

impl Plan {
    /// Whether it names no file. A plan that names some may still find nothing to change.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

impl Edit {
    pub fn new(path: impl Into<PathBuf>, action: Action) -> Self {
        Self { path: path.into(), lock: None, action }
    }

    pub(crate) fn apply(&self, content: &Content) -> Result<Content, Problem> {
        let apply = || match &self.action {
            Action::Generate { text } => Ok(text.clone().into_bytes()),
            Action::LastLine(line) => {
                let text = self.decode(content)?;
                Ok(text.encode(&line.spelled_for(&text).apply(text.as_str())?))
            }
            Action::Yaml { assignments } => {
                let text = self.decode(content)?;
                Ok(text.encode(&yaml::apply(text.as_str(), assignments)?))
            }
        };
        apply().map(Some).map_err(|problem: Problem| problem.in_file(&self.path))
    }

    /// Takes this edit, which turned `before` into `after`, out of what the file holds `now`.
    pub(crate) fn revert(
        &self,
        before: &Content,
        after: &Content,
        now: &Content,
    ) -> Result<Reverted, Problem> {
        let mut replaced = Vec::new();
        let mut revert = || match &self.action {
            _ if now.is_none() => Ok(None),
            _ if now == after => Ok(before.clone()),
            Action::Generate { .. } => Ok(before.clone()),
            Action::LastLine(line) => {
                let (old, text) = (self.decode(before)?, self.decode(now)?);
                let rest = line.spelled_for(&text).revert(old.as_str(), text.as_str())?;
                Ok((before.is_some() || !rest.is_empty()).then(|| text.encode(&rest)))
            }
            Action::Yaml { assignments } => {
                let (old, new, text) =
                    (self.decode(before)?, self.decode(after)?, self.decode(now)?);
                let rest;
                (rest, replaced) =
                    yaml::revert(old.as_str(), new.as_str(), text.as_str(), assignments)?;
                Ok(Some(text.encode(&rest)))
            }
        };
        let content = revert().map_err(|problem: Problem| problem.in_file(&self.path))?;
        Ok(Reverted { content, replaced })
    }

    /// The one edit that stands for this one and then `newer`, if there is such an edit.
    pub(crate) fn then(&self, newer: &Self) -> Option<Self> {
        let action = match (&self.action, &newer.action) {
            (Action::Generate { .. }, Action::Generate { .. }) => newer.action.clone(),
            (Action::LastLine(old), Action::LastLine(new)) if old == new => newer.action.clone(),
            (Action::Yaml { assignments: old }, Action::Yaml { assignments: new }) => {
                let kept = old.iter().filter(|old| !new.iter().any(|new| new.field == old.field));
                Action::Yaml { assignments: kept.chain(new).cloned().collect() }
            }
            _ => return None,
        };
        Some(Self { action, ..newer.clone() })
    }

    pub(crate) fn decode(&self, content: &Content) -> Result<Text, Problem> {
        let bytes = content.as_deref().unwrap_or_default();
        match self.action {
            Action::Yaml { .. } => Text::decode(bytes),
            Action::Generate { .. } | Action::LastLine(_) => Text::decode_leniently(bytes),
        }
    }
}
