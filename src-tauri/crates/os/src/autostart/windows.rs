//! Windows: values under the user's `Run` key.

use std::path::Path;

use super::AutostartEntry;
use crate::paths::Paths;
use crate::system_settings::names::RUN;

/// Starts the tray with no window, and the tray starts the background service.
pub fn tray(paths: &Paths, program: &Path) -> AutostartEntry {
    entry(paths, "", program, "--hidden")
}

/// By way of the tray's program, since `clearway.exe` would open a console window.
pub fn service(paths: &Paths, program: &Path, _: &[&str]) -> Vec<AutostartEntry> {
    vec![entry(paths, "-engine", &program.with_file_name("clearway-desktop.exe"), "--engine")]
}

/// No path on Windows can hold a double quote.
fn entry(paths: &Paths, suffix: &str, program: &Path, flag: &str) -> AutostartEntry {
    let settings = if paths.is_default() {
        String::new()
    } else {
        format!(" \"{}\"", paths.settings.display())
    };
    AutostartEntry {
        path: format!(r"{RUN}\{}{suffix}", paths.instance()).into(),
        text: format!("\"{}\" {flag}{settings}", program.display()),
    }
}
