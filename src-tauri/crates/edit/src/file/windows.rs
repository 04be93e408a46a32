//! A file takes its folder's access list, which within a user's profile admits only that user.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

pub(crate) fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.write(true);
    options
}

pub(super) fn private_folders() -> DirBuilder {
    DirBuilder::new()
}

pub(super) fn copy_access(_: &Path, metadata: &Metadata, to: &File) -> io::Result<()> {
    to.set_permissions(metadata.permissions())
}

/// NTFS logs a rename by itself.
pub(super) fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}
