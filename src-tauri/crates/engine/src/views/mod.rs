//! What the window's views show besides the status.

mod discovery;
pub(crate) mod profiles;
mod report;
mod tools;

use clearway_core::shell::Shell;
use clearway_core::vars::{ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, NO_PROXY, Vars};
use clearway_targets::shell;

use crate::Observation;

impl Observation {
    /// Commands that give any shell what a shell with `vars` would have under the profile.
    pub fn exports(&self, shell: Option<Shell>, vars: &Vars) -> String {
        let (mut before, after) = (vars.clone(), self.applied_to(vars));
        for name in [HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY].into_iter().flatten() {
            match after.raw(name) {
                // Naming a value that the shell has already would only put its password on show.
                Some(value) if value.contains('@') => {}
                Some(_) => before.unset(name),
                None => before.set(name, ""),
            }
        }
        let shell = shell.unwrap_or_else(|| clearway_os::env::default_shell(vars));
        shell::exports(shell, &before, &after)
    }
}
