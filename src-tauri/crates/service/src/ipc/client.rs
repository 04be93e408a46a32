//! How a face reaches the engine.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use clearway_os::channel::Stream;
use clearway_os::paths::{Paths, PathsError, sockets};
use clearway_os::{channel, process};
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::{Connection, Reply};
use crate::api::view::RelayState;
use crate::api::{Event, Request};
use crate::program::sibling;

/// The slowest request probes every route and then writes files.
const REPLY_TIMEOUT: Duration = Duration::from_secs(45);
/// Above the time that a probe's pod gets, with the calls around it.
const SLOW_REPLY_TIMEOUT: Duration = Duration::from_secs(300);
/// The engine listens within milliseconds, but at login it competes with everything else.
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// A prompt waits for this answer.
const LIVENESS_TIMEOUT: Duration = Duration::from_secs(2);
const START_POLL: Duration = Duration::from_millis(20);

/// The arguments that run the engine and start it again if it dies.
pub(crate) const SUPERVISED: [&str; 2] = ["daemon", "--restart"];

#[derive(Debug, Clone)]
pub struct Client {
    sockets: Vec<PathBuf>,
}

/// The engine's events, until it stops.
pub struct Events(Connection);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("Clearway's engine is not running; start it with `clearway start`")]
    NotRunning(#[source] io::Error),
    #[error("cannot start `{} daemon`; install the `clearway` program beside this one", .program.display())]
    CannotStart { program: PathBuf, source: io::Error },
    #[error("the connection to Clearway's engine broke; try again")]
    Broken(#[from] io::Error),
    #[error(
        "Clearway's engine did not answer in time; run `clearway daemon` in a terminal to see why"
    )]
    Silent(#[from] tokio::time::error::Elapsed),
    #[error("{0}")]
    Refused(String),
}

impl Client {
    pub fn for_this_user() -> Result<Self, PathsError> {
        Ok(Self::new(&Paths::for_this_user()?))
    }

    pub fn new(paths: &Paths) -> Self {
        Self::for_state(&paths.state)
    }

    /// For the background service that has this state folder.
    pub fn for_state(state: &Path) -> Self {
        Self { sockets: sockets(state) }
    }

    pub async fn is_running(&self) -> bool {
        self.connect().await.is_ok()
    }

    pub async fn relay_listens_on(&self, port: u16) -> bool {
        let state = timeout(LIVENESS_TIMEOUT, self.call::<RelayState>(&Request::Relay)).await;
        let address = state.ok().and_then(Result::ok).and_then(|state| state.address);
        address == Some(clearway_core::relay::address(port).to_string())
    }

    /// `T` is the method's reply in [`crate::api::Replies`], or `serde_json::Value` to forward it unread.
    pub async fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T, ClientError> {
        let exchange = async {
            self.send(request).await?.receive::<Reply<T>>().await?.map_err(ClientError::Refused)
        };
        timeout(if request.is_slow() { SLOW_REPLY_TIMEOUT } else { REPLY_TIMEOUT }, exchange)
            .await?
    }

    pub async fn subscribe(&self) -> Result<Events, ClientError> {
        Ok(Events(timeout(REPLY_TIMEOUT, self.send(&Request::Subscribe)).await??))
    }

    /// Starts the engine unless it runs already, as a process that outlives this one.
    pub async fn ensure_running(&self) -> Result<(), ClientError> {
        if self.is_running().await {
            return Ok(());
        }
        let program = sibling("clearway");
        let mut command = tokio::process::Command::new(&program);
        command
            .args(SUPERVISED)
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        process::detach(&mut command);
        let mut engine =
            command.spawn().map_err(|source| ClientError::CannotStart { program, source })?;
        tokio::spawn(async move { engine.wait().await });
        let listening = async {
            while !self.is_running().await {
                sleep(START_POLL).await;
            }
        };
        Ok(timeout(START_TIMEOUT, listening).await?)
    }

    /// Ends the engine and its tray, and waits until it no longer answers. Says whether it was running.
    pub(crate) async fn stop(&self) -> Result<bool, ClientError> {
        match self.call::<()>(&Request::Stop).await {
            Err(ClientError::NotRunning(_)) => return Ok(false),
            // It was ending by itself.
            Err(ClientError::Broken(_)) => {}
            stopping => stopping?,
        }
        let gone = async {
            while self.is_running().await {
                sleep(START_POLL).await;
            }
        };
        Ok(timeout(START_TIMEOUT, gone).await.map(|()| true)?)
    }

    async fn send(&self, request: &Request) -> Result<Connection, ClientError> {
        let mut connection =
            Connection::new(self.connect().await.map_err(ClientError::NotRunning)?);
        connection.send(request).await?;
        Ok(connection)
    }

    async fn connect(&self) -> io::Result<Stream> {
        let mut connected = Err(io::ErrorKind::NotFound.into());
        for socket in &self.sockets {
            connected = channel::connect(socket).await;
            if connected.is_ok() {
                break;
            }
        }
        connected
    }
}

impl Events {
    /// `None` once the engine has gone.
    pub async fn next(&mut self) -> Option<Event> {
        self.0.receive().await.ok()
    }
}
