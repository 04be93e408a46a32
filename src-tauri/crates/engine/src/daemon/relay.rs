//! Runs the relay inside the engine.

use std::collections::BTreeSet;
use std::future::pending;
use std::net::IpAddr;
use std::sync::Arc;

use clearway_core::problem::Problem;
use clearway_core::view::RelayState;
use clearway_edit::{atomic_write, remove_file};
use clearway_relay::Relay;
use clearway_relay::ferry::Landing;

use super::hub::Hub;
use crate::Observation;
use crate::relay::pid_file;

/// Once started, the relay runs until the engine ends, since programs keep the address that they were given.
pub(super) struct RelayKeeper {
    hub: Arc<Hub>,
    running: Option<(Relay, Arc<Observation>)>,
    /// The links on which a VM has been found to need the relay.
    needed: BTreeSet<String>,
    problems: Vec<Problem>,
}

impl RelayKeeper {
    pub(super) fn new(hub: Arc<Hub>) -> Self {
        let keeper = Self { hub, running: None, needed: BTreeSet::new(), problems: Vec::new() };
        keeper.withdraw();
        keeper
    }

    /// `afresh` forgets what was learnt even though nothing seems to have changed, as after a wake.
    pub(super) fn follow(&mut self, seen: &Arc<Observation>, afresh: bool) {
        self.problems.clear();
        let wanted = Some(seen.settings().relay.port).filter(|_| seen.settings().relay.enabled);
        // If a new port is taken, the relay goes on at the old one.
        if let Some(port) = wanted.filter(|&port| self.port() != Some(port)) {
            self.start(port, seen);
        }
        if let Some((relay, steered)) = &mut self.running
            && (afresh || !seen.has_the_policy_of(steered))
        {
            self.hub.engine.dialer.forget_sign_ins();
            relay.steer(seen.policy());
            *steered = seen.clone();
        }
        self.admit(seen);
    }

    /// Takes in the addresses at which VMs look for the relay, and says whether one is new.
    pub(super) fn serve_at(&mut self, addresses: &[IpAddr], seen: &Observation) -> bool {
        let links = seen.network.local_links();
        let links =
            links.filter(|link| link.addresses.iter().any(|own| addresses.contains(&own.addr())));
        let before = self.needed.len();
        self.needed.extend(links.map(|link| link.name.clone()));
        self.admit(seen);
        self.needed.len() > before
    }

    pub(super) fn port(&self) -> Option<u16> {
        self.running.as_ref().map(|(relay, _)| relay.port())
    }

    pub(super) fn landing(&self) -> Option<Landing> {
        self.running.as_ref().map(|(relay, _)| relay.landing())
    }

    pub(super) fn state(&self) -> RelayState {
        let mut state = self.running.as_ref().map(|(relay, _)| relay.state()).unwrap_or_default();
        state.problems.extend(self.problems.iter().cloned());
        state
    }

    pub(super) async fn changed(&self) {
        match &self.running {
            Some((relay, _)) => relay.changed().await,
            None => pending().await,
        }
    }

    fn start(&mut self, port: u16, seen: &Arc<Observation>) {
        let engine = &self.hub.engine;
        match Relay::start(port, engine.dialer.clone(), seen.policy()) {
            Ok(relay) => {
                tracing::info!(port, "the relay listens");
                let pid = format!("{}\n", std::process::id());
                self.problems.extend(
                    atomic_write(&pid_file(&engine.paths), pid.as_bytes()).err().map(Problem::from),
                );
                self.hub.traffic.send_replace(Some(Box::new(relay.traffic())));
                self.running = Some((relay, seen.clone()));
            }
            Err(error) => self.problems.push(Problem::new(error)),
        }
    }

    /// Only a link with no gateway can be a VM's, whatever the settings name.
    fn admit(&mut self, seen: &Observation) {
        let Some((relay, _)) = &mut self.running else { return };
        let named = |name| {
            let (settings, given) = (&seen.settings().relay.interfaces, &seen.memory().relay_links);
            self.needed.contains(name)
                || settings.contains(name)
                || given.contains(name)
                || seen.container_link().as_ref() == Some(name)
        };
        let links: Vec<_> =
            seen.network.local_links().filter(|link| named(&link.name)).cloned().collect();
        self.problems.extend(relay.admit(&links).into_iter().map(Problem::new));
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
