//! Taking changes back.

use std::collections::BTreeSet;

use clearway_core::settings::Target;
use clearway_edit::{Origin, Which};

use crate::action::Step;
use crate::{Action, Engine, Error, Observation};

impl Engine {
    /// Also switches the changes' targets off, so that the engine does not make them again.
    pub fn plan_undo(&self, seen: &Observation, which: Which) -> Result<Action, Error> {
        seen.check_settings()?;
        let mut standing = self.history()?.into_iter().filter(|change| !change.undone);
        let changes: Vec<_> = match &which {
            Which::Last => standing.next().into_iter().collect(),
            Which::Id(id) => standing.filter(|change| change.id == *id).collect(),
            Which::Targets(targets) => standing.filter(|c| targets.contains(&c.target)).collect(),
            Which::All => standing.collect(),
        };
        // The change that is shown is the one undone, whatever the engine writes meanwhile.
        let which = match (which, changes.first()) {
            (Which::Last, Some(last)) => Which::Id(last.id),
            (which, _) => which,
        };
        let title = match (&changes[..], &which) {
            ([], Which::Id(id)) => return Err(clearway_edit::Error::NoSuchChange(*id).into()),
            ([], _) => return Ok(Action::new("Nothing to undo")),
            ([change], _) => format!("Undo change {}: {}", change.id, change.title),
            (changes, _) => format!("Undo {} changes", changes.len()),
        };
        let targets: Vec<_> = changes.iter().map(|change| change.target).collect();
        let distrusts = targets.contains(&Target::Trust) && which != Which::All;
        let mut action = Action::new(title).then(Step::Undo(which)).switching_off(seen, targets);
        // A tool that is left pointing at a bundle which has gone trusts nothing at all.
        if distrusts {
            let after = seen.supposing(|stored| stored.memory.roots.clear());
            action = self.with_tools(action, &after, Origin::User, true);
            if self.journal.is_intact(Target::Shell)?.is_some() {
                action = action.then(Step::Apply(self.shell_plan(&after), Origin::User));
            }
        }
        Ok(action)
    }

    pub(crate) fn plan_removal(&self, seen: &Observation) -> Result<Action, Error> {
        seen.check_settings()?;
        Ok(Action::new("Remove everything Clearway changed")
            .then(Step::Undo(Which::All))
            .switching_off(seen, Target::ALL.to_vec())
            .then(Step::StartAtLogin(false))
            .noting([
                "Your profiles and their passwords stay, for when you set Clearway up again.",
            ]))
    }
}

impl Action {
    pub(super) fn switching_off(self, seen: &Observation, targets: Vec<Target>) -> Self {
        let on: BTreeSet<_> =
            targets.iter().copied().filter(|&one| seen.settings().is_on(one)).collect();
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
