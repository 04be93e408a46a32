//! The files and the journal as they would be, worked out in memory before anything is written.

use std::path::{Path, PathBuf};

use clearway_core::settings::Target;

use super::PlanPreview;
use super::copies::Copies;
use super::index::{Folder, Index, Step};
use crate::diff::diff;
use crate::file::{self, Content};
use crate::place::Files;
use crate::{Edit, Error, FileState, Location, Restart};

pub(super) struct Draft {
    pub(super) index: Index,
    pub(super) copies: Copies,
    pub(super) notes: Vec<String>,
    pub(super) restarts: Vec<Restart>,
    /// Of the plan that is being applied. An undo has none.
    pub(super) target: Option<Target>,
    /// Folders to remove afterwards, where they are empty.
    pub(super) spare_folders: Vec<Folder>,
    pub(super) places: Files,
    files: Vec<DraftFile>,
}

pub(super) struct DraftFile {
    /// Resolved, so that two names for one file share one draft.
    pub(super) path: PathBuf,
    pub(super) edit: Edit,
    pub(super) on_disk: Content,
    pub(super) content: Content,
    pub(super) missing_folders: Vec<Folder>,
}

impl Draft {
    pub(super) fn new(journal: &Path, places: &Files, index: Index) -> Self {
        Self {
            index,
            copies: Copies::new(journal),
            notes: Vec::new(),
            restarts: Vec::new(),
            target: None,
            places: places.clone(),
            spare_folders: Vec::new(),
            files: Vec::new(),
        }
    }

    pub(super) fn file(&mut self, path: &Path, edit: &Edit) -> Result<&mut DraftFile, Error> {
        let place = &edit.place;
        if edit.in_use.as_ref().is_some_and(|sign| sign.exists()) {
            return Err(Error::unreachable(
                path.display(),
                "its program is running; quit that first",
            ));
        }
        let known = |files: &[DraftFile], path: &Path| {
            files.iter().position(|file| file.edit.place == *place && file.path == path)
        };
        if let Some(at) = known(&self.files, path) {
            return Ok(&mut self.files[at]);
        }
        let FileState { path, content, missing_folders } = self.places.look(place, path)?;
        let at = known(&self.files, &path).unwrap_or(self.files.len());
        if at == self.files.len() {
            self.files.push(DraftFile {
                path,
                edit: edit.clone(),
                on_disk: content.clone(),
                content,
                missing_folders: missing_folders
                    .into_iter()
                    .map(|path| Folder::new(place, path))
                    .collect(),
            });
        }
        Ok(&mut self.files[at])
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = &DraftFile> {
        self.files.iter().filter(|file| file.content != file.on_disk)
    }

    pub(super) fn unchanged(&self) -> impl Iterator<Item = &DraftFile> {
        self.files.iter().filter(|file| file.content == file.on_disk)
    }

    pub(super) fn check_writable(&self) -> Result<(), Error> {
        let mut own = self.changed().filter(|file| file.edit.place.is_own());
        own.try_for_each(|file| file::check_writable(&file.path))
    }

    pub(super) fn outlook(self) -> PlanPreview {
        let files =
            self.changed().map(|file| diff(&file.edit, &file.on_disk, &file.content)).collect();
        let needs_root = self.changed().any(|file| file.edit.place == Location::Root);
        PlanPreview { files, needs_root, restarts: self.restarts, notes: self.notes }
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
