//! Other programs: finding those that run, and running one to a deadline.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
mod platform;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use clearway_core::secret::Secret;
use clearway_core::vars::Vars;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout_at};

pub use self::platform::find;

/// A program that prints without end must not fill the memory.
const MOST_OUTPUT: u64 = 8 << 20;
/// How long to go on reading after the exit. A background child may hold the pipes open for ever.
const LINGER: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// Which of the names asked for it has.
    pub name: String,
    /// The variables that it was started with.
    pub vars: Vars,
}

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot find `{0}`; install it, or add its folder to PATH")]
    NotFound(String),
    #[error("cannot run `{program}`: {source}")]
    Io { program: String, source: io::Error },
    /// `stdout` is what it had printed by then.
    #[error("`{program}` did not finish in time")]
    TimedOut { program: String, stdout: Secret },
}

/// Where a program is, by the PATH in `vars`.
pub fn which(name: &str, vars: &Vars) -> Option<PathBuf> {
    if name.contains(std::path::is_separator) {
        return Some(PathBuf::from(name)).filter(|path| platform::is_program(path));
    }
    let folders = std::env::split_paths(vars.get("PATH").unwrap_or(platform::DEFAULT_PATH));
    folders
        .map(|folder| folder.join(name))
        .find(|path| path.is_absolute() && platform::is_program(path))
}

/// Runs a program with exactly `vars` and no terminal. At the deadline, or if the future is dropped, the
/// program and its children are killed.
pub async fn run(
    argv: &[impl AsRef<OsStr>],
    vars: &Vars,
    stdin: &[u8],
    deadline: Instant,
) -> Result<Output, RunError> {
    run_in(None, argv, vars, stdin, deadline).await
}

pub(crate) async fn run_in(
    folder: Option<&Path>,
    argv: &[impl AsRef<OsStr>],
    vars: &Vars,
    input: &[u8],
    deadline: Instant,
) -> Result<Output, RunError> {
    let program = argv.first().map(|name| name.as_ref().display().to_string()).unwrap_or_default();
    let path = which(&program, vars).ok_or_else(|| RunError::NotFound(program.clone()))?;
    let failed = |source| RunError::Io { program: program.clone(), source };
    let mut command = Command::new(path);
    command.args(argv.iter().skip(1)).env_clear().envs(vars.iter());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(folder) = folder {
        command.current_dir(folder);
    }
    platform::detach(&mut command);
    let mut family = Family(command.spawn().map_err(failed)?);

    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = timeout_at(deadline, family.converse(input, &mut stdout, &mut stderr)).await;
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match status {
        Ok(status) => Ok(Output { status: status.map_err(failed)?, stdout, stderr }),
        Err(_) => Err(RunError::TimedOut { program, stdout: Secret::new(stdout) }),
    }
}

/// A child that leads its own process group.
struct Family(Child);

impl Family {
    async fn converse(
        &mut self,
        input: &[u8],
        stdout: &mut Vec<u8>,
        stderr: &mut Vec<u8>,
    ) -> io::Result<ExitStatus> {
        let (to, out, err) = (self.0.stdin.take(), self.0.stdout.take(), self.0.stderr.take());
        let feed = async {
            if let Some(mut to) = to {
                // A program is free not to read its input.
                let _ = to.write_all(input).await;
            }
        };
        let mut talk = std::pin::pin!(async {
            tokio::join!(feed, collect(out, stdout), collect(err, stderr))
        });
        tokio::select! {
            _ = &mut talk => self.0.wait().await,
            status = self.0.wait() => {
                let _ = tokio::time::timeout(LINGER, talk).await;
                status
            }
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        // There is an id only until the child is reaped, so it cannot be someone else's by now.
        if let Some(leader) = self.0.id() {
            platform::kill_family(leader);
        }
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) {
    if let Some(pipe) = pipe {
        let mut pipe = pipe.take(MOST_OUTPUT);
        while pipe.read_buf(into).await.is_ok_and(|read| read > 0) {}
    }
}
