//! Linux: ptrace, which needs no root for one's own child and sees static programs too. A seccomp
//! listener would be faster, but WSL may hold the only one, and a daemon that the program leaves
//! behind would lose its network when Clearway ends.

mod calls;
mod ptrace;
mod tracer;

use std::time::Duration;

use rustix::process::{Signal, kill_process, kill_process_group};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use self::tracer::TracerMessage;
use super::{EXIT_TIMEOUT, Launch, Recording, Streams, TraceError, TraceEvent, sample};

/// How long children may go on after the program, as those of a script's last line do.
const LINGER: Duration = Duration::from_secs(2);
const COVERAGE: &str = "Every connection and DNS lookup of the program and its children was traced, except those made through io_uring or by 32-bit code. Connections that a daemon such as dockerd makes for it are not included.";

struct Collector {
    channel: UnboundedReceiver<TracerMessage>,
    events: Vec<TraceEvent>,
    exit: Option<i32>,
}

pub(super) async fn watch(
    launch: Launch,
    stop: impl Future<Output = ()>,
) -> Result<Recording, TraceError> {
    let (sender, mut channel) = unbounded_channel();
    let command = launch.command();
    // Only the thread that has attached may drive a tracee, and its end lets all of them go.
    let thread = std::thread::Builder::new().spawn(move || tracer::run(command, &sender));
    thread.map_err(|error| launch.failed(error))?;
    let pid = match channel.recv().await {
        Some(TracerMessage::Started(pid)) => pid,
        Some(TracerMessage::NotStarted(error)) => return Err(launch.failed(error)),
        Some(TracerMessage::Refused(error)) => {
            let recording = sample::watch(launch, stop).await?;
            let coverage = format!("ptrace is refused here: {error}. {}", recording.coverage);
            return Ok(Recording { coverage, ..recording });
        }
        _ => return Err(TraceError::Unsupported("the tracer ended early".to_owned())),
    };

    let mut collector = Collector { channel, events: Vec::new(), exit: None };
    let mut has_ended = tokio::select! {
        biased;
        () = stop => false,
        () = collector.until_exit() => true,
    };
    let kill = if launch.streams == Streams::Detached { kill_process_group } else { kill_process };
    for signal in [Signal::TERM, Signal::KILL] {
        has_ended = has_ended || timeout(EXIT_TIMEOUT, collector.until_exit()).await.is_ok();
        if !has_ended {
            let _ = kill(pid, signal);
        }
    }
    let coverage = match timeout(LINGER, collector.until_all_gone()).await {
        Ok(()) => COVERAGE.to_owned(),
        Err(_) => {
            format!("{COVERAGE} Some child processes are still running and are no longer traced.")
        }
    };
    Ok(Recording { events: collector.events, exit: collector.exit, coverage })
}

impl Collector {
    async fn until_exit(&mut self) {
        while let Some(message) = self.channel.recv().await {
            match message {
                TracerMessage::Event(event) => self.events.push(event),
                TracerMessage::Ended(exit) => return self.exit = exit,
                _ => {}
            }
        }
    }

    async fn until_all_gone(&mut self) {
        while !self.channel.is_closed() || !self.channel.is_empty() {
            self.until_exit().await;
        }
    }
}
