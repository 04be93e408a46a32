//! Picking a profile, and writing it to the targets that are switched on.

use std::collections::BTreeSet;

use clearway_core::route::{Route, RouteState};
use clearway_core::settings::Target;
use clearway_core::shell::ShellSettings;
use clearway_edit::{Location, Origin, UndoScope};
use clearway_os::paths::company_settings;
use tokio::time::Instant;

use super::engines::leak_mendings;
use super::kubeconfig_plan;
use crate::action::{Step, changes_to};
use crate::api::status::Mode;
use crate::distro::Wish;
use crate::observe::choice::pickable;
use crate::{Action, App, Error, Snapshot, routes};

impl App {
    /// Off takes every change back, and leaves the targets switched on for later.
    pub async fn plan_use(&self, snapshot: &Snapshot, mode: Mode) -> Result<Action, Error> {
        if mode != Mode::Off {
            snapshot.check_input()?;
        }
        let action = self.plan_pick(snapshot, mode.clone())?;
        let picked = snapshot.supposing(|stored| stored.memory.pick(mode));
        self.with_targets(action, &picked, Origin::Automatic, false).await
    }

    /// Plans to bring the targets up to date, a paused one too.
    pub async fn plan_apply(&self, snapshot: &Snapshot) -> Result<Action, Error> {
        snapshot.check_input()?;
        let resumed = snapshot.supposing(|stored| stored.memory.paused.clear());
        let mut action = Action::new(format!("Apply profile {}", snapshot.choice.profile.name));
        if resumed != *snapshot {
            action = action.remember(|memory| memory.paused.clear());
        }
        let action = action.noting(
            snapshot.is_off().then_some("Clearway is off; `clearway use auto` switches it on."),
        );
        self.with_targets(action, &resumed, Origin::User, true).await
    }

    /// Plans to switch a target on and write to it, or to switch it off and undo its changes.
    pub async fn plan_target(
        &self,
        snapshot: &Snapshot,
        target: Target,
        on: bool,
    ) -> Result<Action, Error> {
        snapshot.check_settings()?;
        if !snapshot.settings().may_switch(target) {
            return Err(Error::Locked(company_settings()));
        }
        let title = format!("Switch {} {}", target.id(), if on { "on" } else { "off" });
        if !on {
            let undo = Action::new(title).then(Step::Undo(UndoScope::Targets(vec![target])));
            let undo = undo.with_recovery(self.recover(snapshot, &[target]));
            return Ok(undo.switching_off(snapshot, vec![target]));
        }
        let only = snapshot.supposing(|stored| {
            stored.settings.targets = vec![target];
            stored.memory.paused.clear();
        });
        let action = self.with_targets(Action::new(title), &only, Origin::User, true).await?;
        if let Some(problem) = action.shortfall().filter(|problem| problem.file.is_some()) {
            return Err(problem.into());
        }
        Ok(action
            .configure(move |settings| settings.switch(target, true))
            .remember(move |memory| memory.paused.retain(|&paused| paused != target)))
    }

    /// Adds the edits that bring each target that `snapshot` keeps up to date. Without `may_ask`, none that
    /// needs a restart or root's rights.
    pub(crate) async fn with_targets(
        &self,
        mut action: Action,
        snapshot: &Snapshot,
        origin: Origin,
        may_ask: bool,
    ) -> Result<Action, Error> {
        action = self.with_relay(action, snapshot, origin);
        if let Some(plan) = snapshot.bundle_plan() {
            action = action.then(Step::Apply(plan, origin));
        }
        let mut vars = snapshot.vars.clone();
        if snapshot.keeps(Target::Shell) {
            action = self.with_shell(action, snapshot, self.shell_plan(snapshot), origin);
            action = action.noting(&snapshot.effective.problem);
            vars = snapshot.applied_to(&vars);
        }
        if snapshot.keeps(Target::Kubeconfig) {
            let probes =
                snapshot.local_contexts().map(|context| snapshot.kubectl(context, &vars)).collect();
            let ctx = self.probe_context(snapshot, &vars, Instant::now() + self.timeout);
            let routes = routes::run(probes, &ctx).await;
            let failing = routes.iter().filter(|route| route.state == RouteState::Fail);
            if let Some(plan) = kubeconfig_plan(snapshot, failing.flat_map(Route::fix_kinds))? {
                action = action.then(Step::Apply(plan, origin));
            }
        }
        action = self.with_tools(action, snapshot, origin, may_ask).await;
        if snapshot.keeps(Target::Engines) && may_ask {
            let engine_hosts = self.find_sites(snapshot).await;
            let mendings =
                [snapshot.proxy_mendings(&engine_hosts), leak_mendings(&engine_hosts)].concat();
            action = self
                .with_mendings(action, snapshot, mendings, false)
                .noting(snapshot.expressible().err());
        }
        action = self.with_distros(action, snapshot, Wish::Keep, origin).await;
        let idle = !snapshot.is_off() && snapshot.settings().targets.is_empty();
        Ok(action.noting(idle.then_some(
            "No target is switched on, so your tools keep the settings that they have.",
        )))
    }

    /// Only the choice: a running engine writes the targets by itself.
    pub(crate) fn plan_pick(&self, snapshot: &Snapshot, mode: Mode) -> Result<Action, Error> {
        let names = || pickable(&snapshot.settings().profiles).map(|profile| profile.name);
        if mode != Mode::Off {
            snapshot.check_settings()?;
        }
        let title = match &mode {
            Mode::Off => return Ok(self.plan_off(snapshot)),
            Mode::Auto => "Choose the profile automatically".to_owned(),
            Mode::Pinned(name) if names().any(|known| known == *name) => format!("Use {name}"),
            Mode::Pinned(name) => {
                let modes = ["auto", "off"].map(str::to_owned);
                return Err(Error::unknown("profile", name, names().chain(modes)));
            }
        };
        Ok(Action::new(title).remember(move |memory| memory.pick(mode.clone())))
    }

    /// Off has to work whatever is broken. What cannot be undone is said, and shells are then at least
    /// given a script that sets nothing.
    pub(super) fn plan_off(&self, snapshot: &Snapshot) -> Action {
        let recovery = self.recover(snapshot, Target::ALL);
        let mut action = Action::new("Switch Clearway off").remember(|memory| {
            memory.pick(Mode::Off);
            memory.forget_fixes_to(Target::Shell);
        });
        let standing =
            self.history().unwrap_or_default().into_iter().filter(|change| !change.undone);
        let changed: BTreeSet<_> =
            standing.map(|change| change.target).chain([Target::Shell]).collect();
        action = changed.into_iter().map(Step::Withdraw).fold(action, Action::then);
        if self.journal.preview_undo(&changes_to(Target::Shell)).is_err() {
            let mut idle = snapshot.clone();
            idle.effective.shell = ShellSettings::default();
            let mut plan = self.shell_plan(&idle);
            plan.edits.retain(|edit| {
                edit.location == Location::System
                    || matches!(edit.action, clearway_edit::EditKind::Generate { .. })
            });
            action = action.then(Step::Apply(plan, Origin::User));
        }
        action.with_recovery(recovery)
    }
}
