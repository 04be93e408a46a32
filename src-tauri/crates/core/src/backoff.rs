//! How often the background service probes and rewrites. Times are given as the span since some fixed start.

use std::time::Duration;

const QUIET: Duration = Duration::from_millis(200);
/// Containers that start and stop without pause must not hold a change of network up.
const MAX_BURST: Duration = Duration::from_secs(1);
const PROBE_INTERVAL: Duration = Duration::from_secs(15 * 60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const MAX_RETRY: Duration = Duration::from_secs(5 * 60);
/// Short, since tools that use the relay have no network until the service is back.
const MIN_RESTART_DELAY: Duration = Duration::from_millis(100);
/// A service that keeps crashing must not keep the processor busy.
const MAX_RESTART_DELAY: Duration = Duration::from_secs(10);
/// A service that ran this long did not crash during startup.
const STABLE_UPTIME: Duration = Duration::from_secs(3);
const CONTEST_WINDOW: Duration = Duration::from_secs(60);
const CONTEST_LIMIT: usize = 3;

/// How long to wait before the next probe of a route, after this many failures in a row.
pub fn retry_delay(failures: u32) -> Duration {
    let Some(retries) = failures.checked_sub(1) else { return PROBE_INTERVAL };
    FIRST_RETRY.saturating_mul(2u32.saturating_pow(retries)).min(MAX_RETRY)
}

/// How long to wait before restarting the service, given the `last` delay and its `uptime`.
pub fn restart_delay(last: Duration, uptime: Duration) -> Duration {
    if uptime >= STABLE_UPTIME {
        MIN_RESTART_DELAY
    } else {
        (last * 2).clamp(MIN_RESTART_DELAY, MAX_RESTART_DELAY)
    }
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
    fn only_a_service_that_keeps_dying_is_restarted_slowly() {
        let crash = |pause, _| restart_delay(pause, Duration::ZERO);
        assert_eq!((0..1).fold(Duration::ZERO, crash), MIN_RESTART_DELAY);
        assert_eq!((0..20).fold(Duration::ZERO, crash), MAX_RESTART_DELAY);
        assert_eq!(restart_delay(MAX_RESTART_DELAY, STABLE_UPTIME), MIN_RESTART_DELAY);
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
