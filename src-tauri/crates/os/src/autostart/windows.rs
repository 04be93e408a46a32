//! Windows: values under the user's `Run` key.

use std::path::Path;

use super::LoginFile;
use crate::paths::Paths;
use crate::system_proxy::store_names::RUN;

/// Starts the tray with no window, and the tray starts the engine.
pub fn tray(paths: &Paths, program: &Path) -> LoginFile {
    entry(paths, "", program, "--hidden")
}

/// By way of the tray's program, since `clearway.exe` would open a console window.
pub fn engine(paths: &Paths, program: &Path, _: &[&str]) -> Vec<LoginFile> {
    vec![entry(paths, "-engine", &program.with_file_name("clearway-desktop.exe"), "--engine")]
}

/// No path on Windows can hold a double quote.
fn entry(paths: &Paths, suffix: &str, program: &Path, flag: &str) -> LoginFile {
    let settings =
        if paths.is_usual() { String::new() } else { format!(" \"{}\"", paths.settings.display()) };
    LoginFile {
        path: format!(r"{RUN}\{}{suffix}", paths.instance()).into(),
        text: format!("\"{}\" {flag}{settings}", program.display()),
    }
}
