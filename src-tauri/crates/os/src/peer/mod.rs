//! Who is at the other end of a TCP connection within this computer.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub use self::platform::{allow_many_connections, is_trusted};
