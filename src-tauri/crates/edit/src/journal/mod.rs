//! The one way to change a user's file, and to take the change back.

mod apply;
mod copies;
mod draft;
mod index;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod transaction;
mod undo;

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clearway_core::change::{Change, FileDiff, Preview};
use clearway_core::settings::Target;

use self::draft::Draft;
use self::index::{Entry, Index};
use crate::{Edit, Error, Plan, file};

/// Longer than a change can take, its wait for another program's lock included.
const PATIENCE: Duration = Duration::from_secs(10);

/// Keeps nothing in memory, so any number of processes can share one. Every call blocks.
#[derive(Debug, Clone)]
pub struct Journal {
    folder: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    User,
    /// The engine, for a target that is switched on. Its rewrites of a file share one entry.
    Automatic,
}

/// Which changes to undo, of those that are not undone yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Which {
    Last,
    Id(u32),
    Targets(Vec<Target>),
    All,
}

impl Journal {
    /// Reads and creates nothing, so a damaged journal stops only the calls that need it.
    pub fn open(state: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self { folder: file::resolve(&state.as_ref().join("journal"))? })
    }

    /// What [`Self::apply`] would change now.
    pub fn preview(&self, plan: &Plan) -> Result<Vec<FileDiff>, Error> {
        let mut draft = Draft::new(&self.folder, Index::default());
        draft.apply(plan, Origin::User)?;
        Ok(draft.diffs())
    }

    /// Makes all of the plan's edits or none. `None` if the files are as planned already.
    pub fn apply(&self, plan: &Plan, origin: Origin) -> Result<Option<Change>, Error> {
        if !self.folder.exists() && self.preview(plan)?.is_empty() {
            return Ok(None);
        }
        self.transact(|draft| draft.apply(plan, origin))
    }

    /// Every change, newest first.
    pub fn history(&self) -> Result<Vec<Change>, Error> {
        Ok(Index::load(&self.folder)?.entries.iter().rev().map(Entry::change).collect())
    }

    /// Whether a target's files still hold what was last written there. `None` if nothing was.
    pub fn is_intact(&self, target: Target) -> Result<Option<bool>, Error> {
        let entries = Index::load(&self.folder)?.entries;
        let steps = entries.iter().filter(|entry| entry.target == target).flat_map(|e| &e.steps);
        let latest: HashMap<_, _> = steps.map(|step| (&step.file, &step.edit)).collect();
        let holds = |edit: &&Edit| {
            file::read(&edit.path).is_ok_and(|now| edit.apply(&now).is_ok_and(|again| again == now))
        };
        Ok((!latest.is_empty()).then(|| latest.values().all(holds)))
    }

    /// What [`Self::undo`] would change now, with a note for each value that it would leave alone.
    pub fn preview_undo(&self, which: &Which) -> Result<Preview, Error> {
        let _lock = self.folder.exists().then(|| self.lock()).transpose()?;
        let mut draft = Draft::new(&self.folder, Index::load(&self.folder)?);
        let title = match &draft.undo(which)?[..] {
            [] => "Nothing to undo".to_owned(),
            [change] => format!("Undo change {}: {}", change.id, change.title),
            changes => format!("Undo {} changes", changes.len()),
        };
        Ok(Preview { title, files: draft.diffs(), notes: draft.notes })
    }

    /// Undoes all of these changes or none, and returns them newest first.
    pub fn undo(&self, which: &Which) -> Result<Vec<Change>, Error> {
        if !self.folder.exists() {
            return Draft::new(&self.folder, Index::default()).undo(which);
        }
        self.transact(|draft| draft.undo(which))
    }

    /// Rolls back whatever a crash interrupted. Applying and undoing do this first by themselves.
    pub fn repair(&self) -> Result<(), Error> {
        if self.folder.exists() { self.transact(|_| Ok(())) } else { Ok(()) }
    }

    fn transact<T>(&self, work: impl Fn(&mut Draft) -> Result<T, Error>) -> Result<T, Error> {
        let _lock = self.lock()?;
        file::retrying(|| {
            let index = transaction::recover(&self.folder)?;
            let mut draft = Draft::new(&self.folder, index.clone());
            let outcome = work(&mut draft)?;
            transaction::commit(&self.folder, index, draft)?;
            Ok(outcome)
        })
    }

    /// The system releases this lock when its holder ends, so it cannot go stale.
    fn lock(&self) -> Result<File, Error> {
        let path = self.folder.join("lock");
        let lock = file::open_private(&path)?;
        let taken = file::wait_for(PATIENCE, || match lock.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(cause)) => Err(cause),
        });
        if taken.map_err(Error::io("lock", &path))? { Ok(lock) } else { Err(Error::Busy) }
    }
}
