//! The client's side of the gateway's control socket.

use std::time::Duration;

use anyhow::{Context, Result};
use clearway_agent::paths::CONTROL_SOCKET;
use clearway_agent::protocol::{Command, Status, receive, send};
use tokio::net::UnixStream;
use tokio::time::timeout;

/// A container's start waits for the reply, so a gateway that hangs must not hold it up for long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) async fn ask(command: Command) -> Result<Status> {
    let exchange = async {
        let mut socket = UnixStream::connect(CONTROL_SOCKET).await?;
        send(&mut socket, &command).await?;
        receive(&mut socket).await
    };
    let reply = timeout(TIMEOUT, exchange).await.context("the agent does not answer")?;
    reply.context("the agent is not running")
}
