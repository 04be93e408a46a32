use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::namespaces::Namespaces;
use crate::paths::{LOGS, PKI, SEARCH_PATH};
use crate::{Cmd, Output, Process, eventually, quote};

/// One computer of the lab, with its own network, processes, /etc and home folders.
///
/// Paths are the host's own; a relative one starts at its user's home.
pub struct Host {
    name: &'static str,
    account: &'static Account,
    /// What the user's open terminal has exported.
    terminal: Mutex<BTreeMap<String, String>>,
    services: Mutex<BTreeMap<String, Process>>,
    transcript: File,
    namespaces: Namespaces,
}

/// A user account on a host.
pub(crate) struct Account {
    pub(crate) name: &'static str,
    pub(crate) id: u32,
    pub(crate) home: &'static str,
    /// Environment variables for its commands, besides the usual ones.
    pub(crate) extras: &'static [(&'static str, &'static str)],
}

pub(crate) const ROOT: Account = Account { name: "root", id: 0, home: "/run/root", extras: &[] };

impl Account {
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let usual = [
            ("HOME", self.home),
            ("LANG", "C.UTF-8"),
            ("LOGNAME", self.name),
            ("PATH", SEARCH_PATH),
            ("SHELL", "/bin/bash"),
            ("USER", self.name),
        ];
        usual.into_iter().chain(self.extras.iter().copied())
    }
}

impl Host {
    pub(crate) fn boot(site: &Namespaces, name: &'static str, account: &'static Account) -> Self {
        let namespaces = site.nested(name, &["/run/lab/host.sh".into(), name.into()]);
        let transcript = append_to(&namespaces, "transcript");
        let (terminal, services) = Default::default();
        Self { name, account, terminal, services, transcript, namespaces }
    }

    pub fn name(&self) -> &str {
        self.name
    }

    /// Runs a command line in the user's open terminal.
    #[track_caller]
    pub fn run(&self, line: &str) -> Output {
        self.command(line).run()
    }

    /// Prepares a command line for the user's open terminal.
    pub fn command(&self, line: &str) -> Cmd<'_> {
        self.fresh_command(line).envs(lock(&self.terminal).iter())
    }

    /// Sets a variable in the user's open terminal, and nowhere else.
    pub fn set_variable(&self, name: &str, value: impl ToString) {
        lock(&self.terminal).insert(name.into(), value.to_string());
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        let path = self.absolute(path);
        match self.enter(|| fs::read_to_string(&path)) {
            Ok(text) => text,
            Err(error) => panic!("reading {} on {}: {error}", path.display(), self.name),
        }
    }

    /// Writes a file as the user, making its folder if need be.
    #[track_caller]
    pub fn write(&self, path: &str, text: &str) {
        let line = format!(r#"mkdir -p "$(dirname {0})" && cat >{0}"#, quote(path));
        self.fresh_command(&line).input(text).run().succeeds();
    }

    /// Adds to the end of a file as the user.
    #[track_caller]
    pub fn append(&self, path: &str, text: &str) {
        self.fresh_command(&format!("cat >>{}", quote(path))).input(text).run().succeeds();
    }

    pub fn exists(&self, path: &str) -> bool {
        self.enter(|| self.absolute(path).exists())
    }

    /// Adds the company's CA to the system's trust store, as its IT department would.
    pub fn trust_company_ca(&self) {
        self.administer(&format!("cat {PKI}/corp-ca.crt >>/etc/ssl/certs/ca-certificates.crt"));
    }

    /// What the background command called `name` has printed so far.
    #[track_caller]
    pub fn log(&self, name: &str) -> String {
        self.read(&format!("{LOGS}/{}-{name}.log", self.name))
    }

    /// Runs `work` with this host's files and network. A socket opened there stays on the host
    /// when it is handed back, but `work` cannot start threads.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.namespaces.enter(work)
    }

    /// Runs a step of the lab's own set-up, which has to succeed.
    #[track_caller]
    pub fn administer(&self, line: &str) -> Output {
        self.root_command(line).run().succeeds()
    }

    /// Starts a service as root, in place of any that has the same name.
    pub fn start(&self, name: &str, line: &str) {
        self.start_command(name, self.root_command(line));
    }

    pub fn start_command(&self, name: &str, command: Cmd) {
        self.stop(name);
        lock(&self.services).insert(name.into(), command.spawn(name));
    }

    /// Kills a service, if it runs.
    pub fn stop(&self, name: &str) {
        drop(self.take_service(name));
    }

    /// Waits until a service accepts connections at `address`: IP and port, or a socket's path.
    #[track_caller]
    pub fn await_listener(&self, service: &str, address: &str) {
        self.await_service(service, || {
            self.enter(|| {
                if address.starts_with('/') {
                    UnixStream::connect(address).map(drop)
                } else {
                    TcpStream::connect(address).map(drop)
                }
            })
        });
    }

    /// Waits until `ready` succeeds, but gives up at once if the service has died.
    #[track_caller]
    pub(crate) fn await_service<T, E: Display>(
        &self,
        name: &str,
        ready: impl Fn() -> Result<T, E>,
    ) {
        eventually(&format!("{name} on {}", self.name), || {
            assert!(self.runs(name), "{name} on {} has ended:\n{}", self.name, self.log(name));
            ready()
        });
    }

    pub(crate) fn runs(&self, service: &str) -> bool {
        lock(&self.services).get_mut(service).is_some_and(Process::is_running)
    }

    pub(crate) fn take_service(&self, name: &str) -> Option<Process> {
        lock(&self.services).remove(name)
    }

    /// A command of the user's that inherits nothing from the open terminal.
    pub fn fresh_command(&self, line: &str) -> Cmd<'_> {
        Cmd::new(self, self.account, line)
    }

    pub(crate) fn root_command(&self, line: &str) -> Cmd<'_> {
        Cmd::new(self, &ROOT, line)
    }

    /// The path by which this process reaches a file of the host. It must not cross a symlink.
    pub(crate) fn outside_path(&self, path: &str) -> PathBuf {
        self.namespaces.root().join(path.trim_start_matches('/'))
    }

    pub(crate) fn open_log(&self, name: &str) -> File {
        append_to(&self.namespaces, &format!("{}-{name}", self.name))
    }

    pub(crate) fn record(&self, entry: impl Display) {
        let entry = format!("{entry}\n");
        (&self.transcript).write_all(entry.as_bytes()).expect("writing the transcript");
    }

    fn absolute(&self, path: &str) -> PathBuf {
        Path::new(self.account.home).join(path)
    }
}

/// A failed check may poison a lock, and the lab still has to save its logs.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn append_to(namespaces: &Namespaces, log: &str) -> File {
    let open = || File::options().create(true).append(true).open(format!("{LOGS}/{log}.log"));
    namespaces.enter(open).expect("opening a log")
}
