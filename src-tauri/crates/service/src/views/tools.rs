//! The Tools view: each target, and what it holds now.

use clearway_core::problem::Problem;
use clearway_core::redact::mask_value;
use clearway_core::settings::Target;
use clearway_os::process::which;
use clearway_targets::runtimes::EngineHost;
use clearway_targets::tools;

use crate::api::view::{LabeledValue, ToolState, ToolView};
use crate::plan::ToolPlan;
use crate::{App, Error, Snapshot};

impl App {
    pub async fn tools(&self, snapshot: &Snapshot) -> Result<Vec<ToolView>, Error> {
        self.tools_with(snapshot, &self.find_sites_within(snapshot, self.timeout).await).await
    }

    /// The tools that have a proxy of their own which is not this network's, each with that proxy.
    pub fn stale_tools(&self, snapshot: &Snapshot) -> Vec<(&'static tools::Tool, String)> {
        let mut current = snapshot.effective.upstream.proxies();
        current.extend(snapshot.effective.relay.clone());
        let unmanaged = tools::ALL.iter().filter(|tool| !snapshot.settings().is_on(tool.target));
        unmanaged.filter_map(|tool| Some((tool, tool.stale(&snapshot.user, &current)?))).collect()
    }

    pub(super) async fn tools_with(
        &self,
        snapshot: &Snapshot,
        engine_hosts: &[EngineHost],
    ) -> Result<Vec<ToolView>, Error> {
        let (terminal, engines) =
            tokio::join!(self.terminal.hooked(), self.engine_facts(snapshot, engine_hosts));
        let terminal = terminal.unwrap_or_default();
        let variables = terminal.proxies().chain(terminal.bypass_lists());
        let mut variables: Vec<_> =
            variables.map(|(name, value)| LabeledValue::new(name, mask_value(value))).collect();
        variables.dedup_by(|a, b| a.label.eq_ignore_ascii_case(&b.label) && a.value == b.value);
        let local =
            snapshot.kubeconfig.clusters.iter().filter(|cluster| snapshot.is_local(cluster));
        let local =
            local.map(|cluster| LabeledValue::new(&cluster.name, mask_value(&cluster.server)));

        let stale = self.stale_tools(snapshot);
        let tool = |target, title: &str, description: &str, holds| {
            let state = match self.journal.is_intact(target)? {
                _ if snapshot.memory().paused.contains(&target) => ToolState::Paused,
                _ if stale.iter().any(|(tool, _)| tool.target == target) => ToolState::Stale,
                None => ToolState::Untouched,
                Some(true) => ToolState::Current,
                Some(false) => ToolState::Changed,
            };
            let on = snapshot.settings().is_on(target) && state != ToolState::Paused;
            let (title, description) = (title.to_owned(), description.to_owned());
            Ok::<_, Error>(ToolView {
                target,
                title,
                description,
                on,
                state,
                holds,
                installed: true,
                problem: None,
            })
        };
        let mut all = vec![
            tool(
                Target::Shell,
                "Terminals",
                "Sets the proxy variables in your shells. Open terminals follow at their next prompt.",
                variables,
            )?,
            tool(
                Target::Kubeconfig,
                "Local clusters",
                "Points a cluster on this computer at localhost when a VPN or proxy cuts it off.",
                local.collect(),
            )?,
            ToolView {
                installed: !engine_hosts.is_empty(),
                ..tool(
                    Target::Engines,
                    "Container engines",
                    "Gives the proxy to Docker, containerd and Podman, here and in VMs, and to no other service there. Each restarts once.",
                    engines,
                )?
            },
        ];
        let plans = self.tool_plans(snapshot).await;
        for one in
            tools::ALL.iter().filter(|tool| tool.exists_here() || tool.target != Target::Launchd)
        {
            let (holds, path) = (one.holds(&snapshot.user), one.path(&snapshot.user));
            let installed =
                which(one.program, &snapshot.vars).is_some() || path.is_absolute() && path.exists();
            let found =
                tool(one.target, one.title, one.description, holds.clone().unwrap_or_default())?;
            let planned = plans.iter().find(|planned| planned.tool.target == one.target);
            let (state, problem) = planned.map_or((found.state, None), |planned| {
                self.state_of(snapshot, planned, found.state)
            });
            all.push(ToolView { installed, state, problem: holds.err().or(problem), ..found });
        }
        Ok(all)
    }

    /// A tool that is switched on is current only if it uses the proxy that it is meant to, whatever the
    /// file that Clearway writes may hold.
    fn state_of(
        &self,
        snapshot: &Snapshot,
        planned: &ToolPlan,
        by_journal: ToolState,
    ) -> (ToolState, Option<Problem>) {
        let (plan, wanted) = match &planned.plan {
            Ok(planned) => planned,
            Err(problem) if by_journal == ToolState::Untouched => {
                return (by_journal, Some(problem.clone()));
            }
            Err(problem) => return (ToolState::Changed, Some(problem.clone())),
        };
        let overridden = planned.tool.overridden(&snapshot.user, wanted);
        let is_written = self.journal.preview(plan).is_ok_and(|outlook| outlook.files.is_empty());
        let state = match by_journal {
            _ if is_written && overridden.is_none() => ToolState::Current,
            ToolState::Untouched if !is_written => ToolState::Untouched,
            _ => ToolState::Changed,
        };
        (state, overridden.or(planned.keeps_sign_in.clone()))
    }
}
