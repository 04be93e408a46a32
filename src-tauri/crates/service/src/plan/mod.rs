//! Turns what the user asks for into an [`Action`]. Nothing here writes.

mod engines;
mod fix;
pub(crate) mod fix_set;
mod service;
mod setup;
mod switch;
mod tool_sign_ins;
mod tools;
mod trust;
mod undo;

use std::path::Path;

use clearway_core::proxy::vars::Vars;
use clearway_core::route::FixKind;
use clearway_core::settings::Target;
use clearway_edit::values::Format;
use clearway_edit::{Edit, Origin, Plan};
use clearway_targets::{kubeconfig, runtimes, session, shell};

pub(crate) use self::tools::ToolPlan;
use crate::action::Step;
use crate::engine::RunMode;
use crate::{Action, App, Error, Snapshot};

impl App {
    /// Gives shells what `snapshot` hands out.
    pub(crate) fn shell_plan(&self, snapshot: &Snapshot) -> Plan {
        let (places, settings) = (&snapshot.user.dirs, &snapshot.effective.shell);
        let mut plan = shell::plan(places, &snapshot.vars, settings);
        plan.edits.extend(match std::env::consts::OS {
            "windows" => Some(session::in_registry(&snapshot.login_shell, settings)),
            "linux" if self.face != RunMode::Distro => {
                session::in_environment_d(places, &self.paths.instance(), settings)
            }
            _ => None,
        });
        // An edit with no values gives a file back what the `shell` target has set there.
        let settings =
            runtimes::ALL.iter().flat_map(|runtime| runtime.proxy_settings(&snapshot.user));
        let blocked = settings.filter(|file| {
            self.has_changed(Target::Shell, file) && !self.has_changed(Target::Engines, file)
        });
        plan.edits.extend(blocked.map(|file| Edit::values(file, Format::Yaml, Vec::new())));
        plan
    }

    fn has_changed(&self, target: Target, file: &Path) -> bool {
        let Ok(now @ Some(_)) = clearway_edit::read_bytes(file) else { return false };
        self.journal.without(target, file, now.clone()).is_ok_and(|own| own != now)
    }

    /// Adds a shell plan. The engine has to know of the caller's kubeconfigs, or it would drop their servers.
    fn with_shell(
        &self,
        action: Action,
        snapshot: &Snapshot,
        plan: Plan,
        origin: Origin,
    ) -> Action {
        let usual = kubeconfig::files(&Vars::default(), &self.paths.home);
        let own = snapshot
            .kubeconfig
            .files
            .iter()
            .filter(|file| !usual.contains(file) && file.to_str().is_some());
        let own: Vec<_> = own.cloned().collect();
        action.then(Step::Apply(plan, origin)).remember(move |memory| {
            memory.kubeconfigs.extend(own.iter().cloned());
            memory.kubeconfigs.retain(|file| file.exists());
        })
    }

    /// Adds what has to be in place before tools are given the relay's address, if they are.
    fn with_relay(&self, action: Action, snapshot: &Snapshot, origin: Origin) -> Action {
        match &snapshot.effective.relay {
            Some(relay) => Action { relay_port: Some(relay.endpoint.port), ..action }
                .then(Step::Apply(self.relay_plan(), origin)),
            None => action,
        }
    }
}

/// One plan for all of these that change a cluster's entry, if any does.
pub(crate) fn kubeconfig_plan<'a>(
    snapshot: &Snapshot,
    fix_kinds: impl IntoIterator<Item = &'a FixKind>,
) -> Result<Option<Plan>, Error> {
    let mut plans = Vec::new();
    for kind in fix_kinds {
        if let FixKind::Repoint { cluster, server, tls_server_name } = kind
            && let Some(cluster) = snapshot.kubeconfig.cluster(cluster)
        {
            let plan = kubeconfig::repoint(cluster, server, tls_server_name.as_deref())?;
            if !plans.contains(&plan) {
                plans.push(plan);
            }
        }
    }
    if plans.len() < 2 {
        return Ok(plans.pop());
    }
    let title = format!("Mend {} local clusters", plans.len());
    Ok(Some(Plan::new(
        title,
        Target::Kubeconfig,
        plans.into_iter().flat_map(|plan| plan.edits).collect(),
    )))
}
