//! The engine's local socket. A connection carries one request and its replies, each a line of JSON.

mod client;
mod unix;

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

pub use self::client::{Client, ClientError, Events};
pub(crate) use self::client::{SUPERVISED, sibling};
use self::unix as platform;
pub(crate) use self::unix::{Listener, asked_to_stop};

/// Far above a status with 500 routes, or a long journal.
const LONGEST_MESSAGE: u64 = 64 << 20;

/// What the engine answers: a value, or the reason for refusing.
pub(crate) type Reply<T> = Result<T, String>;

pub(crate) struct Connection(BufReader<platform::Stream>);

impl Connection {
    fn new(stream: platform::Stream) -> Self {
        Self(BufReader::new(stream))
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.write_all(&line).await
    }

    pub(crate) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        match (&mut self.0).take(LONGEST_MESSAGE).read_until(b'\n', &mut line).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(serde_json::from_slice(&line)?),
        }
    }
}
