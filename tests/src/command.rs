use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use crate::host::{Account, Host, ROOT};
use crate::namespaces::check;
use crate::{Output, eventually};

/// A shell command line that is about to run on a host.
#[must_use]
pub struct Cmd<'h> {
    host: &'h Host,
    line: String,
    account: &'static Account,
    variables: BTreeMap<String, String>,
    input: String,
}

/// A command that runs in the background. Dropping it kills it.
#[must_use]
pub struct Process {
    child: Child,
}

/// Quotes `word` so that a command line carries it unchanged.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl<'h> Cmd<'h> {
    pub(crate) fn new(host: &'h Host, account: &'static Account, line: &str) -> Self {
        Self { host, line: line.into(), account, variables: BTreeMap::new(), input: String::new() }
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.insert(name.into(), value.to_string());
        self
    }

    pub fn envs<K: AsRef<str>, V: ToString>(
        mut self,
        all: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        for (name, value) in all {
            self = self.env(name.as_ref(), value);
        }
        self
    }

    /// The command's standard input, for [`Self::run`].
    pub fn input(mut self, text: &str) -> Self {
        self.input = text.into();
        self
    }

    pub fn by_root(mut self) -> Self {
        self.account = &ROOT;
        self
    }

    /// Runs it to its end, and records it in the lab's transcript.
    #[track_caller]
    pub fn run(self) -> Output {
        // Files, since a pipe would stay open for as long as anything that the command left running.
        let (stdout, stderr) = (scratch_file(""), scratch_file(""));
        let mut command = self.detached(&self.line);
        command.stdin(scratch_file(&self.input)).stdout(share(&stdout)).stderr(share(&stderr));

        let prompt = format!("{}@{}$ {}", self.account.name, self.host.name(), self.line);
        let code = self.launch(command).wait(&prompt).code();
        let output = Output { command: prompt, code, stdout: text(stdout), stderr: text(stderr) };
        self.host.record(&output);
        output
    }

    /// Starts a single program in the background, with its output in the log called `name`.
    pub fn spawn(self, name: &str) -> Process {
        let log = self.host.open_log(name);
        let mut command = self.detached(&format!("exec {}", self.line));
        command.stdin(Stdio::null()).stdout(share(&log)).stderr(log);
        self.host.record(format!("{}@{}$ {} &\n", self.account.name, self.host.name(), self.line));
        self.launch(command)
    }

    /// Runs it on the developer's own terminal, for as long as it takes.
    pub fn attach(self) -> ExitStatus {
        self.launch(self.command(&self.line)).child.wait().expect("waiting for a child")
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", line]).current_dir(self.account.home);
        command.uid(self.account.id).gid(self.account.id);
        command.env_clear().envs(self.account.variables()).envs(&self.variables);
        command
    }

    /// In a session of its own, an interactive shell cannot take over the developer's terminal.
    fn detached(&self, line: &str) -> Command {
        let mut command = self.command(line);
        // SAFETY: setsid is async-signal-safe, and so is reading errno.
        unsafe { command.pre_exec(|| check(libc::setsid())) };
        command
    }

    fn launch(&self, mut command: Command) -> Process {
        Process { child: self.host.enter(move || command.spawn()).expect("starting /bin/sh") }
    }
}

impl Process {
    /// Its folder under this machine's /proc, for counting memory and descriptors.
    pub fn proc_folder(&self) -> PathBuf {
        format!("/proc/{}", self.child.id()).into()
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Asks it to end, as a service manager would, and waits until it has.
    #[track_caller]
    pub fn terminate(mut self) -> ExitStatus {
        self.signal(libc::SIGTERM, false);
        self.wait("a process that was asked to stop")
    }

    /// Waits until it ends by itself.
    #[track_caller]
    pub fn wait(&mut self, what: &str) -> ExitStatus {
        eventually(what, || self.child.try_wait().ok().flatten().ok_or("it is still running"))
    }

    fn signal(&mut self, signal: libc::c_int, whole_group: bool) {
        // Until we reap the child, its id cannot pass to another process.
        if self.is_running()
            && let Ok(pid) = libc::pid_t::try_from(self.child.id())
        {
            // SAFETY: takes no pointer.
            unsafe { libc::kill(if whole_group { -pid } else { pid }, signal) };
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL, true);
        // An attached command has no group of its own.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn scratch_file(content: &str) -> File {
    let mut file = tempfile::tempfile().expect("making a temporary file");
    file.write_all(content.as_bytes()).and_then(|()| file.rewind()).expect("filling it");
    file
}

fn share(file: &File) -> File {
    file.try_clone().expect("duplicating a descriptor")
}

fn text(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("reading a command's output");
    String::from_utf8_lossy(&bytes).into_owned()
}
