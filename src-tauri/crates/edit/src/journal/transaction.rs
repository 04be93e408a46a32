//! Writes a draft to disk, so that after a failure or a crash all of it is there or none.
//!
//! The index first lists the writes as pending, and takes the new entries only after the last of
//! them. Whoever finds writes pending rolls them back.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::copies::{self, Copies};
use super::draft::{Draft, DraftFile};
use super::index::{COPIES, DAMAGED, Damage, EditRecord, Folder, INDEX, Index, MIRROR, Pending};
use super::rebuild;
use crate::Error;
use crate::file::{self, Writer};
use crate::location::Files;

/// kubectl holds its lock for milliseconds, so one that lasts this long was left behind.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// The index, with no damage and no write pending. The caller holds the journal's lock.
pub(super) fn recover(journal: &Path, files: &Files) -> Result<Index, Error> {
    let mut index = Index::load(journal)?;
    if let Some(damage) = index.damage.take() {
        set_aside(journal, &damage)?;
        index.save(journal)?;
    }
    if let Some(pending) = index.pending.clone() {
        tracing::warn!("rolling back a change that was interrupted");
        roll_back(journal, files, &mut index, pending.records.len())?;
    }
    let mut copies = Copies::new(journal);
    if rebuild::copies(&mut index, &mut copies, files) {
        tracing::warn!("the journal had lost some of its copies");
        copies.save()?;
        index.save(journal)?;
    }
    delete_unused(journal, &index);
    Ok(index)
}

/// Nothing of a damaged journal is deleted: it may be the only record of what the user had.
fn set_aside(journal: &Path, damage: &Damage) -> Result<(), Error> {
    tracing::warn!("the journal is damaged: {}", damage.cause);
    if let Some(bytes) = file::read(&journal.join(INDEX))? {
        file::atomic_write(&journal.join(DAMAGED).join(INDEX), &bytes)?;
    }
    if damage.is_total { copies::set_aside(journal) } else { Ok(()) }
}

pub(super) fn commit(journal: &Path, mut old: Index, mut draft: Draft) -> Result<(), Error> {
    let records = draft.writes();
    if records.is_empty() && (&old.entries, &old.gaps) == (&draft.index.entries, &draft.index.gaps)
    {
        return Ok(());
    }
    draft.unchanged().try_for_each(check_not_being_written)?;
    let folders = draft.changed().flat_map(|file| file.missing_folders.clone()).collect();
    let (files, target) = (&draft.files, draft.target);
    let pending =
        Pending { writer: Writer::new(), undoing: target.is_none(), records, folders, target };
    // Copies with no index are a damaged journal, so a crash must not leave that.
    if !journal.join(INDEX).exists() {
        old.save(journal)?;
    }
    draft.copies.save()?;
    old.pending = Some(pending.clone());
    old.save(journal)?;

    let mut written = 0;
    let mut write = || {
        for record in &pending.records {
            let (before, after) = draft.copies.of(record)?;
            locked(journal, &pending.writer, record, || {
                // A guest may have made the write, and only its answer have been lost. A write in
                // place may have failed half-way.
                let swapped =
                    files.compare_and_swap(&pending.writer, record.address(), &before, &after);
                if matches!(swapped, Ok(()) | Err(Error::Unreachable { .. } | Error::Io { .. })) {
                    written += 1;
                }
                swapped
            })?;
        }
        remove_empty(files, &draft.unused_folders);
        draft.index.save(journal)
    };
    let Err(error) = write() else {
        delete_unused(journal, &draft.index);
        return Ok(());
    };
    match roll_back(journal, files, &mut old, written) {
        Ok(()) => delete_unused(journal, &old),
        Err(error) => tracing::warn!(%error, "the next change will finish rolling this one back"),
    }
    Err(error)
}

/// kubectl empties its file before it writes it. An undo that read it just then finds nothing to take
/// out, and would forget the change.
fn check_not_being_written(file: &DraftFile) -> Result<(), Error> {
    let Some(lock) = file.edit.lock.as_ref().filter(|_| file.edit.location.is_own()) else {
        return Ok(());
    };
    if !file::wait_for(LOCK_TIMEOUT, || Ok(!lock.exists())).map_err(Error::io("read", lock))? {
        return Err(Error::Locked(lock.clone()));
    }
    let is_unchanged = file::read(&file.path)? == file.on_disk && !lock.exists();
    if is_unchanged { Ok(()) } else { Err(Error::Changed(file.path.clone())) }
}

