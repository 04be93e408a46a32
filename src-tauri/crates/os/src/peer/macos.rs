//! macOS: libproc shows the sockets of this user's processes, and `nettop` everyone's.
//!
//! The `net.inet.tcp.pcblist_n` sysctl is no use: from macOS 27 it lists only the calling process's sockets.

use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::ptr::null_mut;
use std::time::Duration;

use clearway_core::proxy::Vars;
use libc::{c_int, c_void, pid_t};
use rustix::process::geteuid;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::SocketOwner;
use super::macos_sockets::{NETTOP, SOCKET_INFO_SIZE, pid_in_nettop, tcp_ends};
use crate::process;

const NETTOP_TIMEOUT: Duration = Duration::from_secs(5);
/// From `sys/proc_info.h`; the libc crate lacks them.
const PROC_UID_ONLY: u32 = 4;
const PROC_PIDFDSOCKETINFO: c_int = 3;

pub async fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<SocketOwner> {
    if tokio::task::spawn_blocking(move || is_own(source, destination)).await?? {
        return Ok(SocketOwner::Trusted);
    }
    let uid = pid_by_nettop(source, destination).await?.and_then(uid_of);
    Ok(uid.map_or(SocketOwner::Unlisted, SocketOwner::of_uid))
}

fn is_own(source: SocketAddr, destination: SocketAddr) -> io::Result<bool> {
    let uid = geteuid().as_raw();
    // SAFETY: `list` passes a buffer with its size.
    let pids =
        list(0, |into, size| unsafe { libc::proc_listpids(PROC_UID_ONLY, uid, into, size) })?;
    // The newest process comes first, and is the likeliest to be connecting.
    Ok(pids.into_iter().any(|pid| sockets_of(pid).any(|ends| ends == (source, destination))))
}

/// A process that has just ended has none.
fn sockets_of(pid: pid_t) -> impl Iterator<Item = (SocketAddr, SocketAddr)> {
    let empty = libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 };
    // SAFETY: `list` passes a buffer with its size.
    let files = list(empty, |into, size| unsafe {
        libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, into, size)
    });
    let is_socket = |file: &libc::proc_fdinfo| file.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32;
    files.into_iter().flatten().filter(is_socket).filter_map(move |file| {
        let mut info = [0_u8; SOCKET_INFO_SIZE];
        let (into, size) = (info.as_mut_ptr().cast(), SOCKET_INFO_SIZE as c_int);
        // SAFETY: the buffer has that size.
        let filled =
            unsafe { libc::proc_pidfdinfo(pid, file.proc_fd, PROC_PIDFDSOCKETINFO, into, size) };
        tcp_ends(info.get(..usize::try_from(filled).ok()?)?)
    })
}

/// Without a buffer, libproc's calls give the size that is needed, with room for newcomers.
fn list<T: Copy>(empty: T, call: impl Fn(*mut c_void, c_int) -> c_int) -> io::Result<Vec<T>> {
    let count = |bytes: c_int| match usize::try_from(bytes) {
        Ok(bytes @ 1..) => Ok(bytes / size_of::<T>()),
        _ => Err(io::Error::last_os_error()),
    };
    let mut items = vec![empty; count(call(null_mut(), 0))?];
    let filled = call(items.as_mut_ptr().cast(), size_of_val(&items[..]) as c_int);
    items.truncate(count(filled)?);
    Ok(items)
}

/// A run takes about 0.1 s, so all who were waiting when it began share it.
async fn pid_by_nettop(source: SocketAddr, destination: SocketAddr) -> io::Result<Option<pid_t>> {
    static LAST_RUN: Mutex<Option<(Instant, String)>> = Mutex::const_new(None);
    let asked = Instant::now();
    let deadline = asked + NETTOP_TIMEOUT;
    let mut last = timeout_at(deadline, LAST_RUN.lock()).await?;
    if last.as_ref().is_none_or(|(began, _)| *began <= asked) {
        let began = Instant::now();
        let output = process::run(&NETTOP, &Vars::default(), b"", deadline).await;
        let printed = output.map_err(io::Error::other)?.into_stdout();
        *last = Some((began, printed.map_err(|why| io::Error::other(format!("nettop: {why}")))?));
    }
    Ok(last.as_ref().and_then(|(_, printed)| pid_in_nettop(printed, source, destination)))
}

/// Any user may ask this of any process. `None` if it has ended.
fn uid_of(pid: pid_t) -> Option<u32> {
    let mut info = MaybeUninit::<libc::proc_bsdshortinfo>::uninit();
    let (into, size) = (info.as_mut_ptr().cast(), size_of_val(&info) as c_int);
    // SAFETY: the buffer has that size, and is read only if all of it was filled.
    unsafe {
        let filled = libc::proc_pidinfo(pid, libc::PROC_PIDT_SHORTBSDINFO, 0, into, size);
        (filled == size).then(|| info.assume_init().pbsi_uid)
    }
}
