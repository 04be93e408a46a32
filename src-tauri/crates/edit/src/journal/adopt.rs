//! Takes changes that the journal has lost back into it, so that they are undone like any other.

use std::path::PathBuf;

use clearway_core::settings::Target;

use super::copies::{self, Copies};
use super::draft::Draft;
use super::index::{EditRecord, Folder, INDEX, Index};
use super::{Journal, JournalGaps};
use crate::change::Change;
use crate::{Content, Edit, EditKind, Error, FileState, Location, Restart};

/// A change that the journal has lost, and that has been recognised in its file as Clearway's.
#[derive(Clone)]
pub struct LeftoverChange {
    pub target: Target,
    /// Says which part of the file is Clearway's.
    pub edit: Edit,
    /// Where the edit's path leads.
    pub file: PathBuf,
    /// What an undo is to leave.
    pub before: Content,
    pub after: Content,
    pub restarts: Vec<Restart>,
}

impl Journal {
    /// Whether it has never recorded anything, or has been deleted.
    pub fn is_new(&self) -> bool {
        !self.folder.join(INDEX).exists()
    }

    pub fn gaps(&self) -> Result<JournalGaps, Error> {
        Ok(Index::load(&self.folder)?.gaps)
    }

    pub fn set_gaps(&self, gaps: &JournalGaps) -> Result<(), Error> {
        self.adopt(&[], gaps)
    }

    /// The copies of a lost index. Nothing says which file each is of.
    pub fn orphaned_copies(&self) -> Vec<Vec<u8>> {
        copies::orphaned(&self.folder)
    }

    /// The edit's file as it would be with every recorded change undone. `None` if that includes a
    /// leftover, so that the file has been dealt with.
    pub fn unrecorded(&self, edit: &Edit) -> Result<Option<FileState>, Error> {
        let (index, copies) = (Index::load(&self.folder)?, Copies::new(&self.folder));
        let mut state = self.files.read(&edit.location, &edit.path)?;
        for entry in index.entries.iter().rev() {
            let records = entry.records.iter().rev();
            for record in records.filter(|record| record.address() == (&edit.location, &state.path))
            {
                if entry.adopted {
                    return Ok(None);
                }
                state.content = copies.revert(record, &state.content)?;
            }
        }
        Ok(Some(state))
    }

    /// Records these as the oldest changes, and writes to none of their files.
    pub fn adopt(&self, leftovers: &[LeftoverChange], gaps: &JournalGaps) -> Result<(), Error> {
        self.transact(|draft| {
            draft.index.gaps = gaps.clone();
            leftovers.iter().try_for_each(|leftover| draft.adopt(leftover))
        })
    }

    /// The leftovers that have not been undone yet.
    pub fn active_leftovers(&self) -> Result<Vec<Change>, Error> {
        let entries = Index::load(&self.folder)?.entries.into_iter();
        let active = entries.filter(|entry| entry.adopted && !entry.undone);
        Ok(active.map(|entry| entry.change()).collect())
    }
}

impl Draft {
    fn adopt(&mut self, leftover: &LeftoverChange) -> Result<(), Error> {
        let LeftoverChange { target, edit, file, before, after, restarts } = leftover.clone();
        let title = format!("Found in {} after the journal was damaged", edit.name().display());
        let at = self.index.begin(&title, target, false);
        // Only a generated file is likely to be in a folder that was made for it.
        let is_generated = matches!(edit.action, EditKind::Generate { .. });
        let folder = file.parent().filter(|_| is_generated && edit.location != Location::System);
        let (before, after) = (self.copies.add(&before), self.copies.add(&after));
        let entry = &mut self.index.entries[at];
        entry.folders.extend(folder.map(|folder| Folder::new(&edit.location, folder.to_owned())));
        entry.records.push(EditRecord { edit, file, before, after });
        (entry.adopted, entry.restarts) = (true, restarts);
        self.update_diffs(at)?;
        self.index.entries.rotate_right(1);
        Ok(())
    }
}
