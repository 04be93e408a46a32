//! The loop, the API that the CLI and the tray call, and its local socket.

pub mod api;
mod ipc;

pub use self::ipc::{Client, ClientError, Events};
