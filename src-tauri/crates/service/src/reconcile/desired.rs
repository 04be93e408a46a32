//! What each target that is switched on should hold.

use clearway_core::route::{Route, RouteState};
use clearway_core::settings::Target;
use clearway_edit::Origin;

use super::relay::add_relay;
use super::scope::{Approval, Scope};
use super::{engines, kubeconfig, shell, tools};
use crate::action::{Action, Step};
use crate::context::AppContext;
use crate::distro::{self, AgentOp};
use crate::snapshot::Snapshot;
use crate::{Error, routes};

/// Adds a step for each managed target in the scope, whether or not it is up to date already.
pub(super) async fn add_desired(
    action: &mut Action,
    app: &AppContext,
    snapshot: &Snapshot,
    scope: &Scope,
    origin: Origin,
    approval: Approval,
) -> Result<(), Error> {
    if scope.computer {
        add_relay(action, app, snapshot, origin);
        if let Some(plan) = tools::ca_bundle_plan(snapshot) {
            action.push(Step::Apply(plan, origin));
        }
        if snapshot.manages(Target::Shell) || shell::has_outdated_port(app, snapshot) {
            shell::add(action, app, snapshot, shell::plan(app, snapshot), origin);
            action.notes.extend(snapshot.effective.problem.as_ref().map(ToString::to_string));
        }
        tools::add(action, app, snapshot, origin, approval).await;
    }
    if snapshot.manages(Target::Kubeconfig) {
        let failing = scope.routes.iter().filter(|route| route.state == RouteState::Fail);
        if let Some(plan) = kubeconfig::plan(snapshot, failing.flat_map(Route::fix_kinds))? {
            action.push(Step::Apply(plan, origin));
        }
    }
    if snapshot.manages(Target::Engines) {
        engines::add(action, app, snapshot, &scope.guests.engine_hosts, approval);
    }
    distro::add_plans(action, app, snapshot, &scope.guests.distros, AgentOp::Reconcile, origin)
        .await;
    Ok(())
}

/// For a command: finds the guests and probes the local clusters, then adds what all targets should hold.
pub(crate) async fn add_all_targets(
    action: &mut Action,
    app: &AppContext,
    snapshot: &Snapshot,
    origin: Origin,
    approval: Approval,
) -> Result<(), Error> {
    let mut scope = Scope::computer();
    if snapshot.manages(Target::Kubeconfig) {
        let has_shell = snapshot.manages(Target::Shell);
        let vars =
            if has_shell { snapshot.applied_to(&snapshot.vars) } else { snapshot.vars.clone() };
        let context = routes::probe_context(app, snapshot, &vars, app.deadline());
        scope.routes = routes::run(routes::local_cluster_probes(snapshot, &vars), &context).await;
    }
    // Without a prompt, the background service writes the engines' files, and restarts nothing.
    if snapshot.manages(Target::Engines) && approval == Approval::Prompted {
        scope.guests.engine_hosts = crate::engines::find_hosts(app, snapshot).await;
    }
    scope.guests.distros = distro::find(app, snapshot).await;
    add_desired(action, app, snapshot, &scope, origin, approval).await?;
    if !snapshot.is_off() && snapshot.settings().targets.is_empty() {
        action.note("No target is turned on, so your tools keep their own settings.");
    }
    Ok(())
}
