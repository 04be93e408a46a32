//! The developer tools that have a proxy setting of their own, one [`Tool`] a file.
//!
//! To add one, write its file, list it in [`ALL`], and add its [`Target`].

mod apt;
mod cargo;
mod config;
mod git;
mod gradle;
mod jvm;
mod launchd;
mod maven;
mod npm;
mod pip;
mod system;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod tool;
mod vscode;

use clearway_core::settings::Target;

pub use self::config::ReadFile;
pub use self::tool::{Tool, ToolSettings};
use self::tool::{ToolEdits, from_disk};

pub const ALL: &[Tool] = &[
    git::TOOL,
    npm::TOOL,
    pip::TOOL,
    cargo::TOOL,
    maven::TOOL,
    gradle::TOOL,
    vscode::TOOL,
    apt::TOOL,
    system::TOOL,
    launchd::TOOL,
];

impl Tool {
    pub fn of(target: Target) -> Option<&'static Self> {
        ALL.iter().find(|tool| tool.target == target)
    }
}
