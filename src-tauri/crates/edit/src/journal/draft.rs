//! The files and the journal as they would be, worked out in memory before anything is written.

use std::path::{Path, PathBuf};

use clearway_core::change::FileDiff;

use super::copies::Copies;
use super::index::{Index, Step};
use crate::diff::diff;
use crate::file::{self, Content};
use crate::{Edit, Error};

pub(super) struct Draft {
    pub(super) index: Index,
    pub(super) copies: Copies,
    pub(super) notes: Vec<String>,
    pub(super) undoing: bool,
    /// Folders to remove afterwards, where they are empty.
    pub(super) spare_folders: Vec<PathBuf>,
    files: Vec<DraftFile>,
}

pub(super) struct DraftFile {
    /// Resolved, so that two names for one file share one draft.
    pub(super) path: PathBuf,
    pub(super) edit: Edit,
    pub(super) on_disk: Content,
    pub(super) content: Content,
}

impl Draft {
    pub(super) fn new(journal: &Path, index: Index) -> Self {
        Self {
            index,
            copies: Copies::new(journal),
            notes: Vec::new(),
            undoing: false,
            spare_folders: Vec::new(),
            files: Vec::new(),
        }
    }

    pub(super) fn file(&mut self, path: &Path, edit: &Edit) -> Result<&mut DraftFile, Error> {
        let path = file::resolve(path)?;
        let at = self.files.iter().position(|file| file.path == path).unwrap_or(self.files.len());
        if at == self.files.len() {
            let content = file::read(&path)?;
            self.files.push(DraftFile {
                path,
                edit: edit.clone(),
                on_disk: content.clone(),
                content,
            });
        }
        Ok(&mut self.files[at])
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = &DraftFile> {
        self.files.iter().filter(|file| file.content != file.on_disk)
    }

    pub(super) fn check_writable(&self) -> Result<(), Error> {
        self.changed().try_for_each(|file| file::check_writable(&file.path))
    }

    pub(super) fn diffs(&self) -> Vec<FileDiff> {
        self.changed().map(|file| diff(&file.edit, &file.on_disk, &file.content)).collect()
    }

    /// One step for each file to write.
    pub(super) fn writes(&mut self) -> Vec<Step> {
        let changed = self.files.iter().filter(|file| file.content != file.on_disk);
        let step = |file: &DraftFile| Step {
            edit: file.edit.clone(),
            file: file.path.clone(),
            before: self.copies.add(&file.on_disk),
            after: self.copies.add(&file.content),
        };
        changed.map(step).collect()
    }

    /// Brings an entry's diffs up to date with its steps.
    pub(super) fn redraw(&mut self, entry: usize) -> Result<(), Error> {
        let entry = &mut self.index.entries[entry];
        entry.diffs.clear();
        for step in entry.steps.iter().filter(|step| step.before != step.after) {
            let (before, after) = self.copies.of(step)?;
            entry.diffs.push(diff(&step.edit, &before, &after));
        }
        Ok(())
    }
}
