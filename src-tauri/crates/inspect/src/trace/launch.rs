//! The program to run, and what the observers report about it.

use std::ffi::OsString;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::process::{Command, Stdio};
use std::time::Duration;

use clearway_core::proxy::Vars;

use super::{TraceError, TracedKind, wire};

/// After Ctrl-C, which the program has had too, how long it gets to end by itself.
pub(super) const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Where the program's standard streams go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Inherited,
    /// Its output goes to standard error, so that standard output holds only the report.
    OutputAsErrors,
    /// None. It also starts with exactly the given variables, and its children are stopped with it.
    Detached,
}

#[derive(Clone)]
pub(super) struct Launch {
    pub(super) argv: Vec<OsString>,
    pub(super) vars: Vars,
    pub(super) streams: Streams,
}

impl Launch {
    pub(super) fn command(&self) -> Command {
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

    pub(super) fn failed(&self, source: io::Error) -> TraceError {
        let program = self.argv.first().map(|name| name.display().to_string()).unwrap_or_default();
        TraceError::Start { program, source }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "sampling sees only connections"))]
pub(super) enum TraceEvent {
    Dialed {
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
    Queried {
        program: String,
        name: String,
    },
    Resolved {
        name: String,
        addresses: Vec<IpAddr>,
    },
}

pub(super) struct Recording {
    pub(super) events: Vec<TraceEvent>,
    pub(super) exit: Option<i32>,
    pub(super) coverage: String,
}
