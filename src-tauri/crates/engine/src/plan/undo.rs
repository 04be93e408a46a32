//! Taking changes back.

use std::collections::BTreeSet;

use clearway_core::settings::Target;
use clearway_edit::Which;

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
        let title = self.journal.preview_undo(&which)?.title;
        if changes.is_empty() {
            return Ok(Action::new(title));
        }
        let targets = changes.iter().map(|change| change.target).collect();
        Ok(Action::new(title).then(Step::Undo(which)).switching_off(seen, targets))
    }

    pub(crate) fn plan_removal(&self, seen: &Observation) -> Result<Action, Error> {
        seen.check_settings()?;
        Ok(Action::new("Remove everything Clearway changed")
            .then(Step::Undo(Which::All))
            .switching_off(seen, [Target::TOOLS, &[Target::Relay]].concat())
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
