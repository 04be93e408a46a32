//! Windows: the table of connections has each one's process.

use std::net::SocketAddr;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::ERROR_INSUFFICIENT_BUFFER;
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::AF_INET;
use windows_sys::Win32::System::RemoteDesktop::{
    WTS_CURRENT_SERVER_HANDLE, WTSEnumerateProcessesW, WTSFreeMemory,
};

use crate::windows::user;

/// Whether the socket at `peer` that is connected to `local` is this user's or a service's. A mirrored
/// WSL's sockets are in no table here, so one that cannot be found counts as the system's.
pub fn is_trusted(peer: SocketAddr, local: SocketAddr) -> bool {
    let Some(process) = owner(peer, local) else { return true };
    user::of_process(process).is_ok_and(|owner| user::own().is_ok_and(|own| own == owner))
        || is_a_service(process)
}

/// Windows has no such limit.
pub fn allow_many_connections() {}

fn owner(source: SocketAddr, destination: SocketAddr) -> Option<u32> {
    let (mut size, mut table) = (16 << 10, Vec::<u32>::new());
    let mut outcome = ERROR_INSUFFICIENT_BUFFER;
    while outcome == ERROR_INSUFFICIENT_BUFFER {
        table.resize(size as usize / size_of::<u32>() + 1, 0);
        // SAFETY: the table has at least `size` bytes.
        outcome = unsafe {
            GetExtendedTcpTable(
                table.as_mut_ptr().cast(),
                &mut size,
                0,
                AF_INET.into(),
                TCP_TABLE_OWNER_PID_CONNECTIONS,
                0,
            )
        };
    }
    let (count, rows) = table.split_first().filter(|_| outcome == 0)?;
    let end = |address: u32, port: u32| {
        SocketAddr::from((address.to_ne_bytes(), u16::from_be(port as u16)))
    };
    // An earlier connection between the same ports may linger, with no process.
    let mut rows = rows.as_chunks().0.iter().take(*count as usize);
    rows.find_map(|&[_state, from, from_port, to, to_port, process]| {
        ((end(from, from_port), end(to, to_port)) == (source, destination) && process != 0)
            .then_some(process)
    })
}

/// Services run in session 0, and may not be opened to ask.
fn is_a_service(process: u32) -> bool {
    let (mut list, mut count) = (null_mut(), 0);
    // SAFETY: on success the list has that many entries, which are read before it is freed.
    unsafe {
        if WTSEnumerateProcessesW(WTS_CURRENT_SERVER_HANDLE, 0, 1, &mut list, &mut count) == 0 {
            return false;
        }
        let found = std::slice::from_raw_parts(list, count as usize)
            .iter()
            .any(|one| one.ProcessId == process && one.SessionId == 0);
        WTSFreeMemory(list.cast());
        found
    }
}
