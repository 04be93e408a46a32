//! Runs the relay inside the engine.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::future::pending;
use std::net::IpAddr;
use std::sync::Arc;

use clearway_core::problem::Problem;
use clearway_core::relay::DEFAULT_PORT;
use clearway_edit::{atomic_write, remove_file};
use clearway_relay::Relay;
use clearway_relay::wsl_forwarder::ForwarderHost;

use super::hub::Hub;
use crate::Snapshot;
use crate::api::view::{RelayState, Traffic};
use crate::relay::pid_file;
use crate::store::ports::Ports;

/// Once open, a port stays open until the engine ends, since programs keep the address that they were given.
pub(super) struct RelayKeeper {
    hub: Arc<Hub>,
    /// One for each port. The last has the address that tools are given.
    running: Vec<Relay>,
    /// The port in the settings for which the last was chosen, and what it was last steered by.
    basis: Option<(u16, Arc<Snapshot>)>,
    has_pid_file: bool,
    /// The links on which a VM has been found to need the relay.
    needed: BTreeSet<String>,
    problems: Vec<Problem>,
}

impl RelayKeeper {
    pub(super) fn new(hub: Arc<Hub>) -> Self {
        let (running, basis, has_pid_file, needed, problems) = Default::default();
        let keeper = Self { hub, running, basis, has_pid_file, needed, problems };
        keeper.withdraw();
        keeper
    }

    /// `afresh` forgets what was learnt even though nothing seems to have changed, as after a wake.
    pub(super) fn follow(&mut self, snapshot: &Arc<Snapshot>, afresh: bool) {
        self.problems.clear();
        if let Some((_, steered)) = &mut self.basis
            && (afresh || !snapshot.has_the_policy_of(steered))
        {
            self.hub.engine.dialer.reset_auth();
            self.running.iter().for_each(|relay| relay.set_policy(snapshot.policy()));
            *steered = snapshot.clone();
        }
        if snapshot.settings().relay.enabled {
            self.listen(snapshot);
        }
        self.write_pid_file();
        self.admit(snapshot);
    }

    /// Takes in the addresses at which VMs look for the relay, and says whether one is new.
    pub(super) fn serve_at(&mut self, addresses: &[IpAddr], snapshot: &Snapshot) -> bool {
        let links = snapshot.network.local_links();
        let links =
            links.filter(|link| link.addresses.iter().any(|own| addresses.contains(&own.addr())));
        let before = self.needed.len();
        self.needed.extend(links.map(|link| link.name.clone()));
        self.admit(snapshot);
        self.needed.len() > before
    }

    pub(super) fn port(&self) -> Option<u16> {
        self.running.last().map(Relay::port)
    }

    /// What other processes have to know of the ports, while the relay listens.
    pub(super) fn ports(&self) -> Option<Ports> {
        let ((configured, _), (current, former)) =
            self.basis.as_ref().zip(self.running.split_last())?;
        Some(Ports::new(*configured, current.port(), former.iter().map(Relay::port).collect()))
    }

    pub(super) fn forwarder_host(&self) -> Option<ForwarderHost> {
        self.running.last().map(Relay::forwarder_host)
    }

    pub(super) fn state(&self) -> RelayState {
        let mut state = self.running.last().map(Relay::state).unwrap_or_default();
        state.problems.extend(self.problems.iter().cloned());
        state
    }

    pub(super) async fn changed(&self) {
        match self.running.last() {
            Some(relay) => relay.changed().await,
            None => pending().await,
        }
    }

    fn listen(&mut self, snapshot: &Arc<Snapshot>) {
        let configured = snapshot.settings().relay.port;
        if self.basis.as_ref().is_none_or(|(chosen_for, _)| *chosen_for != configured) {
            let mut failure = None;
            let mut candidates = snapshot.memory().ports.candidates(configured, self.port());
            let Some(relay) = candidates.find_map(|port| {
                self.take_or_start(port, snapshot).map_err(|problem| failure = Some(problem)).ok()
            }) else {
                return self.problems.extend(failure);
            };
            tracing::info!(port = relay.port(), "the relay listens");
            self.running.push(relay);
            self.basis = Some((configured, snapshot.clone()));
            self.publish_traffic();
        }
        let moved = self.port().filter(|&port| port != configured && configured != DEFAULT_PORT);
        self.problems.extend(moved.map(|port| {
            Problem::new(format!(
                "port {configured} was taken, so the relay and your tools use {port}; `clearway restart` tries {configured} again"
            ))
        }));
    }

    fn take_or_start(&mut self, port: u16, snapshot: &Snapshot) -> Result<Relay, Problem> {
        match self.running.iter().position(|relay| relay.port() == port) {
            Some(at) => Ok(self.running.remove(at)),
            None => Relay::start(port, self.hub.engine.dialer.clone(), snapshot.policy())
                .map_err(Problem::new),
        }
    }

    fn publish_traffic(&self) {
        let logs: Vec<_> = self.running.iter().map(Relay::traffic).collect();
        let merged = move || {
            let mut all = Traffic::default();
            for one in logs.iter().map(|read| read()) {
                all.address = one.address;
                all.recent.extend(one.recent);
                all.denied.extend(one.denied);
            }
            all.recent.sort_by_key(|connection| Reverse(connection.time.clone()));
            Traffic { denied: clearway_core::unique(all.denied), ..all }
        };
        self.hub.traffic.send_replace(Some(Box::new(merged)));
    }

    /// Shells do without the file, at the cost of asking us at each prompt.
    fn write_pid_file(&mut self) {
        if !self.has_pid_file && !self.running.is_empty() {
            let pid = format!("{}\n", std::process::id());
            let written = atomic_write(&pid_file(&self.hub.engine.paths), pid.as_bytes());
            self.has_pid_file = written.is_ok();
            self.problems.extend(written.err().map(Problem::from));
        }
    }

    /// Only a link with no gateway can be a VM's, whatever the settings name.
    fn admit(&mut self, snapshot: &Snapshot) {
        let named = |name| {
            let (settings, given) =
                (&snapshot.settings().relay.interfaces, &snapshot.memory().relay_links);
            self.needed.contains(name)
                || settings.contains(name)
                || given.contains(name)
                || snapshot.container_link().as_ref() == Some(name)
        };
        let links: Vec<_> =
            snapshot.network.local_links().filter(|link| named(&link.name)).cloned().collect();
        for relay in &mut self.running {
            self.problems.extend(relay.listen_on(&links).into_iter().map(Problem::new));
        }
        self.problems.dedup();
    }

    fn withdraw(&self) {
        self.hub.traffic.send_replace(None);
        if let Err(error) = remove_file(&pid_file(&self.hub.engine.paths)) {
            tracing::warn!("{error}");
        }
    }
}

impl Drop for RelayKeeper {
    fn drop(&mut self) {
        self.withdraw();
    }
}
