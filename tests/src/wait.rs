use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Twice kubectl's own 30 s, plus room for a machine that is busy compiling. Only a failing
/// scenario waits this long.
pub(crate) const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Short enough that the benchmark's figures do not show it.
const FIRST_PAUSE: Duration = Duration::from_millis(2);

/// Repeats `attempt` until it succeeds, or fails the scenario with its last error.
#[track_caller]
pub fn eventually<T, E: Display>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) if start.elapsed() > WAIT_TIMEOUT => {
                panic!("gave up waiting for {what}: {error}")
            }
            // Pausing for a fraction of the time so far keeps a long wait from hogging a core.
            Err(_) => sleep(FIRST_PAUSE + start.elapsed() / 50),
        }
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()).ok_or("it never happened"));
}
