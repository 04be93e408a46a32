//! Who is at the other end of a TCP connection within this computer.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
mod platform;

pub use self::platform::{allow_many_connections, is_trusted};
