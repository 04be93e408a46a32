//! Unix: sessions, process groups and signals.

use std::io;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

pub(super) const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// In a session of its own, an interactive shell cannot take over our terminal, nor can ssh prompt on it.
pub fn detach(command: &mut Command) {
    // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

pub(super) fn kill_group(leader: &mut Child) {
    if let Some(group) = pid_of(leader) {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
}

/// Sends SIGTERM.
pub fn terminate(child: &mut Child) -> io::Result<()> {
    pid_of(child).map_or(Ok(()), |pid| Ok(rustix::process::kill_process(pid, Signal::TERM)?))
}

/// Resolves on SIGTERM or SIGINT.
pub async fn shutdown_signal() {
    let received = |kind| async move {
        match signal(kind) {
            Ok(mut signals) => drop(signals.recv().await),
            Err(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        () = received(SignalKind::terminate()) => {}
        () = received(SignalKind::interrupt()) => {}
    }
}

/// Replaces this process with the program, and so returns only if it cannot be started.
pub fn exec(command: &mut std::process::Command) -> io::Error {
    command.exec()
}

/// There is an id only until the child is reaped, so it cannot be someone else's by now.
fn pid_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.cast_signed())
}
