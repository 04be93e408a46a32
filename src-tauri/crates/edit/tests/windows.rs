//! What a rewrite keeps on Windows, and what it does about a file that is open.

#![cfg(windows)]
#![expect(clippy::unwrap_used, reason = "a helper that fails has to fail its test")]

use std::fs::{self, File};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use clearway_core::settings::Target;
use clearway_edit::{Edit, Error, Journal, Origin, Plan, atomic_write};
use tempfile::TempDir;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW as to_text,
    ConvertStringSecurityDescriptorToSecurityDescriptorW as from_text, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION as DACL, GetFileSecurityW, SetFileSecurityW,
};
use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

fn old_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("config");
    fs::write(&file, "old").unwrap();
    (folder, file)
}

fn rewrite(file: &Path) -> Result<(), Error> {
    let plan = Plan::new("Change", Target::Shell, vec![Edit::generate(file, "new")]);
    Journal::open(file.parent().unwrap())?.apply(&plan, Origin::User).map(drop)
}

fn wide(text: impl AsRef<Path>) -> Vec<u16> {
    text.as_ref().as_os_str().encode_wide().chain([0]).collect()
}

/// In SDDL.
fn access_list(file: &Path) -> String {
    let (mut descriptor, mut size, mut text) = ([0_u32; 1024], 0, null_mut());
    // SAFETY: the buffer has the size that is given, and the text ends in a null.
    unsafe {
        let descriptor = descriptor.as_mut_ptr().cast();
        assert_ne!(GetFileSecurityW(wide(file).as_ptr(), DACL, descriptor, 4096, &mut size), 0);
        assert_ne!(to_text(descriptor, SDDL_REVISION_1, DACL, &mut text, null_mut()), 0);
        let units: Vec<_> = (0..).map(|at| *text.add(at)).take_while(|&unit| unit != 0).collect();
        String::from_utf16_lossy(&units)
    }
}

/// Takes out the entry for Everyone, which Wine gives a new file, and stops inheritance.
fn tighten(file: &Path) {
    let list = access_list(file);
    let entries = list.split('(').skip(1).filter(|entry| !entry.ends_with(";WD)"));
    let tight: String = entries.map(|entry| format!("({}", entry.replace("ID;", ";"))).collect();
    let (text, mut descriptor) = (wide(format!("D:P{tight}")), null_mut());
    // SAFETY: both texts end in a null, and Windows makes the descriptor.
    unsafe {
        assert_ne!(from_text(text.as_ptr(), SDDL_REVISION_1, &mut descriptor, null_mut()), 0);
        assert_ne!(SetFileSecurityW(wide(file).as_ptr(), DACL, descriptor), 0);
    }
    assert_ne!(access_list(file), list);
}

/// Wine keeps a list only as a Unix mode, so there this shows no more than that Everyone stays out.
#[test]
fn a_tightened_access_list_is_kept() {
    let (_folder, file) = old_file();
    tighten(&file);
    let entries = || access_list(&file).split_once('(').unwrap().1.to_owned();
    let tight = entries();
    rewrite(&file).unwrap();
    assert_eq!((fs::read(&file).unwrap(), entries()), (b"new".into(), tight.clone()));
    atomic_write(&file, b"newer").unwrap();
    assert_eq!(entries(), tight);
}

#[test]
fn a_hard_link_is_kept() {
    let (folder, file) = old_file();
    fs::hard_link(&file, folder.path().join("link")).unwrap();
    rewrite(&file).unwrap();
    assert_eq!(fs::read(folder.path().join("link")).unwrap(), b"new");
}

#[test]
fn an_open_file_is_waited_for_but_not_for_ever() {
    let (folder, file) = old_file();
    let open = File::options().read(true).share_mode(FILE_SHARE_READ).open(&file).unwrap();
    assert!(matches!(rewrite(&file), Err(Error::InUse { .. })));
    assert_eq!(fs::read(&file).unwrap(), b"old");

    let is_ready = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(".config.")
            && fs::read(entry.path()).is_ok_and(|bytes| bytes == b"new")
    };
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| rewrite(&file));
        while !writer.is_finished() && !fs::read_dir(&folder).unwrap().flatten().any(is_ready) {
            std::thread::yield_now();
        }
        drop(open);
        writer.join().unwrap().unwrap();
    });
    assert_eq!(fs::read(&file).unwrap(), b"new");
}
