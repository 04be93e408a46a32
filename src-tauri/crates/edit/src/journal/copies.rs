//! Owner-only copies of files, each named by its SHA-256.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::index::Step;
use crate::Error;
use crate::file::{self, Content};

pub(super) const COPIES: &str = "copies";

pub(super) type CopyId = String;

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

    /// The file before and after a step.
    pub(super) fn of(&self, step: &Step) -> Result<(Content, Content), Error> {
        let get = |id: &Option<CopyId>| id.as_ref().map(|id| self.get(id)).transpose();
        Ok((get(&step.before)?, get(&step.after)?))
    }

    pub(super) fn save(&self) -> Result<(), Error> {
        for (id, bytes) in &self.unsaved {
            if file::read(&self.path(id))?.as_ref() != Some(bytes) {
                file::atomic_write(&self.path(id), bytes)?;
            }
        }
        Ok(())
    }

    fn get(&self, id: &CopyId) -> Result<Vec<u8>, Error> {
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

fn id_of(bytes: &[u8]) -> CopyId {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
