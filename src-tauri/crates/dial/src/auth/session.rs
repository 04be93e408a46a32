//! What this process has seen of one password at one proxy: when it last passed, and for which hosts.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use clearway_core::proxy::Endpoint;
use tokio::time::Instant;

use super::budget::{Allowance, AuthFailure, FailureReason, Purpose};
use super::verdict::Verdict;

/// For this long after a success, attempts may go side by side.
const QUIET_PERIOD: Duration = Duration::from_secs(1);
/// How long a host that gets a 407 while others pass is not offered the password.
const DENIAL_PERIOD: Duration = Duration::from_secs(10 * 60);
/// A later success may be that of another password, and says nothing about a suspect response.
const SUSPECT_PERIOD: Duration = Duration::from_secs(5);
const MAX_HOSTS: usize = 2048;

/// One password's recent results at one proxy.
#[derive(Default)]
pub(super) struct ProxySession {
    /// `None` from a failure until the next success.
    last_success: Option<Instant>,
    successes: u64,
    /// The attempts on the wire that the budget does not list.
    pub(super) followers: usize,
    /// The host of the latest attempt that the budget lists, until it passes.
    leader: Option<Endpoint>,
    hosts: HashMap<Endpoint, HostState>,
    /// The fingerprint of a [`Verdict::Suspect`] response that awaits a check, and when it came.
    suspect: Option<(String, Instant)>,
    /// The fingerprints of suspect responses after which the password passed, so that they were an origin's.
    cleared: HashSet<String>,
}

#[derive(Default, Clone, Copy)]
struct HostState {
    /// Whether the proxy asks for credentials for this host. Where it does not, a success says nothing of the password.
    is_challenged: bool,
    outcome: HostOutcome,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum HostOutcome {
    #[default]
    Untried,
    /// A tunnel opened. The number orders the successes.
    Passed(u64),
    /// It is silent, unreachable or needs no credentials, so it cannot test a password.
    Unsuitable,
    Refused,
    /// It got a 5xx. Either it is down, or the proxy had an outage.
    Unavailable,
    /// It got a 407 when there had been this many successes.
    Rejected(u64),
    /// It got a 407 before and after a success elsewhere.
    Denied(Instant),
}

impl ProxySession {
    /// Whether a request that began at `since` may send the password without leading. That is so while a burst
    /// goes on, and for those who have waited for its leader.
    pub(super) fn may_follow(&self, host: &Endpoint, since: Instant) -> bool {
        let host = self.host(host);
        let is_refused_anyway = !host.is_challenged
            && matches!(host.outcome, HostOutcome::Refused | HostOutcome::Unavailable);
        let is_open =
            |at: Instant| at.elapsed() < QUIET_PERIOD && (self.followers > 0 || at >= since);
        !is_refused_anyway && self.last_success.is_some_and(is_open)
    }

    pub(super) fn is_challenged(&self, host: &Endpoint) -> bool {
        self.host(host).is_challenged
    }

    pub(super) fn is_unavailable(&self, host: &Endpoint) -> bool {
        self.host(host).outcome == HostOutcome::Unavailable
    }

    pub(super) fn is_denied(&self, host: &Endpoint) -> bool {
        matches!(self.host(host).outcome, HostOutcome::Denied(at) if at.elapsed() < DENIAL_PERIOD)
    }

    /// Records a leader, and returns the hosts on which to try the password before its own, best first.
    ///
    /// A probe or a second attempt must not be lost to a host that is refused or silent for everyone.
    pub(super) fn lead(
        &mut self,
        allowance: Allowance,
        purpose: Purpose,
        own: &Endpoint,
        fallback: Option<&Endpoint>,
    ) -> Vec<Endpoint> {
        let busy = self.leader.take().filter(|_| allowance == Allowance::Second);
        let is_usable = |host: &&Endpoint| Some(*host) != busy.as_ref() && self.is_usable(host);
        let mut hosts = Vec::new();
        if purpose != Purpose::Request || allowance == Allowance::Second || self.is_unavailable(own)
        {
            let fallback = fallback.filter(is_usable);
            let passed = fallback.filter(|host| self.has_passed(host));
            hosts.extend(passed.or_else(|| self.last_passed(busy.as_ref())));
            // A request's own host is a better guess than a fallback that has never passed.
            if purpose != Purpose::Request || !is_usable(&own) {
                hosts.extend(fallback);
            }
            // A probe gives up too early to wait for a slow answer by itself.
            if purpose != Purpose::Request && is_usable(&own) {
                hosts.push(own);
            }
        }
        hosts.dedup();
        let hosts: Vec<_> = hosts.into_iter().cloned().collect();
        self.leader = Some(hosts.first().unwrap_or(own).clone());
        hosts
    }

