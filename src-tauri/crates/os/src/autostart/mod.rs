//! What makes a program start at login. These are descriptions: the caller writes them.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::path::PathBuf;

pub use self::platform::{service, tray};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AutostartEntry {
    /// On Windows, the name of a [`crate::system_settings`].
    pub path: PathBuf,
    pub text: String,
}

#[cfg(unix)]
fn command(
    paths: &crate::paths::Paths,
    program: &std::path::Path,
    arguments: &[&str],
) -> Vec<String> {
    let settings = format!("CLEARWAY_CONFIG={}", paths.settings.display());
    let prefix = (!paths.is_default()).then(|| ["env".to_owned(), settings]).into_iter().flatten();
    let arguments = arguments.iter().map(|&argument| argument.to_owned());
    prefix.chain([program.display().to_string()]).chain(arguments).collect()
}
