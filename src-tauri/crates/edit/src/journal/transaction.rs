//! Writes a draft to disk, so that after a failure or a crash all of it is there or none.
//!
//! The index first lists the writes as pending, and takes the new entries only after the last of
//! them. Whoever finds writes pending rolls them back.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::copies::{self, COPIES, Copies};
use super::draft::{Draft, DraftFile};
use super::index::{DAMAGED, Damage, Folder, INDEX, Index, MIRROR, Pending, Step};
use super::rebuild;
use crate::Error;
use crate::file::{self, Writer};
use crate::place::Files;

/// kubectl holds its lock for milliseconds, so one that lasts this long was left behind.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// The index, with no damage and no write pending. The caller holds the journal's lock.
pub(super) fn recover(journal: &Path, places: &Files) -> Result<Index, Error> {
    let mut index = Index::load(journal)?;
    if let Some(damage) = index.damage.take() {
        set_aside(journal, &damage)?;
        index.save(journal)?;
    }
    if let Some(pending) = index.pending.clone() {
        tracing::warn!("rolling back a change that was interrupted");
        roll_back(journal, places, &mut index, pending.steps.len())?;
    }
    let mut copies = Copies::new(journal);
    if rebuild::copies(&mut index, &mut copies, places) {
        tracing::warn!("the journal had lost some of its copies");
        copies.save()?;
        index.save(journal)?;
    }
    sweep(journal, &index);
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
    let steps = draft.writes();
    if steps.is_empty() && (&old.entries, &old.gaps) == (&draft.index.entries, &draft.index.gaps) {
        return Ok(());
    }
    draft.unchanged().try_for_each(confirm)?;
    let folders = draft.changed().flat_map(|file| file.missing_folders.clone()).collect();
    let (places, target) = (&draft.places, draft.target);
    let pending =
        Pending { writer: Writer::new(), undoing: target.is_none(), steps, folders, target };
    // Copies with no index are a damaged journal, so a crash must not leave that.
    if !journal.join(INDEX).exists() {
        old.save(journal)?;
    }
    draft.copies.save()?;
    old.pending = Some(pending.clone());
    old.save(journal)?;

    let mut written = 0;
    let mut write = || {
        for step in &pending.steps {
            let (before, after) = draft.copies.of(step)?;
            locked(journal, &pending.writer, step, || {
                // A guest may have made the write, and only its answer have been lost. A write in
                // place may have failed half-way.
                let swapped = places.swap(&pending.writer, step.spot(), &before, &after);
                written += usize::from(matches!(
                    swapped,
                    Ok(()) | Err(Error::Unreachable { .. } | Error::Io { .. })
                ));
                swapped
            })?;
        }
        remove_empty(places, &draft.spare_folders);
        draft.index.save(journal)
    };
    let Err(error) = write() else {
        sweep(journal, &draft.index);
        return Ok(());
    };
    match roll_back(journal, places, &mut old, written) {
        Ok(()) => sweep(journal, &old),
        Err(error) => tracing::warn!(%error, "the next change will finish rolling this one back"),
    }
    Err(error)
}

/// kubectl empties its file before it writes it. An undo that read it just then finds nothing to take
/// out, and would forget the change.
fn confirm(file: &DraftFile) -> Result<(), Error> {
    let Some(lock) = file.edit.lock.as_ref().filter(|_| file.edit.place.is_own()) else {
        return Ok(());
    };
    if !file::wait_for(LOCK_TIMEOUT, || Ok(!lock.exists())).map_err(Error::io("read", lock))? {
        return Err(Error::Locked(lock.clone()));
    }
    match file::read(&file.path)? == file.on_disk && !lock.exists() {
        true => Ok(()),
        false => Err(Error::Changed(file.path.clone())),
    }
}

/// Takes back the first `written` pending steps as far as they were made, and clears up after all of
/// them. Those at a place that is out of reach become an entry, which the user can undo later.
fn roll_back(
    journal: &Path,
    places: &Files,
    index: &mut Index,
    written: usize,
) -> Result<(), Error> {
    let Some(pending) = index.pending.take() else { return Ok(()) };
    let Pending { writer, steps, folders, .. } = &pending;
    for step in steps.iter().filter(|step| step.edit.place.is_own()) {
        let (before, after) = Copies::new(journal).of(step).unwrap_or_default();
        writer.clear_up(&step.file, &before, &after)?;
        if let Some(lock) = &step.edit.lock {
            file::remove(&writer.temporary(lock))?;
            if file::read(lock).is_ok_and(|held| held == Some(lock_text(journal))) {
                file::remove(lock)?;
            }
        }
    }
    let mut stranded = Vec::new();
    for step in steps[..written].iter().rev() {
        match take_back(journal, places, &pending, step) {
            Err(Error::Unreachable { .. }) => stranded.insert(0, step.clone()),
            Err(Error::Damaged { .. }) => {
                pending
                    .target
                    .into_iter()
                    .for_each(|target| index.gaps.add(target, &step.edit.place));
            }
            outcome => outcome?,
        }
    }
    remove_empty(places, folders);
    if let Some(target) = pending.target.filter(|_| !stranded.is_empty()) {
        let at = index.begin("What is left of a change that was interrupted", target, false);
        let own = folders.iter().filter(|folder| stranded.iter().any(|step| folder.holds(step)));
        index.entries[at].folders = own.cloned().collect();
        index.entries[at].steps = stranded;
    }
    index.save(journal)
}

fn take_back(journal: &Path, places: &Files, pending: &Pending, step: &Step) -> Result<(), Error> {
    let (before, after) = Copies::new(journal).of(step)?;
    let now = places.look(&step.edit.place, &step.file)?.content;
    let restored = if now == after || file::is_torn(&now, &before, &after) {
        before
    } else if pending.undoing {
        // Its entry is not marked as undone, so the next undo takes out whatever is left.
        return Ok(());
    } else {
        match step.edit.revert(&before, &after, &now) {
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
    locked(journal, writer, step, || places.swap(writer, step.spot(), &now, &restored))
}

/// Runs `write` while holding the lock of the file's own program, if it has one.
fn locked(
    journal: &Path,
    writer: &Writer,
    step: &Step,
    write: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    // With its folder gone, the program cannot take the lock either.
    let lock = step.edit.lock.as_ref().filter(|lock| lock.parent().is_some_and(Path::exists));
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

fn remove_empty(places: &Files, folders: &[Folder]) {
    let innermost_first: BTreeSet<_> = folders.iter().map(Folder::spot).collect();
    innermost_first.into_iter().rev().for_each(|(place, path)| places.remove_if_empty(place, path));
}

/// Deletes copies that no entry needs, and temporary files. What fails goes the next time.
fn sweep(journal: &Path, index: &Index) {
    let needed: HashSet<&OsStr> = index.copies().map(OsStr::new).collect();
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let copies = list(journal.join(COPIES)).filter(|copy| !needed.contains(&*copy.file_name()));
    let temporary = [INDEX, MIRROR].map(|name| format!(".{name}."));
    let indexes = list(journal.to_owned()).filter(|file| {
        temporary.iter().any(|start| file.file_name().to_string_lossy().starts_with(start))
    });
    for spare in copies.chain(indexes) {
        if let Err(error) = file::remove(&spare.path()) {
            tracing::debug!(%error, "a spare file stays");
        }
    }
}
