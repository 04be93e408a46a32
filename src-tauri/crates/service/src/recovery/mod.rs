//! Finds the changes that a damaged or deleted journal has lost, and records them again.
//!
//! Only the journal is written here. The undo that follows removes the changes from the user's files.

mod computer;
mod guests;
mod search;

pub(crate) use self::computer::{has_been_used, patterns, recover, warn_of_gaps};
