//! Modes, owners and extended attributes.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fsetxattr, getxattr, listxattr};

/// Linux's limit for one attribute's value, and for the list of names.
const MAX_ATTRIBUTE: usize = 64 << 10;

pub(crate) fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600);
    options
}

pub(super) fn private_folders() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub(super) fn link_count(path: &Path) -> io::Result<u64> {
    Ok(fs::metadata(path)?.nlink())
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

pub(super) use self::rename as replace;

pub(super) fn is_in_use(_: &io::Error) -> bool {
    false
}

pub(super) fn copy_access(
    original: &Path,
    metadata: &Metadata,
    _: &Path,
    to: &File,
) -> io::Result<()> {
    let fresh = to.metadata()?;
    if (fresh.uid(), fresh.gid()) != (metadata.uid(), metadata.gid()) {
        fchown(to, Some(metadata.uid()), Some(metadata.gid()))
            .map_err(|cause| io::Error::other(format!("its owner could not be kept: {cause}")))?;
    }
    copy_attributes(original, to);
    to.set_permissions(metadata.permissions())
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Access lists and security labels are attributes. Some are the system's alone to set.
fn copy_attributes(original: &Path, to: &File) {
    let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE], vec![0; MAX_ATTRIBUTE]);
    let length = listxattr(original, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let copied = getxattr(original, name, &mut value[..])
            .and_then(|length| fsetxattr(to, name, &value[..length], XattrFlags::empty()));
        if let Err(error) = copied {
            tracing::debug!(%error, file = %original.display(), "an attribute was not kept");
        }
    }
}
