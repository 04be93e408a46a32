//! Turns what the user asks for into an action. Nothing here changes the user's files.

mod containers;
pub(crate) mod fix;
mod fix_set;
pub(crate) mod profile;
pub(crate) mod stop;
pub(crate) mod switch;
pub(crate) mod trust;
pub(crate) mod undo;
