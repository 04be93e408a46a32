//! Waits for the end of a burst of changes.

use std::time::Duration;

const QUIET_PERIOD: Duration = Duration::from_millis(200);
/// Containers that start and stop all the time must not delay a change of network.
const MAX_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Debounce {
    /// The times of the first and the last change.
    burst: Option<(Duration, Duration)>,
}

impl Debounce {
    pub(super) fn trigger(&mut self, now: Duration) {
        self.burst = Some((self.burst.map_or(now, |(first, _)| first), now));
    }

    pub(super) fn due(&self) -> Option<Duration> {
        self.burst.map(|(first, last)| (last + QUIET_PERIOD).min(first + MAX_WAIT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_ends_with_quiet_or_after_a_second() {
        let due = |times: Vec<u64>| {
            let mut debounce = Debounce::default();
            times.into_iter().for_each(|time| debounce.trigger(Duration::from_millis(time)));
            debounce.due().unwrap().as_millis()
        };
        assert_eq!(due(vec![0, 150]), 350);
        assert_eq!(due((0..950).step_by(50).collect()), 1000);
    }
}
