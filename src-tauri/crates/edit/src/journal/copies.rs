//! Owner-only copies of files, each named by its SHA-256.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::index::{COPIES, CopyId, DAMAGED, EditRecord};
use crate::Error;
use crate::file::{self, Content};

#[derive(Default)]
pub(super) struct Copies {
    journal: PathBuf,
    unsaved: BTreeMap<CopyId, Vec<u8>>,
}

impl Copies {
    pub(super) fn new(journal: &Path) -> Self {
        Self { journal: journal.to_owned(), unsaved: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, content: &Content) -> Option<CopyId> {
        let bytes = content.as_ref()?;
        let id = id_of(bytes);
        self.unsaved.entry(id.clone()).or_insert_with(|| bytes.clone());
        Some(id)
    }

    /// The file before and after an edit.
    pub(super) fn of(&self, record: &EditRecord) -> Result<(Content, Content), Error> {
        Ok((self.get(&record.before)?, self.get(&record.after)?))
    }

    /// What a file that holds `now` would hold without this edit.
    pub(super) fn revert(&self, record: &EditRecord, now: &Content) -> Result<Content, Error> {
        let (before, after) = self.of(record)?;
        Ok(record.edit.undone(&before, &after, now)?)
    }

    pub(super) fn get(&self, id: &Option<CopyId>) -> Result<Content, Error> {
        id.as_ref().map(|id| self.bytes(id)).transpose()
    }

    /// Takes `guess` as the copy with this id, if that is what it is.
    pub(super) fn offer(&mut self, id: &CopyId, guess: Content) {
        self.add(&guess.filter(|bytes| id_of(bytes) == *id));
    }

    pub(super) fn save(&self) -> Result<(), Error> {
        for (id, bytes) in &self.unsaved {
            if file::read(&self.path(id))?.as_ref() != Some(bytes) {
                file::atomic_write(&self.path(id), bytes)?;
            }
        }
        Ok(())
    }

    fn bytes(&self, id: &CopyId) -> Result<Vec<u8>, Error> {
        if let Some(bytes) = self.unsaved.get(id) {
            return Ok(bytes.clone());
        }
        file::read(&self.path(id))?.filter(|bytes| id_of(bytes) == *id).ok_or_else(|| {
            let cause = format!("the copy {id} is missing or altered");
            Error::Damaged { folder: self.journal.clone(), cause }
        })
    }

    fn path(&self, id: &CopyId) -> PathBuf {
        self.journal.join(COPIES).join(id)
    }
}

/// Moves every copy out of reach of the clean-up that follows each change.
pub(super) fn set_aside(journal: &Path) -> Result<(), Error> {
    let folder = journal.join(DAMAGED).join(COPIES);
    file::make_folder(&folder)?;
    for copy in fs::read_dir(journal.join(COPIES)).into_iter().flatten().flatten() {
        fs::rename(copy.path(), folder.join(copy.file_name()))
            .map_err(Error::io("move", &copy.path()))?;
    }
    Ok(())
}

/// The unaltered ones that have been set aside: by us, or by a user who has renamed the whole journal.
pub(super) fn orphaned(journal: &Path) -> Vec<Vec<u8>> {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let beside = journal.parent().into_iter().flat_map(list).map(|entry| entry.path());
    let mut found = BTreeMap::new();
    for folder in beside.filter(|folder| folder != journal).chain([journal.join(DAMAGED)]) {
        let aside = Copies::new(&folder);
        let ids = list(&folder.join(COPIES)).filter_map(|copy| copy.file_name().into_string().ok());
        found.extend(ids.filter_map(|id| aside.bytes(&id).ok().map(|bytes| (id, bytes))));
    }
    found.into_values().collect()
}

fn id_of(bytes: &[u8]) -> CopyId {
    hex::encode(Sha256::digest(bytes))
}
