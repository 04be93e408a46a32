//! What the wizard finds, and what it proposes.

use clearway_core::redact::mask_value;
use clearway_core::settings::Target;
use clearway_os::system_proxy::{ProxyRow, Source};
use tokio::time::Instant;

use crate::api::form::{ProfileForm, Setup};
use crate::api::proposal::first_profiles;
use crate::api::view::{Discovery, LabeledValue, ToolState, ToolView};
use crate::{App, Error, Snapshot};

impl App {
    pub(crate) async fn discover(&self, snapshot: &Snapshot) -> Result<Discovery, Error> {
        let ctx = self.probe_context(snapshot, &snapshot.vars, Instant::now() + self.timeout / 2);
        let (engine_hosts, sign_in) =
            tokio::join!(self.find_sites_within(snapshot, self.timeout), ctx.proxy_requires_auth());
        let tools = self.tools_with(snapshot, &engine_hosts).await?;
        let cluster = |context: &clearway_targets::kubeconfig::Context| {
            let server = &snapshot.kubeconfig.cluster(&context.cluster)?.server;
            Some(LabeledValue::new(&context.name, mask_value(server)))
        };
        let warnings = snapshot.warnings().into_iter().chain(snapshot.kubeconfig.problems.clone());
        let proposal = self.proposal(snapshot, &tools);
        let has_account = proposal.profiles.iter().any(|profile| !profile.user.is_empty());
        Ok(Discovery {
            network: snapshot.network.label(),
            vpns: snapshot.network.vpns().map(|vpn| vpn.name.clone()).collect(),
            proxies: proxies(snapshot.detected.proxies()),
            clusters: snapshot.kubeconfig.contexts.iter().filter_map(cluster).collect(),
            engines: tools
                .iter()
                .filter(|tool| tool.target == Target::Engines)
                .flat_map(|tool| tool.holds.clone())
                .collect(),
            warnings: warnings.map(|warning| warning.to_string()).collect(),
            sign_in: sign_in && !has_account,
            tools,
            proposal,
        })
    }

    /// Run again, the wizard starts from what is set up.
    fn proposal(&self, snapshot: &Snapshot, tools: &[ToolView]) -> Setup {
        let settings = snapshot.settings();
        let is_new = snapshot.stored.first_run || settings.targets.is_empty();
        let profiles = match settings.profiles.is_empty() {
            true => first_profiles(&snapshot.detected.system(), &snapshot.detected.known_proxies()),
            false => settings.profiles.clone(),
        };
        Setup {
            profiles: profiles.iter().map(ProfileForm::of).collect(),
            targets: if settings.targets.is_empty() && settings.may_switch(Target::Shell) {
                tools
                    .iter()
                    .filter(|tool| is_needed(tool, snapshot))
                    .map(|tool| tool.target)
                    .collect()
            } else {
                settings.targets.clone()
            },
            start_at_login: is_new || self.starts_at_login(),
            relay: is_new && settings.may_switch(Target::Relay) || settings.relay.enabled,
        }
    }
}

/// A tool that follows a terminal's variables needs no setting of its own, unless it has a wrong one.
fn is_needed(tool: &ToolView, snapshot: &Snapshot) -> bool {
    let Some(own) = clearway_targets::tools::Tool::of(tool.target) else { return tool.installed };
    let is_in_use = || own.path(&snapshot.user).parent().is_some_and(std::path::Path::exists);
    let is_wide = matches!(tool.target, Target::DockerClient | Target::Apt);
    !is_wide && (tool.state == ToolState::Stale || !own.reads_variables && is_in_use())
}

/// Each source's addresses once. What the engine inherited is news only where no source explains it.
fn proxies(rows: Vec<ProxyRow>) -> Vec<LabeledValue> {
    let mut facts: Vec<LabeledValue> = Vec::new();
    for row in rows {
        let fact = LabeledValue::new(row.source, &row.url);
        let explained = row.source == Source::Caller && facts.iter().any(|f| f.value == row.url);
        if !explained && !facts.contains(&fact) {
            facts.push(fact);
        }
    }
    facts
}
