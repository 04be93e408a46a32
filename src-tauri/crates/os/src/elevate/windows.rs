//! Windows: every file and key that Clearway changes is the user's own, and a distro's root needs no prompt.

use clearway_core::proxy::vars::Vars;

use super::Prompt;

pub(super) fn command(_: Prompt, _: &Vars) -> Option<&'static [&'static str]> {
    None
}
