//! Environment variables: this process's, and those that a new terminal would have.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(any(windows, test))]
mod windows_values;

use std::path::PathBuf;

use clearway_core::proxy::vars::Vars;

#[cfg(windows)]
pub use self::platform::put_own_folder_on_path;
pub use self::platform::{default_shell, login_shell, powershell_profiles};
use crate::paths::Paths;
use crate::process::RunError;
use crate::system_proxy::parse::env_files;

/// While this is `off`, a shell has only the user's own variables.
pub const HOOK: &str = "CLEARWAY_HOOK";

/// Enough for any real set of start-up files, and an end to those that source each other.
const MAX_FILES: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum LoginShellError {
    #[error(
        "cannot read the login shell's variables: {0}; check that a new terminal opens promptly"
    )]
    Run(#[from] RunError),
    #[error("cannot read the login shell's variables: the start-up files of `{0}` end it early")]
    Ended(String),
}

pub fn current() -> Vars {
    let text = |raw: std::ffi::OsString| raw.to_string_lossy().into_owned();
    let vars: Vars = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    if cfg!(windows) { vars.ignoring_case() } else { vars }
}

/// The files and folders that the user's shell reads as it starts, existing or not, in that order. It
/// includes what they plainly source, apart from Clearway's own files.
pub fn startup_files(paths: &Paths, vars: &Vars) -> Vec<PathBuf> {
    let mut pending = platform::startup_files(paths, vars);
    pending.reverse();
    let ours = [paths.state.clone(), paths.config_home.join("clearway")];
    let mut files = Vec::new();
    while let Some(file) = pending.pop().filter(|_| files.len() < MAX_FILES) {
        if files.contains(&file) || ours.iter().any(|folder| file.starts_with(folder)) {
            continue;
        }
        let inside = match crate::read_text(&file) {
            Some(text) => env_files::sourced(&text, &paths.home),
            None => crate::list_folder(&file),
        };
        pending.extend(inside.into_iter().rev());
        files.push(file);
    }
    files
}

/// Those of [`startup_files`] that the shell reads by itself.
pub fn main_startup_files(paths: &Paths, vars: &Vars) -> Vec<PathBuf> {
    platform::startup_files(paths, vars)
}

/// Whether any of them holds this lower-case text, in any case.
pub fn startup_files_mention(paths: &Paths, vars: &Vars, text: &str) -> bool {
    let mut contents =
        startup_files(paths, vars).into_iter().filter_map(|file| crate::read_text(&file));
    contents.any(|content| content.to_lowercase().contains(text))
}

/// The start-up file and line that last assign to a variable. Conditions are not evaluated.
pub fn locate(paths: &Paths, vars: &Vars, name: &str) -> Option<(PathBuf, usize)> {
    startup_files(paths, vars).into_iter().rev().find_map(|file| {
        let line = env_files::line_setting(&crate::read_text(&file)?, name)?;
        Some((file, line))
    })
}
