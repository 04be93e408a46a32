//! macOS: LaunchAgents.

use std::path::Path;

use super::AutostartEntry;
use crate::paths::Paths;
use crate::system_proxy::parse::macos::launch_agent;

/// Starts the tray with no window, and the tray starts the engine.
pub fn tray(paths: &Paths, program: &Path) -> AutostartEntry {
    agent(paths, "tray", program, &["--hidden"])
}

pub fn service(paths: &Paths, program: &Path, arguments: &[&str]) -> Vec<AutostartEntry> {
    vec![agent(paths, "engine", program, arguments)]
}

fn agent(paths: &Paths, part: &str, program: &Path, arguments: &[&str]) -> AutostartEntry {
    let label = format!("app.{}.{part}", paths.instance());
    let text = launch_agent(&label, &super::command(paths, program, arguments));
    AutostartEntry { path: paths.home.join(format!("Library/LaunchAgents/{label}.plist")), text }
}
