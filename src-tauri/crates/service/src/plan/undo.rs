//! Taking changes back.

use std::collections::BTreeSet;

use clearway_core::settings::Target;
use clearway_edit::UndoScope;

use crate::action::Step;
use crate::{Action, App, Error, Snapshot};

impl App {
    /// Also switches the changes' targets off, so that the engine does not make them again.
    pub fn plan_undo(&self, snapshot: &Snapshot, which: UndoScope) -> Result<Action, Error> {
        snapshot.check_settings()?;
        let recovery = match &which {
            UndoScope::All => self.recover(snapshot, Target::ALL),
            UndoScope::Targets(targets) => self.recover(snapshot, targets),
            UndoScope::Last | UndoScope::Id(_) => self.warning_of_gaps(),
        };
        let mut standing = self.history()?.into_iter().filter(|change| !change.undone);
        let changes: Vec<_> = match &which {
            UndoScope::Last => standing.next().into_iter().collect(),
            UndoScope::Id(id) => standing.filter(|change| change.id == *id).collect(),
            UndoScope::Targets(targets) => {
                standing.filter(|c| targets.contains(&c.target)).collect()
            }
            UndoScope::All => standing.collect(),
        };
        // The change that is shown is the one undone, whatever the engine writes meanwhile.
        let which = match (which, changes.first()) {
            (UndoScope::Last, Some(last)) => UndoScope::Id(last.id),
            (which, _) => which,
        };
        let title = match (&changes[..], &which) {
            ([], UndoScope::Id(id)) => return Err(clearway_edit::Error::NoSuchChange(*id).into()),
            ([], _) => return Ok(Action::new("Nothing to undo").with_recovery(recovery)),
            ([change], _) => format!("Undo change {}: {}", change.id, change.title),
            (changes, _) => format!("Undo {} changes", changes.len()),
        };
        let targets = changes.iter().map(|change| change.target).collect();
        let undo = Action::new(title).then(Step::Undo(which)).with_recovery(recovery);
        Ok(undo.switching_off(snapshot, targets))
    }

    /// Takes back all that can be, whatever is broken, and says what is left.
    pub fn plan_uninstall(&self, snapshot: &Snapshot) -> Action {
        // An uninstaller asks this for every user.
        if !self.has_been_used(snapshot) {
            return Action::new("Nothing to take back");
        }
        let kept = format!(
            "Your settings stay in {}, the journal in {}, and any proxy password in your keychain.",
            self.paths.settings.display(),
            self.paths.state.display()
        );
        let action = Action {
            title: "Take every change back, and stop Clearway".to_owned(),
            ..self.plan_off(snapshot)
        };
        self.stopping(action, snapshot).then(Step::StartAtLogin(false)).noting([kept])
    }

    pub(crate) fn plan_removal(&self, snapshot: &Snapshot) -> Result<Action, Error> {
        snapshot.check_settings()?;
        Ok(Action::new("Remove everything Clearway changed")
            .then(Step::Undo(UndoScope::All))
            .with_recovery(self.recover(snapshot, Target::ALL))
            .switching_off(snapshot, Target::ALL.to_vec())
            .then(Step::StartAtLogin(false))
            .noting([
                "Your profiles and their passwords stay, for when you set Clearway up again.",
            ]))
    }
}

impl Action {
    pub(super) fn switching_off(self, snapshot: &Snapshot, targets: Vec<Target>) -> Self {
        let on: BTreeSet<_> = targets
            .iter()
            .copied()
            .filter(|&one| snapshot.settings().is_on(one) && snapshot.settings().may_switch(one))
            .collect();
        let notes = on.iter().map(|target| format!("`{}` is switched off as well.", target.id()));
        let action = self
            .noting(notes)
            .remember(move |memory| targets.iter().for_each(|&one| memory.forget_fixes_to(one)));
        match on.is_empty() {
            true => action,
            false => action.configure(move |s| on.iter().for_each(|&one| s.switch(one, false))),
        }
    }
}
