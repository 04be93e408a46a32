//! A change that the user can review first, and that is then performed as shown.

mod autostart;
mod perform;
mod preview;
mod steps;

pub(crate) use self::autostart::{relay_plan, starts_at_login};
pub(crate) use self::perform::perform;
pub(crate) use self::preview::preview;
pub(crate) use self::steps::{Action, ProxyConsent, Skipped, Step, undo_scope};