    /// Whether there is a host on which to check the password.
    pub(super) fn can_check(&self, fallback: Option<&Endpoint>) -> bool {
        fallback.is_some_and(|host| self.is_usable(host)) || self.last_passed(None).is_some()
    }

    pub(super) fn is_cleared(&self, fingerprint: &str) -> bool {
        self.cleared.contains(fingerprint)
    }

    pub(super) fn note_suspect(&mut self, fingerprint: String) {
        self.suspect = Some((fingerprint, Instant::now()));
    }

    pub(super) fn note_challenge(&mut self, host: &Endpoint) {
        self.host_mut(host).is_challenged = true;
    }

    pub(super) fn note_unsuitable(&mut self, host: &Endpoint) {
        self.host_mut(host).outcome = HostOutcome::Unsuitable;
    }

    pub(super) fn note_success(&mut self, host: &Endpoint, opened_tunnel: bool) {
        self.leader.take_if(|leader| leader == host);
        if self.is_challenged(host) {
            self.successes += 1;
            self.last_success = Some(Instant::now());
            self.host_mut(host).outcome = if opened_tunnel {
                HostOutcome::Passed(self.successes)
            } else {
                HostOutcome::Unsuitable
            };
            if let Some((fingerprint, at)) = self.suspect.take()
                && at.elapsed() < SUSPECT_PERIOD
            {
                if self.cleared.len() >= MAX_HOSTS {
                    self.cleared.clear();
                }
                self.cleared.insert(fingerprint);
            }
        }
    }

    /// Also decides whether the host is the likelier cause. `follows_a_check` is for a probe, or a request to
    /// an unavailable host, that was sent just after the password had passed.
    pub(super) fn note_failure(
        &mut self,
        host: &Endpoint,
        verdict: Verdict,
        follows_a_check: bool,
    ) -> AuthFailure {
        if let Verdict::Suspect(status) = verdict {
            self.note_unsuitable(host);
            return AuthFailure {
                reason: FailureReason::Ambiguous(status),
                may_check_at_once: true,
            };
        }
        self.suspect = None;
        let (reason, outcome, blames_host) = match (verdict, self.host(host).outcome) {
            // An immediate check would fail in the same outage, and use up the budget.
            (Verdict::Refused(status) | Verdict::UnmarkedError(status), _)
                if verdict.may_be_outage() =>
            {
                (FailureReason::Ambiguous(status), HostOutcome::Unavailable, follows_a_check)
            }
            (Verdict::UnmarkedError(status), _) => {
                (FailureReason::Ambiguous(status), HostOutcome::Unsuitable, true)
            }
            (Verdict::Refused(status), before) => {
                let blames_host = follows_a_check || !matches!(before, HostOutcome::Passed(_));
                (FailureReason::Ambiguous(status), HostOutcome::Refused, blames_host)
            }
            (_, HostOutcome::Denied(_)) => {
                (FailureReason::Rejected, HostOutcome::Denied(Instant::now()), true)
            }
            (_, HostOutcome::Rejected(successes)) if successes < self.successes => {
                (FailureReason::Rejected, HostOutcome::Denied(Instant::now()), true)
            }
            _ => (FailureReason::Rejected, HostOutcome::Rejected(self.successes), false),
        };
        self.host_mut(host).outcome = outcome;
        AuthFailure { reason, may_check_at_once: blames_host && self.last_passed(None).is_some() }
    }

    /// Makes the next attempt a leader.
    pub(super) fn end_burst(&mut self) {
        self.last_success = None;
    }

