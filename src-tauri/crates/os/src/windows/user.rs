//! Accounts, by the text form of their SID.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{GetTokenInformation, PSID, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::read_wide;

pub(crate) fn own() -> io::Result<String> {
    of_process(std::process::id())
}

/// Fails for most processes of other accounts, which may not be opened.
pub(crate) fn of_process(id: u32) -> io::Result<String> {
    // Room for the longest SID, aligned for its pointer.
    let (mut token, mut buffer, mut length) = (null_mut(), [0_u64; 16], 0);
    // SAFETY: each handle is checked before it is owned, and the buffer has the length that is passed.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, id);
        check(i32::from(!process.is_null()))?;
        let process = OwnedHandle::from_raw_handle(process);
        check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let size = size_of_val(&buffer) as u32;
        let into = buffer.as_mut_ptr().cast();
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, into, size, &mut length))?;
        name_of((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid)
    }
}

/// # Safety
///
/// `sid` points to a SID.
pub(crate) unsafe fn name_of(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: on success `text` is ours, and is read before it is freed.
    unsafe {
        check(ConvertSidToStringSidW(sid, &mut text))?;
        let name = read_wide(text);
        LocalFree(text.cast());
        Ok(name)
    }
}

/// For the calls that return zero on failure.
pub(crate) fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
