//! What a line-based file is parsed into.

use std::ops::Range;

/// A section's heading, or a key and its value.
pub(super) struct Statement {
    pub(super) section: Option<String>,
    pub(super) key: Option<String>,
    pub(super) value: String,
    pub(super) whole: Range<usize>,
    pub(super) value_range: Range<usize>,
}
