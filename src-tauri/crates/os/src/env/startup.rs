//! The files that the user's shell reads as it starts.

use std::path::PathBuf;

use clearway_core::proxy::Vars;

use super::platform;
use crate::paths::Paths;
use crate::system_proxy::parse::env_files;

/// Enough for any real set of start-up files, and an end to those that source each other.
const MAX_FILES: usize = 200;

/// The files and folders, existing or not, in the order of reading. It includes
/// what they `source` by a literal path, apart from Clearway's own files.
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
