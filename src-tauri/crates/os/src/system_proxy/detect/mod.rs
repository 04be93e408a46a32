//! The places where the OS and the desktop keep proxy settings.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub(crate) use self::platform::files;
pub use self::platform::sources;