/// Takes back the first `written` pending edits as far as they were made, and clears up after all of
/// them. Those at a place that is out of reach become an entry, which the user can undo later.
fn roll_back(
    journal: &Path,
    files: &Files,
    index: &mut Index,
    written: usize,
) -> Result<(), Error> {
    let Some(pending) = index.pending.take() else { return Ok(()) };
    let Pending { writer, records, folders, .. } = &pending;
    for record in records.iter().filter(|record| record.edit.location.is_own()) {
        let (before, after) = Copies::new(journal).of(record).unwrap_or_default();
        writer.clean_up(&record.file, &before, &after)?;
        if let Some(lock) = &record.edit.lock {
            file::remove(&writer.temporary(lock))?;
            if file::read(lock).is_ok_and(|held| held == Some(lock_text(journal))) {
                file::remove(lock)?;
            }
        }
    }
    let mut unreachable = Vec::new();
    for record in records[..written].iter().rev() {
        match roll_back_record(journal, files, &pending, record) {
            Err(Error::Unreachable { .. }) => unreachable.insert(0, record.clone()),
            Err(Error::Damaged { .. }) => {
                if let Some(target) = pending.target {
                    index.gaps.add(target, &record.edit.location);
                }
            }
            outcome => outcome?,
        }
    }
    remove_empty(files, folders);
    if let Some(target) = pending.target.filter(|_| !unreachable.is_empty()) {
        let at = index.begin("What is left of a change that was interrupted", target, false);
        let own =
            folders.iter().filter(|folder| unreachable.iter().any(|record| folder.holds(record)));
        index.entries[at].folders = own.cloned().collect();
        index.entries[at].records = unreachable;
    }
    index.save(journal)
}

fn roll_back_record(
    journal: &Path,
    files: &Files,
    pending: &Pending,
    record: &EditRecord,
) -> Result<(), Error> {
    let (before, after) = Copies::new(journal).of(record)?;
    let now = files.read(&record.edit.location, &record.file)?.content;
    let restored = if now == after || file::is_torn(&now, &before, &after) {
        before
    } else if pending.undoing {
        // Its entry is not marked as undone, so the next undo takes out whatever is left.
        return Ok(());
    } else {
        match record.edit.revert(&before, &after, &now) {
            Ok(reverted) => reverted.content,
            Err(problem) => {
                tracing::warn!(%problem, "this file has been edited since, and stays as it is");
                return Ok(());
            }
        }
    };
    if restored == now {
        return Ok(());
    }
    let writer = &pending.writer;
    locked(journal, writer, record, || {
        files.compare_and_swap(writer, record.address(), &now, &restored)
    })
}

/// Runs `write` while holding the lock of the file's own program, if it has one.
fn locked(
    journal: &Path,
    writer: &Writer,
    record: &EditRecord,
    write: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    // With its folder gone, the program cannot take the lock either.
    let lock = record.edit.lock.as_ref().filter(|lock| lock.parent().is_some_and(Path::exists));
    let Some(lock) = lock else { return write() };
    let taken = file::wait_for(LOCK_TIMEOUT, || writer.create_new(lock, &lock_text(journal)));
    if !taken.map_err(Error::io("create", lock))? {
        return Err(Error::Locked(lock.clone()));
    }
    let written = write();
    file::remove(lock).and(written)
}

/// Tells our lock from the program's own, which a repair must not remove.
fn lock_text(journal: &Path) -> Vec<u8> {
    format!("Held by Clearway, for the journal in {}\n", journal.display()).into_bytes()
}

fn remove_empty(files: &Files, folders: &[Folder]) {
    let sorted: BTreeSet<_> = folders.iter().map(Folder::address).collect();
    for (location, path) in sorted.into_iter().rev() {
        files.remove_if_empty(location, path);
    }
}

/// Deletes copies that no entry needs, and temporary files. What fails goes the next time.
fn delete_unused(journal: &Path, index: &Index) {
    let needed: HashSet<&OsStr> = index.copies().map(OsStr::new).collect();
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let copies = list(journal.join(COPIES)).filter(|copy| !needed.contains(&*copy.file_name()));
    let temporary = [INDEX, MIRROR].map(|name| format!(".{name}."));
    let indexes = list(journal.to_owned()).filter(|file| {
        temporary.iter().any(|start| file.file_name().to_string_lossy().starts_with(start))
    });
    for unused in copies.chain(indexes) {
        if let Err(error) = file::remove(&unused.path()) {
            tracing::debug!(%error, "an unused file was not deleted");
        }
    }
}
