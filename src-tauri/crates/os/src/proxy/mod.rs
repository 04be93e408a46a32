//! The operating system's own proxy settings.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
mod platform;

pub(crate) use self::platform::files;
pub use self::platform::stores;
