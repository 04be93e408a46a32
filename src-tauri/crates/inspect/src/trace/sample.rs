//! Where a program cannot be traced without root: the system's list of connections, read over and over.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::time::Duration;

use clearway_os::process;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use super::{EXIT_TIMEOUT, Launch, Recording, TraceError, TraceEvent, TracedKind};

/// The listing itself takes some tens of milliseconds.
const PAUSE: Duration = Duration::from_millis(20);
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, Eq, Hash)]
struct ListedSocket {
    process: u32,
    from: String,
    to: SocketAddr,
}

#[derive(Default)]
struct Sampler {
    /// The program and its descendants, with their names. A child stays one when its parent has gone.
    family: HashMap<u32, String>,
    seen: HashSet<ListedSocket>,
    events: Vec<TraceEvent>,
    rounds: u32,
}

pub(super) async fn watch(
    launch: Launch,
    stop: impl Future<Output = ()>,
) -> Result<Recording, TraceError> {
    // Found out first, so that the program does not run for nothing.
    list(&launch, &[std::process::id()]).await?;
    let system = System::new().map_err(|error| TraceError::Unsupported(error.to_string()))?;
    let mut child =
        Command::from(launch.command()).spawn().map_err(|error| launch.failed(error))?;
    let mut sampler = Sampler::default();
    sampler.family.extend(child.id().map(|id| (id, String::new())));
    let start = Instant::now();
    let status = tokio::select! {
        biased;
        () = stop => None,
        status = child.wait() => status.ok(),
        () = sampler.run(&launch, system) => None,
    };
    if status.is_none() && timeout(EXIT_TIMEOUT, child.wait()).await.is_err() {
        let _ = child.start_kill();
    }
    let period = (start.elapsed() / sampler.rounds.max(1)).as_millis();
    let coverage = format!(
        "The TCP connections of the program and its children were sampled every {period} ms, so shorter ones may be missing. DNS lookups, host names and requests to the proxy are not visible."
    );
    let exit = status.and_then(|status| status.code());
    Ok(Recording { events: sampler.events, exit, coverage })
}

impl Sampler {
    async fn run(&mut self, launch: &Launch, mut system: System) {
        loop {
            let details = ProcessRefreshKind::nothing();
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
            self.adopt(&system);
            let family: Vec<_> = self.family.keys().copied().collect();
            for connection in list(launch, &family).await.unwrap_or_default() {
                let (socket, to) = (self.seen.len() as u64, connection.to);
                if let Some(program) = self.family.get(&connection.process).cloned()
                    && self.seen.insert(connection)
                {
                    self.events.push(TraceEvent::Dialed {
                        socket,
                        program,
                        to,
                        kind: TracedKind::Tcp,
                    });
                }
            }
            self.rounds += 1;
            sleep(PAUSE).await;
        }
    }

    fn adopt(&mut self, system: &System) {
        let processes = || system.processes().values().filter(|one| one.thread_kind().is_none());
        self.family.retain(|&id, _| system.process(sysinfo::Pid::from_u32(id)).is_some());
        loop {
            let before = self.family.len();
            for process in processes() {
                let mut kin = [Some(process.pid()), process.parent()].into_iter().flatten();
                if kin.any(|id| self.family.contains_key(&id.as_u32())) {
                    self.family
                        .insert(process.pid().as_u32(), process.name().display().to_string());
                }
            }
            if self.family.len() == before {
                return;
            }
        }
    }
}

async fn list(launch: &Launch, processes: &[u32]) -> Result<Vec<ListedSocket>, TraceError> {
    let ids = processes.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let lsof = if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" };
    let parse = if cfg!(windows) { netstat_rows } else { lsof_rows };
    let argv: &[&str] = if cfg!(windows) {
        &["netstat.exe", "-n", "-o"]
    } else {
        &[lsof, "-nPw", "-Fn", "-a", "-iTCP", "-p", &ids]
    };
    // lsof fails when it finds nothing, so only its output counts.
    let output = process::run(argv, &launch.vars, &[], Instant::now() + LISTING_TIMEOUT).await;
    Ok(parse(&output.map_err(|error| TraceError::Unsupported(error.to_string()))?.stdout))
}

fn lsof_rows(listing: &str) -> Vec<ListedSocket> {
    let mut process = 0;
    let rows = listing.lines().filter_map(|line| {
        process = line.strip_prefix('p').and_then(|id| id.parse().ok()).unwrap_or(process);
        let (from, to) = line.strip_prefix('n')?.split_once("->")?;
        Some(ListedSocket { process, from: from.to_owned(), to: to.parse().ok()? })
    });
    rows.collect()
}

/// The state is translated, and may be several words, so only the columns around it are read.
fn netstat_rows(listing: &str) -> Vec<ListedSocket> {
    let rows = listing.lines().filter_map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let ["TCP", from, to, .., process] = columns[..] else { return None };
        Some(ListedSocket {
            process: process.parse().ok()?,
            from: from.into(),
            to: to.parse().ok()?,
        })
    });
    rows.filter(|row| row.to.port() != 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn netstat_is_read_in_any_language() {
        let listing = "Aktive Verbindungen\r\n  Proto  Lokale Adresse  Remoteadresse  Status  PID\r\n  \
            TCP    10.0.0.5:50123   10.0.0.8:3128   HERGESTELLT   4242\r\n  \
            TCP    [::1]:50124      [::1]:7429      SYN GESENDET  77\r\n  \
            TCP    0.0.0.0:135      0.0.0.0:0       ABHÖREN       900\r\n";
        let rows: Vec<_> =
            netstat_rows(listing).iter().map(|row| (row.process, row.to.port())).collect();
        assert_eq!(rows, [(4242, 3128), (77, 7429)]);
    }
}
