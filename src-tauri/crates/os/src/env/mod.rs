//! Environment variables: this process's, and those that a new terminal would have.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod startup;
#[cfg(any(windows, test))]
mod windows_values;

use clearway_core::proxy::Vars;

#[cfg(windows)]
pub use self::platform::put_own_folder_on_path;
pub use self::platform::{default_shell, login_shell, powershell_profiles};
pub use self::startup::{locate, main_startup_files, startup_files, startup_files_mention};
use crate::process::RunError;

/// While this variable is `off`, a shell has only the user's own variables.
pub const HOOK: &str = "CLEARWAY_HOOK";

/// Why the environment variables of a new terminal are not known.
#[derive(Debug, thiserror::Error)]
pub enum LoginShellError {
    #[error(
        "Cannot read the login shell's environment variables: {0}. Check that a new terminal opens promptly."
    )]
    Run(#[from] RunError),
    #[error(
        "Cannot read the login shell's environment variables: a startup file makes `{0}` exit early."
    )]
    Ended(String),
}

pub fn current() -> Vars {
    let text = |raw: std::ffi::OsString| raw.to_string_lossy().into_owned();
    let vars: Vars = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    if cfg!(windows) { vars.ignoring_case() } else { vars }
}
