//! macOS: LaunchAgents.

use std::path::Path;

use super::LoginFile;
use crate::paths::Paths;
use crate::system_proxy::macos::launch_agent;

/// Starts the tray with no window, and the tray starts the engine.
pub fn tray(paths: &Paths, program: &Path) -> LoginFile {
    agent(paths, "tray", program, &["--hidden"])
}

pub fn engine(paths: &Paths, program: &Path, arguments: &[&str]) -> Vec<LoginFile> {
    vec![agent(paths, "engine", program, arguments)]
}

fn agent(paths: &Paths, part: &str, program: &Path, arguments: &[&str]) -> LoginFile {
    let label = format!("app.{}.{part}", paths.instance());
    let text = launch_agent(&label, &super::command(paths, program, arguments));
    LoginFile { path: paths.home.join(format!("Library/LaunchAgents/{label}.plist")), text }
}
