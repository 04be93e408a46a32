//! Runs a script in a guest, or on this computer as the user.

use clearway_core::proxy::Vars;
use clearway_edit::Location;
use clearway_os::process::{self, Output, RunError};
use clearway_targets::runtimes::guest;
use tokio::time::Instant;

/// `body` gets these variables and the functions that all guest scripts share.
pub(crate) async fn run(
    place: &Location,
    variables: &[(&str, &str)],
    body: &str,
    vars: &Vars,
    deadline: Instant,
) -> Result<Output, RunError> {
    run_script(place, &guest::script(place, variables, body), vars, deadline).await
}

/// Pipes a complete script to `sh` at that location.
pub async fn run_script(
    place: &Location,
    script: &str,
    vars: &Vars,
    deadline: Instant,
) -> Result<Output, RunError> {
    let argv: Vec<_> =
        place.exec().unwrap_or_default().iter().map(String::as_str).chain(["sh"]).collect();
    process::run(&argv, &for_runtimes(vars), script.as_bytes(), deadline).await
}

/// The environment for runtime CLIs. rdctl always decodes the output of `wsl.exe` as UTF-16, so
/// `WSL_UTF8` must be unset.
pub fn for_runtimes(vars: &Vars) -> Vars {
    let mut vars = vars.clone();
    vars.unset("WSL_UTF8");
    vars
}
