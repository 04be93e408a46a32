//! When to notify: once a change has settled, and then only of how it differs from what was last told.
//!
//! Times are given as the span since some fixed start.

use std::time::Duration;

use crate::api::status::{Notification, Status};
use crate::daemon::status_diff;

/// Longer than the gaps of a flapping link or a failing route's first retry, and short of five seconds.
const QUIET: Duration = Duration::from_millis(3500);
/// How long Wi-Fi and a VPN get to come back after sleep.
const WAKING: Duration = Duration::from_secs(20);
const AGAIN: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub struct Notifier {
    told: Option<Status>,
    /// The network and profile that were last seen.
    whereabouts: (String, String),
    due: Option<Duration>,
    waking_until: Duration,
}

impl Notifier {
    pub fn see(&mut self, status: &Status, now: Duration) {
        let told = self.told.get_or_insert_with(|| status.clone());
        let whereabouts = (status.network.clone(), status.profile.clone());
        if self.whereabouts != whereabouts || self.due.is_none() && told != status {
            self.due = Some(now + QUIET);
        }
        self.whereabouts = whereabouts;
    }

    pub fn woke(&mut self, now: Duration) {
        self.waking_until = now + WAKING;
    }

    /// When to call [`Self::announce`].
    pub fn due(&self) -> Option<Duration> {
        self.due
    }

    pub fn announce(&mut self, status: &Status, now: Duration) -> Option<Notification> {
        let notice = status_diff::notice(self.told.as_ref()?, status);
        if status.checking || notice.is_some() && now < self.waking_until {
            self.due = Some(now + AGAIN);
            return None;
        }
        (self.told, self.due) = (Some(status.clone()), None);
        notice
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives each notice's second and title. A `v` is a second on the VPN, `h` one at home and `w` a wake.
    fn notices(day: &str) -> Vec<(usize, String)> {
        let mut herald = Notifier::default();
        let second = |(second, state): (usize, char)| {
            let now = Duration::from_secs(second as u64);
            let vpns: Vec<_> = (state == 'v').then(|| "wg0".to_owned()).into_iter().collect();
            let status = Status { network: vpns.concat(), vpns, ..Status::default() };
            if state == 'w' {
                herald.woke(now);
            }
            herald.see(&status, now);
            let notice =
                herald.due().filter(|&due| due <= now).and_then(|_| herald.announce(&status, now));
            Some((second, notice?.title))
        };
        day.chars().enumerate().filter_map(second).collect()
    }

    #[test]
    fn ten_flaps_give_one_notice_within_five_seconds() {
        let day = format!("hhhhh{}vvvvvvvv", "vh".repeat(10));
        assert_eq!(notices(&day), [(29, "VPN connected (wg0)".to_owned())]);
    }

    #[test]
    fn a_blip_gives_none() {
        assert_eq!(notices("vvvvvhhvvvvvvvv"), []);
    }

    #[test]
    fn a_wake_is_news_only_if_it_ends_elsewhere() {
        assert_eq!(notices(&format!("vvvvvw{}{}", "h".repeat(12), "v".repeat(20))), []);
        assert_eq!(notices(&format!("vvvvvw{}", "h".repeat(30))).len(), 1);
    }
}
