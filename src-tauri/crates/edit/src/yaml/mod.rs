//! Reads YAML and JSON as Go programs do, and changes single values in place.

mod change;
mod document;
mod events;
mod go_syntax;
mod mask;
mod splice;
pub(crate) mod tree;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::change::apply;
pub(crate) use self::change::revert;
pub use self::document::{Document, Node};
pub(crate) use self::mask::masked;

/// A text value for one field.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub field: Field,
    pub value: String,
    /// The value that the plan was made for. If the field has a third value by now, the edit stops.
    #[serde(skip)]
    pub replacing: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// The way from the top of the document to the mapping that holds the key.
    pub within: Vec<PathSegment>,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PathSegment {
    Key(String),
    /// The list's item with this `name`. Other programs reorder lists, so an index would not last.
    Named(String),
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.key)?;
        self.within.iter().try_for_each(|segment| match segment {
            PathSegment::Named(name) => write!(f, " of `{}`", name.escape_debug()),
            PathSegment::Key(_) => Ok(()),
        })
    }
}
