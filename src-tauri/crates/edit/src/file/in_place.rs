//! Writes a file without replacing it, so that all of its hard links get the new bytes.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crate::fault;

/// The file grows first, so a full disk is met before any old byte is lost.
pub(super) fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let (head, tail) = new.split_at(old.len().min(new.len()));
    file.seek(SeekFrom::Start(head.len() as u64))?;
    if let Err(error) = file.write_all(tail).and_then(|()| fault::point()) {
        file.set_len(old.len() as u64)?;
        return Err(error);
    }
    file.rewind()?;
    file.write_all(head)?;
    fault::point()?;
    file.set_len(new.len() as u64)?;
    file.sync_all()
}

/// Whether `now` is what a write in place from `old` to `new` can leave when it is cut short. Blocks
/// reach the disk in any order, and one that a file has grown by may read as zeros.
pub(crate) fn is_torn(now: &Option<Vec<u8>>, old: &Option<Vec<u8>>, new: &Option<Vec<u8>>) -> bool {
    let (Some(now), Some(old), Some(new)) = (now, old, new) else { return false };
    let fits =
        |(at, byte): (usize, &u8)| [old.get(at).or(Some(&0)), new.get(at)].contains(&Some(byte));
    (old.len().min(new.len())..=old.len().max(new.len())).contains(&now.len())
        && now.iter().enumerate().all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_torn_write_from_an_edit() {
        let torn =
            |now: &str| is_torn(&Some(now.into()), &Some("abc".into()), &Some("XYZ12".into()));
        assert!(["abc1", "Xbc12", "aYc\0\0", "XYZ"].into_iter().all(torn));
        assert!(!["", "XY", "abd", "XYZ12\n"].into_iter().any(torn));
    }
}
