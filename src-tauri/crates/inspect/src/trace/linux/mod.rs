//! Linux: ptrace, which needs no root for one's own child and sees static programs too. A seccomp
//! listener would be faster, but WSL may hold the only one, and a daemon that the program leaves
//! behind would lose its network when Clearway ends.

mod calls;
mod ptrace;
mod tracer;

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use super::{Event, GRACE, Launch, Streams, TraceError, Watched, sample};

/// How long children may go on after the program, as those of a script's last line do.
const LINGER: Duration = Duration::from_secs(2);
const COVERAGE: &str = "Every connection and look-up of the program and its children was seen, except through io_uring or from 32-bit code. What a daemon such as dockerd does for it is not.";

/// What the tracing thread tells.
enum News {
    Started(Pid),
    NotStarted(io::Error),
    /// This system does not allow ptrace.
    Refused(io::Error),
    Saw(Event),
    Ended(Option<i32>),
}

struct Follower {
    news: UnboundedReceiver<News>,
    events: Vec<Event>,
    exit: Option<i32>,
}

pub(super) async fn watch(
    launch: Launch,
    stop: impl Future<Output = ()>,
) -> Result<Watched, TraceError> {
    let (sender, mut news) = unbounded_channel();
    let command = launch.command();
    // Only the thread that has attached may drive a tracee, and its end lets all of them go.
    let thread = std::thread::Builder::new().spawn(move || tracer::run(command, &sender));
    thread.map_err(|error| launch.failed(error))?;
    let pid = match news.recv().await {
        Some(News::Started(pid)) => pid,
        Some(News::NotStarted(error)) => return Err(launch.failed(error)),
        Some(News::Refused(error)) => {
            let watched = sample::watch(launch, stop).await?;
            let coverage = format!("ptrace is refused here: {error}. {}", watched.coverage);
            return Ok(Watched { coverage, ..watched });
        }
        _ => return Err(TraceError::Blind("the tracer ended early".to_owned())),
    };

    let mut follower = Follower { news, events: Vec::new(), exit: None };
    let mut has_ended = tokio::select! {
        biased;
        () = stop => false,
        () = follower.until_exit() => true,
    };
    let kill = if launch.streams == Streams::Detached { kill_process_group } else { kill_process };
    for signal in [Signal::TERM, Signal::KILL] {
        has_ended = has_ended || timeout(GRACE, follower.until_exit()).await.is_ok();
        if !has_ended {
            let _ = kill(pid, signal);
        }
    }
    let coverage = match timeout(LINGER, follower.until_all_gone()).await {
        Ok(()) => COVERAGE.to_owned(),
        Err(_) => {
            format!("{COVERAGE} Some children are still running, and are no longer followed.")
        }
    };
    Ok(Watched { events: follower.events, exit: follower.exit, coverage })
}

impl Follower {
    async fn until_exit(&mut self) {
        while let Some(news) = self.news.recv().await {
            match news {
                News::Saw(event) => self.events.push(event),
                News::Ended(exit) => return self.exit = exit,
                _ => {}
            }
        }
    }

    async fn until_all_gone(&mut self) {
        while !self.news.is_closed() || !self.news.is_empty() {
            self.until_exit().await;
        }
    }
}
