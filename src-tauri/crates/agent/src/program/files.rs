//! Writing the agent's own files.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Makes a folder that every user can read, whatever the umask.
pub(crate) fn create_public_dir(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

/// Replaces a file in one step, so that a reader never sees half of it.
pub(crate) fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let staged = path.with_added_extension("clearway");
    let mut file =
        fs::File::options().write(true).create(true).truncate(true).mode(mode).open(&staged)?;
    io::Write::write_all(&mut file, content)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    drop(file);
    fs::rename(&staged, path)
}
