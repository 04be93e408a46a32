//! The relay's end of an agent's link. The agent sends it containers' DNS queries and TCP connections.

mod first_bytes;
mod intercept;
mod names;

use std::io;
use std::sync::Arc;

use clearway_agent::link::{Mode, Stream, carry, multiplex};
use clearway_agent::protocol::{
    Connection, HEARTBEAT_INTERVAL, Request, Settings, Update, receive, send,
};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

pub(crate) use self::intercept::Intercepted;
use crate::client::REQUEST_TIMEOUT;
use crate::context::RelayContext;
use crate::socket_pair::socket_pair;

/// Serves one agent. Cheap to clone.
#[derive(Clone)]
pub struct AgentHost {
    pub(crate) context: Arc<RelayContext>,
    pub(crate) options: AgentOptions,
}

/// What the relay needs to know about an agent.
#[derive(Clone)]
pub struct AgentOptions {
    /// The name of its VM or distro. `None` on this computer.
    pub guest: Option<Arc<str>>,
    /// Each new value is sent to the agent.
    pub settings: watch::Receiver<Settings>,
    /// Notified when the agent starts or stops redirecting.
    pub changed: Arc<Notify>,
}

impl AgentHost {
    /// Runs until the streams close. The connections that they carry end with them.
    pub async fn serve_link(&self, streams: impl AsyncRead + AsyncWrite + Unpin) {
        let (mut tasks, (_, nothing_to_open)) = (JoinSet::new(), mpsc::channel::<()>(1));
        let accept = |stream| {
            while tasks.try_join_next().is_some() {}
            tasks.spawn(self.clone().serve_stream(stream));
        };
        multiplex(streams, Mode::Server, nothing_to_open, |(), _| {}, accept).await;
    }

    /// Serves a container's own socket, which an agent on this computer has handed over.
    pub fn serve_socket(&self, connection: Connection, socket: TcpStream) {
        let source = match (&connection.container, &self.options.guest) {
            (Some(container), Some(guest)) => format!("{container} in {guest}"),
            (Some(container), None) => container.clone(),
            (None, Some(guest)) => guest.to_string(),
            (None, None) => "a container engine".to_owned(),
        };
        tokio::spawn(intercept::serve(socket, connection, source, self.context.clone()));
    }

    async fn serve_stream(self, mut stream: Stream) -> io::Result<()> {
        match timeout(REQUEST_TIMEOUT, receive(&mut stream)).await?? {
            Request::Session => self.keep_session(stream).await,
            Request::Resolve(query) => {
                let router = self.context.router.borrow().clone();
                send(&mut stream, &names::resolve(&router, &query).await).await
            }
            Request::Connect(connection) => {
                // Any frame acknowledges the stream. yamux opens no more while 256 wait for that.
                let _ = stream.write(&[]).await?;
                let (ours, theirs) = socket_pair().await?;
                self.serve_socket(connection, theirs);
                carry(ours, stream).await
            }
        }
    }

    async fn keep_session(self, stream: Stream) -> io::Result<()> {
        let AgentOptions { mut settings, changed, .. } = self.options;
        let (mut from_agent, mut to_agent) = tokio::io::split(stream);
        settings.mark_changed();
        let sending = async {
            loop {
                let update = match timeout(HEARTBEAT_INTERVAL, settings.changed()).await {
                    Ok(Ok(())) => Update::Settings(settings.borrow_and_update().clone()),
                    Ok(Err(_)) => return Ok(()),
                    Err(_) => Update::Heartbeat,
                };
                send(&mut to_agent, &update).await?;
            }
        };
        let receiving = async {
            loop {
                receive::<bool>(&mut from_agent).await?;
                changed.notify_one();
            }
        };
        tokio::select! {
            result = sending => result,
            result = receiving => result,
        }
    }
}
