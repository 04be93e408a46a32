//! The background service's socket. A connection carries one request and its replies, each a line of JSON.

mod client;
mod connection;
mod protocol;

pub use self::client::{Client, ClientError, Subscription};
pub(crate) use self::client::{REPLY_TIMEOUT, SUPERVISOR_ARGUMENTS};
pub(crate) use self::connection::JsonStream;
pub use self::protocol::{ApiError, ErrorCode, Push};
pub(crate) use self::protocol::{Control, VERSION};
