//! Gives each running WSL distro the relay at its own 127.0.0.1.

use std::collections::BTreeMap;
use std::future::pending;
use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_os::process::ProcessGroup;
use clearway_relay::wsl_forwarder::ForwarderHost;
use clearway_targets::runtimes::Distro;
use tokio::task::{AbortHandle, JoinSet};

use crate::distro::linux_program;

/// A distro that is shutting down is listed as running for a moment, and entering it would start it again.
const SHUTDOWN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Ferries {
    /// By distro and port.
    running: BTreeMap<(String, u16), AbortHandle>,
    endings: JoinSet<((String, u16), String)>,
    /// By distro, why its last one ended.
    complaints: BTreeMap<String, String>,
}

impl Ferries {
    /// As the relay does, one goes on running for the programs that have its address.
    pub(super) fn serve(
        &mut self,
        distros: &[Distro],
        forwarder_host: &ForwarderHost,
        vars: &Vars,
    ) {
        let port = forwarder_host.port();
        self.complaints.retain(|name, _| distros.iter().any(|distro| distro.name == *name));
        for distro in distros {
            let (key, vars, forwarder_host) =
                ((distro.name.clone(), port), vars.clone(), forwarder_host.clone());
            let argv = distro.agent(&linux_program(), &["forward", &port.to_string()]);
            let ferry = || {
                self.endings.spawn(async move { (key, run(&argv, &vars, &forwarder_host).await) })
            };
            self.running.entry((distro.name.clone(), port)).or_insert_with(ferry);
        }
    }

    /// Cancel-safe. Says whether it was the first of that distro's to end in a row, so that another is worth starting at once.
    pub(super) async fn ended(&mut self) -> bool {
        loop {
            match self.endings.join_next().await {
                Some(Ok((key, complaint))) => {
                    self.running.remove(&key);
                    return self.complaints.insert(key.0, complaint).is_none();
                }
                Some(Err(_)) => {}
                None => pending().await,
            }
        }
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        let down = self
            .complaints
            .iter()
            .filter(|(name, _)| self.running.keys().all(|(own, _)| own != *name));
        down.map(|(name, why)| {
            Problem::new(format!(
                "{name} has lost its way to the relay ({why}); a new terminal there tries again"
            ))
        })
    }
}

async fn run(argv: &[String], vars: &Vars, forwarder_host: &ForwarderHost) -> String {
    let mut agent = match ProcessGroup::start(argv, vars) {
        Ok(agent) => agent,
        Err(error) => return error.to_string(),
    };
    if let Some(streams) = agent.take_stream() {
        forwarder_host.serve_host(streams).await;
    }
    let complaint = agent.error_message().await;
    tokio::time::sleep(SHUTDOWN).await;
    complaint
}
