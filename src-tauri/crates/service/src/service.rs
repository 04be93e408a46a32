//! Starting and ending the background service, and making sure of the relay before its address is handed out.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use clearway_core::problem::Problem;
use tokio::time::{sleep, timeout};

use crate::api::Request;
use crate::api::view::RelayState;
use crate::engine::RunMode;
use crate::store::ports::Ports;
use crate::{App, Client, Error, Snapshot};

const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
const EXIT_POLL: Duration = Duration::from_millis(20);

impl App {
    /// Returns once the service has written the targets that are switched on.
    pub async fn start_service(&self) -> Result<(), Error> {
        self.cancel_stop().await;
        let client = Client::new(&self.paths);
        client.ensure_running().await?;
        Ok(client.call(&Request::Reload).await?)
    }

    /// Leaves the tools as they are. Returns once the ports are free, or the next service would take others.
    pub async fn end_service(&self) -> Result<(), Error> {
        if !Client::new(&self.paths).stop().await? {
            return Ok(());
        }
        let exited = async {
            while matches!(self.store.try_service_lock(), Ok(None)) {
                sleep(EXIT_POLL).await;
            }
        };
        timeout(EXIT_TIMEOUT, exited).await.map_err(|_| Error::StillRunning)
    }

    /// Starts the service if need be, which then sees to starting at login. Fails unless the relay
    /// listens on `port`.
    pub async fn ensure_relay(&self, port: u16) -> Result<(), Error> {
        // The engine may be waiting for the very shell whose start-up file runs us.
        if self.is_being_asked() {
            return Ok(());
        }
        self.cancel_stop().await;
        if self.face != RunMode::Command {
            return Ok(());
        }
        let client = Client::new(&self.paths);
        client.ensure_running().await?;
        let is_on = |state: &RelayState, port| {
            state.address == Some(clearway_core::relay::address(port).to_string())
        };
        if is_on(&client.call(&Request::Relay).await?, port) {
            return Ok(());
        }
        client.call::<()>(&Request::Reload).await?;
        let mut state: RelayState = client.call(&Request::Relay).await?;
        match self.store.read().relay_port() {
            _ if is_on(&state, port) => Ok(()),
            moved if is_on(&state, moved) => Err(Error::RelayMoved { taken: port, port: moved }),
            _ => Err(state.problems.pop().unwrap_or(Problem::new("the relay is off")).into()),
        }
    }

    pub(crate) async fn cancel_stop(&self) {
        if self.store.read().memory.stopped {
            self.note(|memory| memory.stopped = false).await;
        }
    }
}

impl Snapshot {
    /// With the port that a relay would take if it started now.
    pub(crate) fn with_free_port(&self) -> Self {
        let configured = self.settings().relay.port;
        let mut candidates = self.memory().ports.candidates(configured, None);
        let free = candidates.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
        let port = free.filter(|&port| port != 0).unwrap_or(configured);
        self.supposing(|stored| stored.memory.ports = Ports::new(configured, port, [].into()))
    }
}
