//! Taking the relay's address out of every tool before the background service ends, and putting it back.

use std::collections::BTreeSet;

use clearway_core::settings::Target;
use clearway_edit::{Origin, Restart};

use super::engines::leak_mendings;
use crate::action::{Step, changes_to};
use crate::relay_users::RelayUser;
use crate::store::persisted::Withdrawn;
use crate::{Action, App, Error, Snapshot};

/// These do not name the relay, and go on working without it. The next login starts it again.
const OUTLAST_A_STOP: [Target; 3] = [Target::Kubeconfig, Target::Trust, Target::Relay];

impl App {
    /// Gives tools their own settings back. A proxy written in their place would be dead on the next network.
    pub fn plan_stop(&self, snapshot: &Snapshot) -> Action {
        self.plan_withdrawal(snapshot, |target| !OUTLAST_A_STOP.contains(&target))
    }

    /// For a program that has been deleted, which no login will start again.
    pub(crate) fn plan_stop_for_good(&self, snapshot: &Snapshot, with_root: bool) -> Action {
        let needs_root = |target| {
            self.journal.preview_undo(&changes_to(target)).is_ok_and(|outlook| outlook.needs_root)
        };
        self.plan_withdrawal(snapshot, |target| {
            (target == Target::Relay || !OUTLAST_A_STOP.contains(&target))
                && (with_root || !needs_root(target))
        })
    }

    /// Adds the steps that keep the running service from writing the address again. It goes on forwarding.
    pub(super) fn stopping(&self, action: Action, snapshot: &Snapshot) -> Action {
        let mut targets = self.standing_targets();
        let undone = targets.contains(&Target::Engines).then(|| {
            self.journal.preview_undo(&changes_to(Target::Engines)).unwrap_or_default().restarts
        });
        let engines: Vec<_> = undone.into_iter().flatten().map(|restart| restart.what).collect();
        // The service writes the others by itself, but restarts no engine.
        targets.retain(|&target| target == Target::Engines || !snapshot.settings().is_on(target));
        action.remember(move |memory| {
            memory.stopped = true;
            memory.withdrawn.targets.extend(&targets);
            memory.withdrawn.engines.extend(engines.iter().cloned());
            memory.withdrawn.restarted.retain(|engine| !engines.contains(engine));
        })
    }

    /// Why tools still have the relay's address, if they do. A guest that is stopped does not count.
    pub fn left_with_relay(&self) -> Vec<String> {
        if !self.store.read().may_have_relay() {
            return Vec::new();
        }
        let left = |target: Target| match self.journal.preview_undo(&changes_to(target)) {
            Ok(outlook) => outlook.files.into_iter().map(|file| file.path).collect(),
            // Shells have been given a script that sets nothing.
            Err(_) if target == Target::Shell => Vec::new(),
            Err(error) => vec![format!("`{}` ({error})", target.id())],
        };
        self.standing_targets().into_iter().flat_map(left).collect()
    }

    /// Plans to restart those of these engines that Clearway can.
    pub fn plan_restarts(&self, users: &[RelayUser]) -> Action {
        let restarts: Vec<Restart> = users.iter().flat_map(|user| user.restarts.clone()).collect();
        let action = Action::new("Restart the engines that still use the relay");
        restarts.into_iter().map(Step::Restart).fold(action, Action::then)
    }

    /// Notes that these no longer use the relay, for the engines that do not tell.
    pub async fn note_restarted(&self, users: &[RelayUser]) {
        let restarts = users.iter().flat_map(|user| &user.restarts);
        let titles: Vec<_> = restarts.map(|restart| restart.what.clone()).collect();
        self.note(move |memory| memory.withdrawn.restarted.extend(titles)).await;
    }

    /// Plans to put back what `stop` has taken out, one-off fixes too. Without `may_ask`, only what
    /// needs neither a restart nor root's rights.
    pub async fn plan_start(&self, snapshot: &Snapshot, may_ask: bool) -> Result<Action, Error> {
        let action = Action::new("Put Clearway's settings back");
        if snapshot.is_off() {
            return Ok(action.noting(["Clearway is off; `clearway use auto` switches it on."]));
        }
        snapshot.check_input()?;
        let withdrawn = &snapshot.memory().withdrawn;
        let again = snapshot.supposing(|stored| {
            withdrawn.targets.iter().for_each(|&target| stored.settings.switch(target, true));
            stored.memory.paused.insert(Target::Engines);
        });
        let action = self.with_targets(action, &again, Origin::Automatic, may_ask).await?;
        if !may_ask {
            return Ok(action);
        }
        let action = self.with_engines_again(action, snapshot).await;
        Ok(action.remember(|memory| memory.withdrawn = Withdrawn::default()))
    }

    /// The service may have written an engine's files already, so it is asked what it runs with.
    async fn with_engines_again(&self, mut action: Action, snapshot: &Snapshot) -> Action {
        let Withdrawn { targets, engines, .. } = &snapshot.memory().withdrawn;
        if !targets.contains(&Target::Engines) {
            return action;
        }
        let engine_hosts = self.find_sites(snapshot).await;
        let mut mendings = snapshot.proxy_mendings(&engine_hosts);
        mendings.retain(|(engine_host, engine, _)| {
            // An engine that Clearway cannot restart is not known by name.
            snapshot.keeps(Target::Engines)
                || engines.is_empty()
                || engines.contains(&engine_host.instance.title_of(engine.kind.title()))
        });
        let mut leaks = leak_mendings(&engine_hosts);
        leaks.retain(|(engine_host, ..)| mendings.iter().any(|(mended, ..)| mended == engine_host));
        for mending in mendings {
            let lacks_relay = self.uses_relay(snapshot, mending.0, mending.1).await != Some(true);
            let is_running = mending.0.instance.is_running;
            action = self.with_mendings(action, snapshot, vec![mending], lacks_relay && is_running);
        }
        self.with_mendings(action, snapshot, leaks, false)
    }

    /// Off's own steps for the targets that `takes` picks, but the user's choice and fixes are kept.
    fn plan_withdrawal(&self, snapshot: &Snapshot, takes: impl Fn(Target) -> bool) -> Action {
        let action = Action::new("Take the relay's address out of your tools");
        if !self.has_been_used(snapshot) {
            return action;
        }
        if !snapshot.stored.may_have_relay() {
            return action.remember(|memory| memory.stopped = true);
        }
        let Action { steps, left_alone, .. } = self.plan_off(snapshot);
        let action = Action { left_alone, ..action };
        let steps = steps.into_iter().filter(|step| match step {
            Step::Remember(_) => false,
            Step::Withdraw(target) => takes(*target),
            _ => true,
        });
        steps.fold(self.stopping(action, snapshot), Action::then)
    }

    /// The targets with a change that may name the relay.
    fn standing_targets(&self) -> BTreeSet<Target> {
        let standing = self.history().unwrap_or_default().into_iter().filter(|one| !one.undone);
        standing.map(|one| one.target).filter(|one| !OUTLAST_A_STOP.contains(one)).collect()
    }
}
