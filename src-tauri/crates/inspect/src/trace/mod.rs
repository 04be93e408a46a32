//! Which of a program's connections went around the proxy.
//!
//! An observer for each OS reports [`Event`]s, and `classify` makes the list from them.

mod classify;
#[cfg(target_os = "linux")]
mod linux;
mod sample;
mod wire;

use std::ffi::OsString;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::process::{Command, Stdio};
use std::time::Duration;

use clearway_core::proxy::vars::Vars;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use ts_rs::TS;

/// The proxy's name was most likely just looked up by the program, and is in a cache.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
/// After Ctrl-C, which the program has had too, how long it gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TraceReport {
    /// In order of first use. A look-up is listed if no connection followed from it.
    pub connections: Vec<TracedCall>,
    pub lookups: Vec<TracedLookup>,
    /// Null if a signal ended the program, or it had not ended.
    pub exit: Option<i32>,
    /// How the program was watched, and what that cannot see.
    pub coverage: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TracedCall {
    /// `host:port`, by name where that is known; for a look-up, the name.
    pub target: String,
    pub route: TracedRoute,
    /// Whether it went direct although the variables say to use the proxy for it.
    pub around: bool,
    pub kind: TracedKind,
    /// What was dialled, which for a proxied call is the proxy.
    pub address: Option<String>,
    pub program: String,
    /// Why it has this route, in a few words.
    pub reason: String,
    pub count: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum TracedRoute {
    Direct,
    Proxy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum TracedKind {
    Tcp,
    Udp,
    Lookup,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TracedLookup {
    pub name: String,
    /// Empty if the name was not found, or the answer was not seen.
    pub addresses: Vec<IpAddr>,
}

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("name a command to trace")]
    NoCommand,
    #[error("a quote in the command is not closed")]
    OpenQuote,
    #[error("cannot run `{program}`: {source}")]
    Start { program: String, source: io::Error },
    #[error("this system lets Clearway neither trace a program nor list its connections: {0}")]
    Blind(String),
}

/// What the program gets to read and write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Inherited,
    /// Its output goes to standard error, so that standard output holds only the report.
    OutputAsErrors,
    /// None. It also starts with exactly the given variables, and its children are stopped with it.
    Detached,
}

#[derive(Clone)]
struct Launch {
    argv: Vec<OsString>,
    vars: Vars,
    streams: Streams,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "sampling sees only connections"))]
enum Event {
    Dialled {
        socket: u64,
        program: String,
        to: SocketAddr,
        kind: TracedKind,
    },
    /// What the first bytes on a connection ask for.
    Opened {
        socket: u64,
        opening: wire::Opening,
    },
    Asked {
        program: String,
        name: String,
    },
    Answered {
        name: String,
        addresses: Vec<IpAddr>,
    },
}

struct Watched {
    events: Vec<Event>,
    exit: Option<i32>,
    coverage: String,
}

/// Runs `argv` to its end, or until `stop`. `vars` are the variables that it has.
pub async fn run(
    argv: &[OsString],
    vars: &Vars,
    streams: Streams,
    stop: impl Future<Output = ()>,
) -> Result<TraceReport, TraceError> {
    if argv.is_empty() {
        return Err(TraceError::NoCommand);
    }
    let launch = Launch { argv: argv.to_vec(), vars: vars.clone(), streams };
    #[cfg(target_os = "linux")]
    let watched = linux::watch(launch, stop).await?;
    #[cfg(not(target_os = "linux"))]
    let watched = sample::watch(launch, stop).await?;

    let mut setting = classify::Setting::of(vars);
    for proxy in &setting.proxies {
        let lookup = tokio::net::lookup_host((proxy.host.as_str(), proxy.port));
        let found = timeout(LOOKUP_TIMEOUT, lookup).await;
        setting.proxy_addresses.extend(found.into_iter().flatten().flatten());
    }
    let (connections, lookups) = classify::classify(&watched.events, &setting);
    Ok(TraceReport { connections, lookups, exit: watched.exit, coverage: watched.coverage })
}

/// Splits a command line as a shell would, without running one.
pub fn split_command(line: &str) -> Option<Vec<OsString>> {
    let line = if cfg!(windows) { line.replace('\\', "\\\\") } else { line.to_owned() };
    Some(shlex::split(&line)?.into_iter().map(OsString::from).collect())
}

impl Launch {
    fn command(&self) -> Command {
        let mut command = Command::new(self.argv.first().cloned().unwrap_or_default());
        command.args(self.argv.iter().skip(1));
        match self.streams {
            Streams::Inherited => {}
            Streams::OutputAsErrors => {
                command.stdout(io::stderr());
            }
            Streams::Detached => {
                command.env_clear().envs(self.vars.iter());
                command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
                #[cfg(unix)]
                std::os::unix::process::CommandExt::process_group(&mut command, 0);
            }
        }
        command
    }

    fn failed(&self, source: io::Error) -> TraceError {
        let program = self.argv.first().map(|name| name.display().to_string()).unwrap_or_default();
        TraceError::Start { program, source }
    }
}
