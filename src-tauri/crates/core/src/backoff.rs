//! How often the engine probes and rewrites. Times are given as the span since some fixed start.

use std::time::Duration;

const QUIET: Duration = Duration::from_millis(200);
/// Containers that start and stop without pause must not hold a change of network up.
const MAX_BURST: Duration = Duration::from_secs(1);
const ROUTINE: Duration = Duration::from_secs(15 * 60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const SLOWEST_RETRY: Duration = Duration::from_secs(5 * 60);
/// Short, since tools that use the relay have no network until the engine is back.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// An engine that cannot stay up must not keep the processor busy.
const MAX_PAUSE: Duration = Duration::from_secs(10);
/// An engine that lived this long was stopped by something other than a fault at its start.
const STEADY: Duration = Duration::from_secs(3);
const CONTEST_WINDOW: Duration = Duration::from_secs(60);
const CONTEST_LIMIT: usize = 3;

/// How long a route rests after this many failures in a row.
pub fn retry_delay(failures: u32) -> Duration {
    match failures.checked_sub(1) {
        None => ROUTINE,
        Some(retries) => {
            FIRST_RETRY.saturating_mul(2u32.saturating_pow(retries)).min(SLOWEST_RETRY)
        }
    }
}

/// How long to wait before starting again an engine that `lived` so long, after a pause of `last`.
pub fn restart_delay(last: Duration, lived: Duration) -> Duration {
    if lived >= STEADY { SHORTEST_PAUSE } else { (last * 2).clamp(SHORTEST_PAUSE, MAX_PAUSE) }
}

/// Waits for quiet after a burst of events, but not for ever.
#[derive(Debug, Default)]
pub struct Debounce {
    /// The first and the last event.
    burst: Option<(Duration, Duration)>,
}

impl Debounce {
    pub fn ring(&mut self, now: Duration) {
        self.burst = Some((self.burst.map_or(now, |(first, _)| first), now));
    }

    pub fn due(&self) -> Option<Duration> {
        self.burst.map(|(first, last)| (last + QUIET).min(first + MAX_BURST))
    }
}

/// The times at which something else overwrote a target.
#[derive(Debug, Default)]
pub struct Overwrites(Vec<Duration>);

impl Overwrites {
    /// Records one, and says whether it is time to stop fighting.
    pub fn is_one_too_many(&mut self, now: Duration) -> bool {
        self.0.retain(|&earlier| now.saturating_sub(earlier) < CONTEST_WINDOW);
        self.0.push(now);
        let too_many = self.0.len() >= CONTEST_LIMIT;
        if too_many {
            self.0.clear();
        }
        too_many
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_engine_that_keeps_dying_is_restarted_slowly() {
        let crash = |pause, _| restart_delay(pause, Duration::ZERO);
        assert_eq!((0..1).fold(Duration::ZERO, crash), SHORTEST_PAUSE);
        assert_eq!((0..20).fold(Duration::ZERO, crash), MAX_PAUSE);
        assert_eq!(restart_delay(MAX_PAUSE, STEADY), SHORTEST_PAUSE);
    }

    #[test]
    fn a_burst_ends_with_quiet_or_after_a_second() {
        let due = |events: &mut dyn Iterator<Item = u64>| {
            let mut debounce = Debounce::default();
            events.for_each(|at| debounce.ring(Duration::from_millis(at)));
            debounce.due().unwrap().as_millis()
        };
        assert_eq!(due(&mut [0, 150].into_iter()), 350);
        assert_eq!(due(&mut (0..950).step_by(50)), 1000);
    }

    #[test]
    fn a_failing_route_backs_off_but_never_rests_as_long_as_a_working_one() {
        let rests = [0, 1, 2, 3, 9, u32::MAX].map(|failures| retry_delay(failures).as_secs());
        assert_eq!(rests, [900, 2, 4, 8, 300, 300]);
    }

    #[test]
    fn the_third_overwrite_in_a_minute_is_too_many() {
        let mut overwrites = Overwrites::default();
        let verdicts = [0, 30, 61, 70, 71]
            .map(|second| overwrites.is_one_too_many(Duration::from_secs(second)));
        assert_eq!(verdicts, [false, false, false, true, false]);
    }
}
