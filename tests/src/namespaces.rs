//! The only part of the lab that makes namespace system calls.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{panic, thread};

use crate::paths::SEARCH_PATH;

const READY: &str = "ready";

/// A set of namespaces, which ends when this is dropped or the process dies.
///
/// Their first process reads from a pipe that only we hold. When the pipe closes it exits, and
/// the kernel ends everything else in its pid namespace, whatever killed us.
pub(crate) struct Namespaces {
    init: Option<Child>,
    pid: u32,
    handles: Vec<File>,
}

impl Namespaces {
    /// Makes namespaces that have no network link, and sets them up with `script`.
    pub(crate) fn isolated(script: &[PathBuf]) -> Self {
        let mut unshare = Command::new("unshare");
        unshare.arg("--net");
        Self::adopt(spawn_init(unshare, script))
    }

    /// Makes namespaces inside these, on one of the networks that these have named.
    pub(crate) fn nested(&self, network: &str, script: &[PathBuf]) -> Self {
        let mut unshare = Command::new("nsenter");
        unshare.args([&format!("--net=/run/netns/{network}"), "unshare"]);
        let init = self.enter(|| spawn_init(unshare, script));
        Self::adopt(init)
    }

    /// Runs `work` on a thread that sees these files and this network, and whose children start in
    /// these namespaces. That thread cannot start further threads.
    pub(crate) fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let inside = || {
            self.move_this_thread().expect("entering the lab's namespaces");
            work()
        };
        thread::scope(|scope| scope.spawn(inside).join())
            .unwrap_or_else(|p| panic::resume_unwind(p))
    }

    /// The root of the namespaces' file system, as this process can reach it.
    pub(crate) fn root(&self) -> PathBuf {
        format!("/proc/{}/root", self.pid).into()
    }

    fn adopt(mut init: Child) -> Self {
        let output =
            BufReader::new(init.stdout.take().expect("the init process's output is piped"));
        let mut lines = Vec::new();
        let ready = output.lines().map_while(Result::ok).any(|line| {
            lines.push(line.clone());
            line == READY
        });
        assert!(ready, "setting up the lab failed:\n{}", lines.join("\n"));

        let pid = init.id();
        let handles = ["net", "uts", "ipc", "pid_for_children", "mnt"]
            .map(|kind| File::open(format!("/proc/{pid}/ns/{kind}")).expect("opening a namespace"));
        Self { init: Some(init), pid, handles: handles.into() }
    }

    fn move_this_thread(&self) -> io::Result<()> {
        // SAFETY: takes no pointer. It gives this thread a root and working folder of its own,
        // which joining a mount namespace requires.
        check(unsafe { libc::unshare(libc::CLONE_FS) })?;
        // SAFETY: cannot fail, and since the line above it concerns this thread alone.
        unsafe { libc::umask(0o022) };
        for handle in &self.handles {
            // SAFETY: takes no pointer, and `handle` stays open during the call.
            check(unsafe { libc::setns(handle.as_raw_fd(), 0) })?;
        }
        Ok(())
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        // Waiting closes the pipe. It returns only once every child that we started inside has been
        // reaped, and a scenario may still hold one, so it cannot be done on this thread.
        if let Some(mut init) = self.init.take() {
            thread::spawn(move || init.wait());
        }
    }
}

fn spawn_init(mut unshare: Command, script: &[PathBuf]) -> Child {
    let keep = format!(r#"sh "$@" 2>&1 </dev/null && echo {READY} && exec cat"#);
    unshare
        .args(["--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"])
        .args(["tini", "--", "sh", "-c", &keep, "init"])
        .args(script)
        .env_clear()
        .env("PATH", SEARCH_PATH)
        // Ctrl-C in a lab shell is meant for the command, not for the hosts.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("starting unshare, from util-linux")
}

pub(crate) fn check(result: libc::c_int) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
