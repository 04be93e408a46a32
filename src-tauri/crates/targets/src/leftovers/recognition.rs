//! The result of searching one file.

use clearway_core::Problem;
use clearway_edit::{Content, Edit};

/// What a file holds of Clearway's. It has no `Debug`, since files hold secrets.
#[derive(Clone, PartialEq)]
pub enum Recognition {
    Nothing,
    Ours {
        edit: Box<Edit>,
        /// The file without it.
        before: Content,
        /// Whether it may have replaced a value of the user's, of which no copy is left.
        may_have_replaced: bool,
    },
    /// A proxy that works without Clearway, and that the user may have had before.
    Unsure(Problem),
    /// Something of ours that cannot be taken out until the user has corrected the file.
    Blocked(Problem),
}

pub(super) fn ours(edit: Edit, before: Content) -> Recognition {
    Recognition::Ours { edit: edit.into(), before, may_have_replaced: false }
}
