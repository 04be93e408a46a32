//! Access lists, and files that another program has open.
//!
//! A new file takes its folder's access list, which within a user's profile admits only that user.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{
    ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, ERROR_UNABLE_TO_REMOVE_REPLACED,
};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle, ReplaceFileW,
};

const IN_USE: [u32; 3] =
    [ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION, ERROR_UNABLE_TO_REMOVE_REPLACED];

pub(crate) fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.write(true);
    options
}

pub(super) fn private_folders() -> DirBuilder {
    DirBuilder::new()
}

pub(super) fn link_count(path: &Path) -> io::Result<u64> {
    let (file, mut information) = (File::open(path)?, BY_HANDLE_FILE_INFORMATION::default());
    // SAFETY: the handle stays open during the call, which fills in `information`.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) })?;
    Ok(information.nNumberOfLinks.into())
}

/// One step, so a reader never finds the file missing.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).map_err(|cause| match cause.kind() {
        // This is how a rename reports that its target is open.
        ErrorKind::PermissionDenied => io::Error::new(ErrorKind::ResourceBusy, cause),
        _ => cause,
    })
}

/// Keeps the access list, encryption, named streams and time of creation of `to`.
pub(super) fn replace(from: &Path, to: &Path) -> io::Result<()> {
    let (replaced, replacement) = (wide(to), wide(from));
    // SAFETY: both names end in a null and outlive the call, and the other pointers may be null.
    let outcome = check(unsafe {
        ReplaceFileW(replaced.as_ptr(), replacement.as_ptr(), null(), 0, null(), null())
    });
    match outcome {
        // It can fail after it has removed the old file.
        Err(_) if !to.exists() => rename(from, to),
        outcome => outcome,
    }
}

pub(super) fn is_in_use(cause: &io::Error) -> bool {
    let code = cause.raw_os_error().map(i32::cast_unsigned);
    cause.kind() == ErrorKind::ResourceBusy || code.is_some_and(|code| IN_USE.contains(&code))
}

/// FAT has no access lists, and a share may not let its users set one.
pub(super) fn copy_access(
    original: &Path,
    metadata: &Metadata,
    path: &Path,
    to: &File,
) -> io::Result<()> {
    if let Err(error) = access_list(original).and_then(|list| set_access_list(path, list)) {
        tracing::debug!(%error, file = %original.display(), "an access list was not copied");
    }
    to.set_permissions(metadata.permissions())
}

/// NTFS logs a rename by itself.
pub(super) fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A self-relative security descriptor, in words for the sake of its alignment.
fn access_list(path: &Path) -> io::Result<Vec<u32>> {
    let (name, part, mut size) = (wide(path), DACL_SECURITY_INFORMATION, 0);
    // SAFETY: with no buffer, the call only reports the size.
    unsafe { GetFileSecurityW(name.as_ptr(), part, null_mut(), 0, &mut size) };
    let mut descriptor = vec![0_u32; size.div_ceil(4) as usize];
    // SAFETY: the buffer has at least `size` bytes.
    check(unsafe {
        GetFileSecurityW(name.as_ptr(), part, descriptor.as_mut_ptr().cast(), size, &mut size)
    })?;
    Ok(descriptor)
}

fn set_access_list(path: &Path, mut descriptor: Vec<u32>) -> io::Result<()> {
    let name = wide(path);
    // SAFETY: the name ends in a null, and the descriptor is one that Windows has filled in.
    check(unsafe {
        SetFileSecurityW(name.as_ptr(), DACL_SECURITY_INFORMATION, descriptor.as_mut_ptr().cast())
    })
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}
