//! WSL's distros.

use clearway_core::guest::HostAt;

use super::{Answers, FOREIGN, Instance, Runtime};
use crate::User;

/// Other runtimes' own, which they list themselves.
const OTHERS: [&str; 3] = ["rancher-desktop", "docker-desktop", "podman-"];

pub(super) struct Wsl;

impl Runtime for Wsl {
    fn title(&self) -> &'static str {
        "WSL"
    }

    /// The second is for Windows in other languages, which translates the states of the first.
    fn questions(&self) -> &'static [&'static [&'static str]] {
        &[&["wsl.exe", "--list", "--verbose"], &["wsl.exe", "--list", "--running", "--quiet"]]
    }

    fn instances(&self, _: &User, answers: &Answers) -> Result<Vec<Instance>, String> {
        let running: Vec<_> = answers.text(1).unwrap_or_default().lines().map(str::trim).collect();
        let mut instances = Vec::new();
        for row in answers.text(0)?.lines().filter(|row| !row.trim().is_empty()).skip(1) {
            let words: Vec<_> = row.trim_start_matches(['*', ' ']).split_whitespace().collect();
            let [name, state, .., version @ ("1" | "2")] = words[..] else {
                return Err(FOREIGN.to_owned());
            };
            if version == "2" && !OTHERS.iter().any(|other| name.starts_with(other)) {
                let instance = Instance::new(
                    name,
                    state == "Running" || running.contains(&name),
                    HostAt::MovingGateway,
                );
                let instance = Instance { id: format!("wsl-{name}"), ..instance };
                instances
                    .push(instance.entered_by(&["wsl.exe", "-d", name, "-u", "root", "--exec"]));
            }
        }
        Ok(instances)
    }
}
