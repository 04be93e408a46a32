//! What makes a program start at login. These are descriptions: the caller writes them.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
mod platform;

use std::path::PathBuf;

pub use self::platform::{engine, tray};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoginFile {
    pub path: PathBuf,
    pub text: String,
}