    /// Another network, or another password, may be accepted for a host that was denied.
    pub(super) fn lift_denials(&mut self) {
        for host in self.hosts.values_mut().filter(|h| matches!(h.outcome, HostOutcome::Denied(_)))
        {
            host.outcome = HostOutcome::Rejected(0);
        }
    }

    fn is_usable(&self, host: &Endpoint) -> bool {
        matches!(self.host(host).outcome, HostOutcome::Untried | HostOutcome::Passed(_))
    }

    fn has_passed(&self, host: &Endpoint) -> bool {
        matches!(self.host(host).outcome, HostOutcome::Passed(_))
    }

    fn last_passed(&self, except: Option<&Endpoint>) -> Option<&Endpoint> {
        let passed = self.hosts.iter().filter_map(|(endpoint, host)| match host.outcome {
            HostOutcome::Passed(order) if Some(endpoint) != except => Some((order, endpoint)),
            _ => None,
        });
        passed.max().map(|(_, endpoint)| endpoint)
    }

    fn host(&self, host: &Endpoint) -> HostState {
        self.hosts.get(host).copied().unwrap_or_default()
    }

    fn host_mut(&mut self, host: &Endpoint) -> &mut HostState {
        if self.hosts.len() >= MAX_HOSTS && !self.hosts.contains_key(host) {
            let last = self.last_passed(None).cloned();
            self.hosts.retain(|endpoint, _| Some(endpoint) == last.as_ref());
        }
        self.hosts.entry(host.clone()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(name: &str) -> Endpoint {
        Endpoint::new(name, 443)
    }

    fn having_passed(names: &[&str]) -> ProxySession {
        let mut session = ProxySession::default();
        for name in names {
            session.note_challenge(&host(name));
            session.note_success(&host(name), true);
        }
        session
    }

    fn checks(
        session: &mut ProxySession,
        allowance: Allowance,
        purpose: Purpose,
        own: &str,
    ) -> Vec<String> {
        let hosts = session.lead(allowance, purpose, &host(own), Some(&host("web")));
        hosts.into_iter().map(|endpoint| endpoint.host).collect()
    }

    #[test]
    fn the_second_attempt_goes_to_another_host_if_there_is_one() {
        for (passed, own, expected) in [
            (&["a", "b", "c"][..], "c", &["b", "web"][..]),
            (&["web", "b", "c"], "c", &["web"]),
            (&["c"], "c", &["web"]),
            (&["c"], "new", &[]),
        ] {
            let mut session = having_passed(passed);
            assert_eq!(checks(&mut session, Allowance::First, Purpose::Request, "c"), [""; 0]);
            session.note_failure(&host("c"), Verdict::Rejected, false);
            assert_eq!(checks(&mut session, Allowance::Second, Purpose::Request, own), expected);
        }
    }

    #[test]
    fn a_probe_leads_with_the_host_that_is_likeliest_to_pass() {
        let lead = |passed| {
            checks(&mut having_passed(passed), Allowance::First, Purpose::BackgroundProbe, "own")
        };
        assert_eq!(lead(&[]), ["web", "own"]);
        assert_eq!(lead(&["a"]), ["a", "web", "own"]);
    }

    #[test]
    fn a_success_that_needed_no_sign_in_releases_nobody() {
        let (mut session, since) = (ProxySession::default(), Instant::now());
        session.note_success(&host("open"), true);
        assert!(!session.may_follow(&host("a"), since));
        assert!(having_passed(&["b"]).may_follow(&host("a"), since));
    }

    #[test]
    fn a_host_is_denied_only_after_a_407_on_both_sides_of_a_success() {
        let mut session = having_passed(&["a"]);
        for _ in 0..2 {
            assert!(!session.note_failure(&host("b"), Verdict::Rejected, false).may_check_at_once);
        }
        assert!(!session.is_denied(&host("b")));
        session.note_success(&host("a"), true);
        assert!(session.note_failure(&host("b"), Verdict::Rejected, false).may_check_at_once);
        assert!(session.is_denied(&host("b")));
    }
}
