//! Undoing changes.

use clearway_core::settings::Target;
use clearway_edit::UndoScope;

use super::switch::add_switching_off;
use crate::action::{Action, Step};
use crate::context::AppContext;
use crate::snapshot::Snapshot;
use crate::{Error, recovery};

/// Also switches the changes' targets off.
pub(crate) fn changes(
    app: &AppContext,
    snapshot: &Snapshot,
    mut scope: UndoScope,
) -> Result<Action, Error> {
    snapshot.check_settings()?;
    let recovery = match &scope {
        UndoScope::All => recovery::recover(app, snapshot, Target::ALL),
        UndoScope::Targets(targets) => recovery::recover(app, snapshot, targets),
        UndoScope::Last | UndoScope::Id(_) => recovery::warn_of_gaps(app),
    };
    let mut changes = app.journal.history()?;
    changes.retain(|change| !change.undone);
    match &scope {
        UndoScope::Last => {
            changes.truncate(1);
            // The change that is shown is the one undone, whatever the service writes meanwhile.
            scope = changes.first().map_or(UndoScope::Last, |last| UndoScope::Id(last.id));
        }
        UndoScope::Id(id) => changes.retain(|change| change.id == *id),
        UndoScope::Targets(targets) => changes.retain(|change| targets.contains(&change.target)),
        UndoScope::All => {}
    }
    let mut action = Action::new(match (&changes[..], &scope) {
        ([], UndoScope::Id(id)) => return Err(clearway_edit::Error::NoSuchChange(*id).into()),
        ([], _) => "Nothing to undo".to_owned(),
        ([change], _) => format!("Undo change {}: {}", change.id, change.title),
        (changes, _) => format!("Undo {} changes", changes.len()),
    });
    if !changes.is_empty() {
        action.push(Step::Undo(scope));
        let targets = changes.iter().map(|change| change.target).collect();
        add_switching_off(&mut action, snapshot, targets);
    }
    recovery.add_to(&mut action);
    Ok(action)
}

/// Undoes every change, switches every target off, and stops starting at login.
pub(crate) fn everything(app: &AppContext, snapshot: &Snapshot) -> Result<Action, Error> {
    snapshot.check_settings()?;
    let mut action = Action::new("Remove everything Clearway changed");
    action.push(Step::Undo(UndoScope::All));
    recovery::recover(app, snapshot, Target::ALL).add_to(&mut action);
    add_switching_off(&mut action, snapshot, Target::ALL.to_vec());
    action.push(Step::StartAtLogin(false));
    action.note("Your profiles and their passwords are kept, in case you set Clearway up again.");
    Ok(action)
}
