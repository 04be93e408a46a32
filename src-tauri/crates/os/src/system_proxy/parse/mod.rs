//! Parsers for each source's format. They do no I/O, so all of them are tested on every OS.

pub mod env_files;
pub mod gnome;
pub mod kde;
pub mod macos;
pub mod windows;
