//! The few requests of ptrace that are needed, with all the `unsafe` that they take.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{c_int, pid_t};

const GET_SYSCALL_INFO: c_int = 0x420e;
const AT_ENTRY: u8 = 1;
const AT_EXIT: u8 = 2;
/// Set in the architecture of a 64-bit call.
const WIDE: u32 = 0x8000_0000;
const OPTIONS: c_int = libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC;

/// A thread under trace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Task(pub(super) pid_t);

#[derive(Clone, Copy)]
pub(super) struct Syscall {
    pub(super) number: i64,
    pub(super) arguments: [u64; 6],
}

pub(super) enum Stage {
    Entry(Syscall),
    /// With the call's result.
    Exit(i64),
    Other,
}

/// The kernel's `ptrace_syscall_info`, which not every C library declares.
#[repr(C)]
#[derive(Default)]
struct SyscallInfo {
    stage: u8,
    architecture: u32,
    pointers: [u64; 2],
    number_or_result: i64,
    arguments: [u64; 6],
}

/// Has the program stop before its first instruction. Spawning fails with EPERM where ptrace is refused.
pub(super) fn stop_at_start(command: &mut Command) {
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Task(0).request(libc::PTRACE_TRACEME as c_int, 0, 0)) };
}

/// The next change of a child or tracee of this thread, or of `only`.
pub(super) fn wait(only: Option<Task>) -> io::Result<(Task, c_int)> {
    let (who, stops) = only.map_or((-1, 0), |task| (task.0, libc::WUNTRACED));
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        let id =
            unsafe { libc::waitpid(who, &mut status, libc::__WALL | libc::__WNOTHREAD | stops) };
        match io::Error::last_os_error() {
            _ if id > 0 => return Ok((Task(id), status)),
            error if error.kind() == io::ErrorKind::Interrupted => {}
            error => return Err(error),
        }
    }
}

impl Task {
    pub(super) fn detach_stopped(self) -> io::Result<()> {
        self.request(libc::PTRACE_DETACH as c_int, 0, libc::SIGSTOP as usize)
    }

    pub(super) fn seize(self) -> io::Result<()> {
        self.request(libc::PTRACE_SEIZE as c_int, 0, OPTIONS as usize)
    }

    /// Lets it run to its next system call, with `signal` unless that is 0.
    pub(super) fn resume(self, signal: c_int) -> io::Result<()> {
        self.request(libc::PTRACE_SYSCALL as c_int, 0, signal as usize)
    }

    /// Leaves it stopped, as Ctrl-Z meant it to be.
    pub(super) fn stay_stopped(self) -> io::Result<()> {
        self.request(libc::PTRACE_LISTEN as c_int, 0, 0)
    }

    /// Fails with EIO before Linux 5.3.
    pub(super) fn stage(self) -> io::Result<Stage> {
        let mut info = SyscallInfo::default();
        // SAFETY: the kernel writes at most the given size, and any bytes are valid in these fields.
        checked(unsafe {
            libc::ptrace(GET_SYSCALL_INFO as _, self.0, size_of::<SyscallInfo>(), &raw mut info)
        })?;
        let is_native = (info.architecture & WIDE != 0) == cfg!(target_pointer_width = "64");
        Ok(match info.stage {
            AT_ENTRY if is_native => {
                Stage::Entry(Syscall { number: info.number_or_result, arguments: info.arguments })
            }
            AT_EXIT => Stage::Exit(info.number_or_result),
            _ => Stage::Other,
        })
    }

    /// As much of its memory at `address` as can be read, up to `length` bytes.
    pub(super) fn read(self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0_u8; length];
        let here = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let there = libc::iovec { iov_base: address as usize as *mut _, iov_len: length };
        // SAFETY: `here` is `bytes`, and `there` is only an address in another process.
        let read = unsafe { libc::process_vm_readv(self.0, &here, 1, &there, 1, 0) };
        bytes.truncate(usize::try_from(read).unwrap_or(0));
        bytes
    }

    fn request(self, request: c_int, address: usize, data: usize) -> io::Result<()> {
        // SAFETY: none of the requests made through here takes a pointer.
        checked(unsafe { libc::ptrace(request as _, self.0, address, data) })
    }
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
