//! What an action would do now.

use clearway_edit::change::Preview;
use clearway_edit::{Location, PlanPreview, settings};

use super::{Action, Step};
use crate::store::company;
use crate::{App, Error};

const ROOT: &str = "Your system asks for root's rights, which are used for this change alone.";

impl App {
    pub async fn preview(&self, action: &Action) -> Result<Preview, Error> {
        let Action { title, steps, passwords, cautions, mut notes, left_alone, .. } =
            action.clone();
        notes.extend(
            passwords.iter().map(|(user, _)| format!("{user}'s password goes to your keychain.")),
        );
        notes.extend(left_alone.iter().map(|problem| format!("Left alone: {problem}")));
        let mut preview = Preview { title, files: Vec::new(), cautions, notes };
        self.blocking(move |engine| {
            for step in &steps {
                let outlook = engine.outlook(step)?;
                let restarts = outlook
                    .restarts
                    .iter()
                    .map(|one| format!("{} restarts: {}.", one.what, one.interrupts));
                preview
                    .cautions
                    .extend(restarts.chain(needs_root(&outlook).then(|| ROOT.to_owned())));
                // Two engines of one guest share some of their files.
                let new: Vec<_> = outlook
                    .files
                    .into_iter()
                    .filter(|file| !preview.files.contains(file))
                    .collect();
                preview.files.extend(new);
                preview.notes.extend(outlook.notes);
            }
            preview.cautions = clearway_core::unique(preview.cautions);
            preview.notes = clearway_core::unique(preview.notes);
            Ok(preview)
        })
        .await
    }

    /// Names only the restarts that would be made.
    pub(super) fn outlook(&self, step: &Step) -> Result<PlanPreview, Error> {
        let of_file = |file| PlanPreview {
            files: Vec::from_iter::<Option<_>>(file),
            ..PlanPreview::default()
        };
        Ok(match step {
            Step::Apply(plan, _) => {
                let outlook = self.journal.preview(plan)?;
                if outlook.files.is_empty() { PlanPreview::default() } else { outlook }
            }
            Step::ApplyAndRestart(plan) => self.journal.preview(plan)?,
            Step::Restart(restart) => {
                PlanPreview { restarts: vec![restart.clone()], ..PlanPreview::default() }
            }
            Step::Undo(which) => self.journal.preview_undo(which)?,
            Step::Withdraw(target) => {
                match self.journal.preview_undo(&super::changes_to(*target)) {
                    Ok(outlook) => PlanPreview { restarts: Vec::new(), ..outlook },
                    Err(error) => PlanPreview {
                        notes: vec![super::left_as_it_is(*target, &error)],
                        ..PlanPreview::default()
                    },
                }
            }
            Step::SetGaps(_) | Step::Seed(..) | Step::Remember(_) => PlanPreview::default(),
            Step::Configure(change) => {
                of_file(settings::preview(&self.paths.settings, &company()?, &**change)?)
            }
            Step::StartAtLogin(on) => of_file(self.preview_start_at_login(*on)?),
        })
    }
}

pub(super) fn needs_root(outlook: &PlanPreview) -> bool {
    outlook.needs_root || outlook.restarts.iter().any(|restart| restart.location == Location::Root)
}
