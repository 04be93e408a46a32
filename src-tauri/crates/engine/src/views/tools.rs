//! The Tools view: each target, and what it holds now.

use clearway_core::secret::mask_value;
use clearway_core::settings::Target;
use clearway_core::view::{Fact, Tool, ToolState};

use crate::{Engine, Error, Observation};

impl Engine {
    pub(crate) async fn tools(&self, seen: &Observation) -> Result<Vec<Tool>, Error> {
        let terminal = self.terminal.hooked().await.unwrap_or_default();
        let variables = terminal.proxies().chain(terminal.bypass_lists());
        let mut variables: Vec<_> =
            variables.map(|(name, value)| (name, mask_value(value))).collect();
        variables.dedup_by(|a, b| a.0.eq_ignore_ascii_case(b.0) && a.1 == b.1);
        let local = seen.kubeconfig.clusters.iter().filter(|cluster| seen.is_local(cluster));

        let tool = |target, title: &str, description: &str, holds| {
            let state = match self.journal.is_intact(target)? {
                _ if seen.memory().paused.contains(&target) => ToolState::Paused,
                None => ToolState::Untouched,
                Some(true) => ToolState::Current,
                Some(false) => ToolState::Changed,
            };
            let on = seen.settings().targets.contains(&target) && state != ToolState::Paused;
            let (title, description) = (title.to_owned(), description.to_owned());
            Ok::<_, Error>(Tool { target, title, description, on, state, holds })
        };
        Ok(vec![
            tool(
                Target::Shell,
                "Terminals",
                "Sets the proxy variables in bash, zsh and fish. Open terminals follow at their next prompt.",
                variables.iter().map(|(name, value)| Fact::new(name, value)).collect(),
            )?,
            tool(
                Target::Kubeconfig,
                "Local clusters",
                "Points a cluster on this computer at localhost when a VPN or proxy cuts it off.",
                local
                    .map(|cluster| Fact::new(&cluster.name, mask_value(&cluster.server)))
                    .collect(),
            )?,
        ])
    }
}
