//! `clearway`: Clearway's API from a terminal.

mod arguments;
mod cluster_arguments;
mod commands;
mod consent;
mod outcome;
mod show;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clearway_service::Error;
use tokio::runtime::Builder;

use crate::arguments::Arguments;
use crate::outcome::Outcome;

/// More threads would only cost the background service memory.
const MAX_THREADS: usize = 4;
/// A DNS lookup that hangs must not delay the exit. An interrupted write is rolled back at the next start.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(100);

fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).unwrap_or_else(|error| {
        show::error(error);
        Outcome::Error
    });
    ExitCode::from(outcome as u8)
}

fn run(arguments: Arguments) -> anyhow::Result<Outcome> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let mut outcome = runtime.block_on(commands::run(arguments));
    // Nothing has been written yet, but the plan names a port that turned out to be taken.
    if let Some(Error::RelayMoved { taken, port }) =
        outcome.as_ref().err().and_then(|error| error.downcast_ref())
    {
        show::aside(format!("Port {taken} is taken, so the relay listens on {port}."));
        outcome = runtime.block_on(commands::run(Arguments::parse()));
    }
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    outcome
}
