//! How long to wait before a retry.

use std::time::Duration;

const PROBE_INTERVAL: Duration = Duration::from_secs(15 * 60);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const MAX_RETRY: Duration = Duration::from_secs(5 * 60);
/// Short, since tools that use the relay have no network until the service is back.
const MIN_RESTART_DELAY: Duration = Duration::from_millis(100);
/// A service that keeps crashing must not keep the processor busy.
const MAX_RESTART_DELAY: Duration = Duration::from_secs(10);
/// A service that ran this long did not crash during startup.
const STABLE_UPTIME: Duration = Duration::from_secs(3);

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
    fn a_failing_route_backs_off_but_never_rests_as_long_as_a_working_one() {
        let rests = [0, 1, 2, 3, 9, u32::MAX].map(|failures| retry_delay(failures).as_secs());
        assert_eq!(rests, [900, 2, 4, 8, 300, 300]);
    }
}
