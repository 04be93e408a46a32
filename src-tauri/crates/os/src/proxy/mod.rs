//! The operating system's own proxy settings.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
mod platform;

pub(crate) use self::platform::files;
pub use self::platform::{SystemError, read_listing, stores, write_listing};

/// Gives what a store, named by its file or schema, would hold without Clearway's own changes.
pub type Unwritten<'u> = &'u (dyn Fn(&std::path::Path, String) -> String + Sync);
