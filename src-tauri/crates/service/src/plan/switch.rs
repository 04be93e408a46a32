//! Picking a profile, and writing it to the targets that are switched on.

use std::collections::BTreeSet;

use clearway_core::route::{Route, State};
use clearway_core::settings::Target;
use clearway_core::shell::ShellSettings;
use clearway_edit::{Origin, Place, Which};
use clearway_os::paths::company_settings;
use tokio::time::Instant;

use super::engines::leak_mendings;
use super::kubeconfig_plan;
use crate::action::{Step, changes_to};
use crate::api::status::Mode;
use crate::distro::Wish;
use crate::observe::choice::pickable;
use crate::{Action, Engine, Error, Observation, routes};

impl Engine {
    /// Off takes every change back, and leaves the targets switched on for later.
    pub async fn plan_use(&self, seen: &Observation, mode: Mode) -> Result<Action, Error> {
        if mode != Mode::Off {
            seen.check_input()?;
        }
        let action = self.plan_pick(seen, mode.clone())?;
        let picked = seen.supposing(|stored| stored.memory.pick(mode));
        self.with_targets(action, &picked, Origin::Automatic, false).await
    }

    /// Plans to bring the targets up to date, a paused one too.
    pub async fn plan_apply(&self, seen: &Observation) -> Result<Action, Error> {
        seen.check_input()?;
        let resumed = seen.supposing(|stored| stored.memory.paused.clear());
        let mut action = Action::new(format!("Apply profile {}", seen.choice.profile.name));
        if resumed != *seen {
            action = action.remember(|memory| memory.paused.clear());
        }
        let action = action.noting(
            seen.is_off().then_some("Clearway is off; `clearway use auto` switches it on."),
        );
        self.with_targets(action, &resumed, Origin::User, true).await
    }

    /// Plans to switch a target on and write to it, or to switch it off and undo its changes.
    pub async fn plan_target(
        &self,
        seen: &Observation,
        target: Target,
        on: bool,
    ) -> Result<Action, Error> {
        seen.check_settings()?;
        if !seen.settings().may_switch(target) {
            return Err(Error::Locked(company_settings()));
        }
        let title = format!("Switch {} {}", target.id(), if on { "on" } else { "off" });
        if !on {
            let undo = Action::new(title).then(Step::Undo(Which::Targets(vec![target])));
            let undo = undo.with_recovery(self.recover(seen, &[target]));
            return Ok(undo.switching_off(seen, vec![target]));
        }
        let only = seen.supposing(|stored| {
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

    /// Adds the edits that bring each target that `seen` keeps up to date. Without `may_ask`, none that
    /// needs a restart or root's rights.
    pub(crate) async fn with_targets(
        &self,
        mut action: Action,
        seen: &Observation,
        origin: Origin,
        may_ask: bool,
    ) -> Result<Action, Error> {
        action = self.with_relay(action, seen, origin);
        if let Some(plan) = seen.bundle_plan() {
            action = action.then(Step::Apply(plan, origin));
        }
        let mut vars = seen.vars.clone();
        if seen.keeps(Target::Shell) {
            action = self.with_shell(action, seen, self.shell_plan(seen), origin);
            action = action.noting(&seen.handout.problem);
            vars = seen.applied_to(&vars);
        }
        if seen.keeps(Target::Kubeconfig) {
            let probes =
                seen.local_contexts().map(|context| seen.kubectl(context, &vars)).collect();
            let scene = self.scene(seen, &vars, Instant::now() + self.timeout);
            let routes = routes::run(probes, &scene).await;
            let failing = routes.iter().filter(|route| route.state == State::Fail);
            if let Some(plan) = kubeconfig_plan(seen, failing.flat_map(Route::remedies))? {
                action = action.then(Step::Apply(plan, origin));
            }
        }
        action = self.with_tools(action, seen, origin, may_ask).await;
        if seen.keeps(Target::Engines) && may_ask {
            let sites = self.find_sites(seen).await;
            let mendings = [seen.proxy_mendings(&sites), leak_mendings(&sites)].concat();
            action =
                self.with_mendings(action, seen, mendings, false).noting(seen.expressible().err());
        }
        action = self.with_distros(action, seen, Wish::Keep, origin).await;
        let idle = !seen.is_off() && seen.settings().targets.is_empty();
        Ok(action.noting(idle.then_some(
            "No target is switched on, so your tools keep the settings that they have.",
        )))
    }

    /// Only the choice: a running engine writes the targets by itself.
    pub(crate) fn plan_pick(&self, seen: &Observation, mode: Mode) -> Result<Action, Error> {
        let names = || pickable(&seen.settings().profiles).map(|profile| profile.name);
        if mode != Mode::Off {
            seen.check_settings()?;
        }
        let title = match &mode {
            Mode::Off => return Ok(self.plan_off(seen)),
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
    pub(super) fn plan_off(&self, seen: &Observation) -> Action {
        let recovery = self.recover(seen, Target::ALL);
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
            let mut idle = seen.clone();
            idle.handout.shell = ShellSettings::default();
            let mut plan = self.shell_plan(&idle);
            plan.edits.retain(|edit| {
                edit.place == Place::System
                    || matches!(edit.action, clearway_edit::Action::Generate { .. })
            });
            action = action.then(Step::Apply(plan, Origin::User));
        }
        action.with_recovery(recovery)
    }
}
