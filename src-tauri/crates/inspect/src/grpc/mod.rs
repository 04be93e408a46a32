//! gRPC on Unix sockets, frame by frame: an HTTP/2 library would reject the very requests that
//! are to be repaired, and refuse to send the ones that a probe needs.

mod bridge;
mod call;
pub mod diagnosis;
mod frame;
mod headers;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod socket;

pub use self::bridge::{Bridge, BridgeError, repair};
pub use self::call::call;
