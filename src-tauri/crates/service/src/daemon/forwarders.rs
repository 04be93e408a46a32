//! Runs a forwarder in each WSL distro, so that the distro has the relay at its own 127.0.0.1.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::time::Duration;

use clearway_core::Problem;
use clearway_core::proxy::Vars;
use clearway_os::process::ProcessGroup;
use clearway_relay::wsl_forwarder::ForwarderHost;
use clearway_targets::runtimes::Distro;
use tokio::task::JoinSet;

use crate::program::linux_program;
use crate::reconcile::Guests;

/// WSL lists a distro as running for a moment while it shuts down, and a new forwarder would start it again.
pub(super) const SHUTDOWN_DELAY: Duration = Duration::from_secs(3);

/// A distro's name, and the relay's port.
type Key = (String, u16);

#[derive(Default)]
pub(super) struct Forwarders {
    running: BTreeSet<Key>,
    tasks: JoinSet<(Key, String)>,
    /// By distro, why its last forwarder ended.
    exit_reasons: BTreeMap<String, String>,
}

impl Forwarders {
    /// A forwarder for an earlier port keeps running, for the programs that have that address.
    pub(super) fn start_missing(&mut self, guests: &Guests, host: &ForwarderHost, vars: &Vars) {
        let machines = guests.engine_hosts.iter().filter_map(Distro::of_mirrored_podman);
        let distros: Vec<_> = guests.distros.iter().cloned().chain(machines).collect();
        self.exit_reasons.retain(|name, _| distros.iter().any(|distro| distro.name == *name));
        for distro in distros {
            let key = (distro.name.clone(), host.port());
            if self.running.insert(key.clone()) {
                let argv = distro.agent(&linux_program(), &["forward", &host.port().to_string()]);
                let (vars, host) = (vars.clone(), host.clone());
                self.tasks.spawn(async move { (key, run(&argv, &vars, &host).await) });
            }
        }
    }

    /// Waits for a forwarder to end. Returns whether it is that distro's first to do so, in which case
    /// another is worth starting at once. Cancel-safe.
    pub(super) async fn ended(&mut self) -> bool {
        while let Some(result) = self.tasks.join_next().await {
            if let Ok((key, reason)) = result {
                self.running.remove(&key);
                return self.exit_reasons.insert(key.0, reason).is_none();
            }
        }
        pending().await
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        let is_down = |name: &str| self.running.iter().all(|(running, _)| running != name);
        self.exit_reasons.iter().filter(move |(name, _)| is_down(name)).map(|(name, reason)| {
            Problem::new(format!(
                "{name} has lost its connection to the relay ({reason}). Open a new terminal there to reconnect."
            ))
        })
    }
}

/// Returns why the forwarder ended.
async fn run(argv: &[String], vars: &Vars, host: &ForwarderHost) -> String {
    let mut agent = match ProcessGroup::start(argv, vars) {
        Ok(agent) => agent,
        Err(error) => return error.to_string(),
    };
    if let Some(stream) = agent.take_stream() {
        host.serve_host(stream).await;
    }
    let reason = agent.error_message().await;
    tokio::time::sleep(SHUTDOWN_DELAY).await;
    reason
}
