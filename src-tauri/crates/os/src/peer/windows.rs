//! Windows: the table of connections has each one's process.

use std::io;
use std::net::SocketAddr;

use windows_sys::Wdk::System::SystemInformation::{
    NtQuerySystemInformation, SystemProcessInformation,
};
use windows_sys::Win32::Foundation::{
    ERROR_INSUFFICIENT_BUFFER, ERROR_NOT_SUPPORTED, NO_ERROR, RtlNtStatusToDosError,
    STATUS_INFO_LENGTH_MISMATCH,
};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{ADDRESS_FAMILY, AF_INET, AF_INET6};
use windows_sys::Win32::System::WindowsProgramming::SYSTEM_PROCESS_INFORMATION;

use super::SocketOwner;
use super::windows_tables::{pid_in_ipv4, pid_in_ipv6};
use crate::windows::user;

const SERVICES_SESSION: u32 = 0;
/// A table may grow between the call that gives its size and the next.
const MAX_TRIES: usize = 8;

pub async fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<SocketOwner> {
    let ends = (source, destination);
    let pid = match pid_in_ipv4(&connections(AF_INET)?, ends) {
        None => pid_in_ipv6(&connections(AF_INET6)?, ends),
        found => found,
    };
    let Some(pid) = pid else { return Ok(SocketOwner::Unlisted) };
    let own = user::own()?;
    match user::of_process(pid) {
        Ok(owner) if owner == own => return Ok(SocketOwner::Trusted),
        Ok(_) => {}
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        // What `OpenProcess` says of a process that has ended.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            return Ok(SocketOwner::Unlisted);
        }
        Err(error) => return Err(error),
    }
    Ok(match session_of(pid)? {
        Some(SERVICES_SESSION) => SocketOwner::Trusted,
        Some(_) => SocketOwner::OtherUser,
        None => SocketOwner::Unlisted,
    })
}

fn connections(family: ADDRESS_FAMILY) -> io::Result<Vec<u32>> {
    let mut size: u32 = 16 << 10;
    for _ in 0..MAX_TRIES {
        size = size.saturating_mul(2);
        let mut table = vec![0_u32; (size as usize).div_ceil(size_of::<u32>())];
        let (into, class) = (table.as_mut_ptr().cast(), TCP_TABLE_OWNER_PID_CONNECTIONS);
        // SAFETY: the table has at least `size` bytes.
        match unsafe { GetExtendedTcpTable(into, &mut size, 0, family.into(), class, 0) } {
            NO_ERROR => return Ok(table),
            ERROR_NOT_SUPPORTED if family == AF_INET6 => return Ok(Vec::new()),
            ERROR_INSUFFICIENT_BUFFER => {}
            code => return Err(io::Error::from_raw_os_error(code.cast_signed())),
        }
    }
    Err(io::Error::other("the table of connections keeps growing"))
}

/// Unlike `WTSEnumerateProcesses` and `ProcessIdToSessionId`, this list needs no rights over the process.
fn session_of(pid: u32) -> io::Result<Option<u32>> {
    let list = processes()?;
    let mut rest = &list[..];
    while rest.len() >= size_of::<SYSTEM_PROCESS_INFORMATION>() {
        // SAFETY: that many bytes are there, and any bytes are a valid entry.
        let entry = unsafe { rest.as_ptr().cast::<SYSTEM_PROCESS_INFORMATION>().read_unaligned() };
        if entry.UniqueProcessId.addr() == pid as usize {
            return Ok(Some(entry.SessionId));
        }
        rest = match entry.NextEntryOffset as usize {
            0 => &[],
            next => rest.get(next..).unwrap_or_default(),
        };
    }
    Ok(None)
}

fn processes() -> io::Result<Vec<u8>> {
    let mut size: u32 = 256 << 10;
    for _ in 0..MAX_TRIES {
        size = size.saturating_mul(2);
        // Windows's heap aligns it to 16 bytes, which is more than the call needs.
        let mut list = vec![0_u8; size as usize];
        let into = list.as_mut_ptr().cast();
        // SAFETY: the list has `size` bytes.
        match unsafe { NtQuerySystemInformation(SystemProcessInformation, into, size, &mut size) } {
            0.. => return Ok(list),
            STATUS_INFO_LENGTH_MISMATCH => {}
            status => {
                // SAFETY: it takes any number.
                let code = unsafe { RtlNtStatusToDosError(status) };
                return Err(io::Error::from_raw_os_error(code.cast_signed()));
            }
        }
    }
    Err(io::Error::other("the list of processes keeps growing"))
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::System::RemoteDesktop::ProcessIdToSessionId;

    use super::*;

    #[test]
    fn the_list_has_this_processs_session() {
        let (pid, mut session) = (std::process::id(), u32::MAX);
        // SAFETY: it writes one number.
        user::check(unsafe { ProcessIdToSessionId(pid, &mut session) }).unwrap();
        assert_eq!(session_of(pid).unwrap(), Some(session));
        assert_eq!(session_of(u32::MAX).unwrap(), None);
    }
}
