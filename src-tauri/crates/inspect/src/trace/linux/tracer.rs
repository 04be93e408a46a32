//! The thread that starts the program, and steps it and its children from one system call to the next.

use std::collections::HashMap;
use std::io;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tokio::sync::mpsc::UnboundedSender;

use super::calls::Sockets;
use super::ptrace::{self, Stage, Task};
use crate::trace::TraceEvent;

const SYSCALL_STOP: i32 = libc::SIGTRAP | 0x80;

/// A message from the tracing thread.
pub(super) enum TracerMessage {
    Started(Pid),
    NotStarted(io::Error),
    /// This system does not allow ptrace.
    Refused(io::Error),
    Event(TraceEvent),
    Ended(Option<i32>),
}

pub(super) fn run(mut command: Command, channel: &UnboundedSender<TracerMessage>) {
    ptrace::stop_at_start(&mut command);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let is_refusal = matches!(error.raw_os_error(), Some(libc::EPERM | libc::ENOSYS));
            let message =
                if is_refusal { TracerMessage::Refused } else { TracerMessage::NotStarted };
            let _ = channel.send(message(error));
            return;
        }
    };
    let pid = Pid::from_child(&child);
    let root = Task(pid.as_raw_nonzero().get());
    match attach(root, pid) {
        Ok(()) => {
            let _ = channel.send(TracerMessage::Started(pid));
            follow(root, channel);
        }
        // It has not run one instruction yet, so it can be started anew.
        Err(error) => {
            let _ = child.kill().and_then(|()| child.wait());
            let _ = channel.send(TracerMessage::Refused(error));
        }
    }
}

/// Attaches anew by SEIZE, under which job control works and children start without a stray SIGSTOP.
fn attach(root: Task, pid: Pid) -> io::Result<()> {
    ptrace::wait(Some(root))?;
    root.stage()?;
    root.detach_stopped()?;
    ptrace::wait(Some(root))?;
    root.seize()?;
    Ok(kill_process(pid, Signal::CONT)?)
}

/// Ends when no tracee is left, or nobody listens any more.
fn follow(root: Task, channel: &UnboundedSender<TracerMessage>) {
    let (mut sockets, mut in_call) = (Sockets::default(), HashMap::new());
    while let Ok((task, status)) = ptrace::wait(None) {
        if !libc::WIFSTOPPED(status) {
            in_call.remove(&task);
            if task == root {
                let exit = libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status));
                let _ = channel.send(TracerMessage::Ended(exit));
            }
            continue;
        }
        let (signal, event) = (libc::WSTOPSIG(status), status >> 16);
        let seen = match (signal == SYSCALL_STOP).then(|| task.stage()) {
            Some(Ok(Stage::Entry(call))) => {
                in_call.insert(task, call);
                sockets.entering(task, call)
            }
            Some(Ok(Stage::Exit(result))) if let Some(call) = in_call.remove(&task) => {
                Vec::from_iter(sockets.leaving(task, call, result))
            }
            _ => Vec::new(),
        };
        // It may have been killed meanwhile, which the next wait tells.
        let _ = match event {
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => task.stay_stopped(),
            0 if signal != SYSCALL_STOP => task.resume(signal),
            _ => task.resume(0),
        };
        seen.into_iter().for_each(|event| drop(channel.send(TracerMessage::Event(event))));
        if channel.is_closed() {
            return;
        }
    }
}
