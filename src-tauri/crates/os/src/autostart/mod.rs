//! What makes a program start at login. These are descriptions: the caller writes them.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::path::PathBuf;

pub use self::platform::{service, tray};

/// A file or registry value that starts a program at login.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AutostartEntry {
    /// On Windows, a name for [`crate::system_settings`].
    pub path: PathBuf,
    pub text: String,
}

#[cfg(unix)]
fn command(
    paths: &crate::paths::Paths,
    program: &std::path::Path,
    arguments: &[&str],
) -> Vec<String> {
    let mut command = Vec::new();
    if !paths.is_default() {
        command = vec!["env".to_owned(), format!("CLEARWAY_CONFIG={}", paths.settings.display())];
    }
    command.push(program.display().to_string());
    command.extend(arguments.iter().map(|&argument| argument.to_owned()));
    command
}
