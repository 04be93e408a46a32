//! Waits for leave to send a password, and tries it on another host first where that is safer.

use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::attempt::FailureKind;
use tokio::time::{Instant, timeout};

use super::ProxyRequest;
use super::budget::Purpose;
use super::permit::{Admission, Permit, Signer};
use super::round::{Opening, send};
use super::verdict::Verdict;
use crate::dialer::{DialRequest, Dialer, connect_head};
use crate::hop_recorder::{DialError, HopRecorder, within};
use crate::trust::Trust;

/// How long the proxy has to judge a check. Behind it a domain controller may be slow.
const CHECK_TIMEOUT: Duration = Duration::from_secs(15);
/// A long poll may take an hour over its answer, but not over waiting for its turn.
const ADMISSION_TIMEOUT: Duration = Duration::from_secs(30);
/// Another process's attempt ends without waking this one.
const BUDGET_POLL: Duration = Duration::from_millis(25);

/// A request that is made only to try the password. It owns its parts, so that it runs to its end and its
/// answer is entered even if the client gives up.
struct Check {
    dialer: Dialer,
    way: ProxyChoice,
    proxy_trust: Trust,
    /// Each host with the head of its request, best first.
    requests: Vec<(Endpoint, Vec<u8>)>,
}

impl Dialer {
    /// `since` is when the request began.
    pub(super) async fn admit(
        &self,
        signer: &Signer,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
        since: Instant,
        deadline: Instant,
    ) -> Result<Permit, DialError> {
        let (who, entry) = (self.purpose(trip), &signer.entry);
        let queue = if who == Purpose::Request { &entry.request_queue } else { &entry.probe_queue };
        let admitting = async {
            let mut first_in_queue = None;
            loop {
                let settled = entry.settled.notified();
                match signer.try_admit(trip.target, who, since) {
                    Admission::Follower(permit) => return Ok(permit),
                    Admission::Leader(permit, hosts) if hosts.is_empty() => return Ok(permit),
                    Admission::Leader(permit, hosts) => {
                        first_in_queue = None;
                        let running = tokio::spawn(self.check(trip, ask, hosts).run(permit));
                        let ended =
                            running.await.map_err(|e| DialError::new(FailureKind::Other, e))?;
                        if let Some(mut unused) = ended? {
                            unused.host = trip.target.clone();
                            return Ok(unused);
                        }
                    }
                    Admission::Refused(error) => return Err(error),
                    Admission::Wait if first_in_queue.is_none() => {
                        first_in_queue = Some(queue.lock().await);
                    }
                    Admission::Wait => drop(timeout(BUDGET_POLL, settled).await),
                }
            }
        };
        within(deadline.min(Instant::now() + ADMISSION_TIMEOUT), admitting).await
    }

    /// After a refusal that may be about the host: whether the password passes elsewhere. It uses the second
    /// attempt only where the budget allows that at once.
    pub(super) async fn passes_elsewhere(
        &self,
        signer: &Signer,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
        deadline: Instant,
    ) -> bool {
        let (as_probe, since) = (DialRequest { is_probe: true, ..trip }, Instant::now());
        let permit = self.admit(signer, as_probe, ask, since, deadline).await;
        permit.is_ok_and(|permit| permit.is_follower())
    }

    /// Checks the password after a suspect answer, while that answer goes on to the client.
    pub(super) fn check_in_background(
        &self,
        signer: &Signer,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
    ) {
        let admission = signer.try_admit(trip.target, Purpose::BackgroundProbe, Instant::now());
        if let Admission::Leader(permit, hosts) = admission {
            tokio::spawn(self.check(trip, ask, hosts).run(permit));
        }
    }

    pub(super) fn purpose(&self, trip: DialRequest<'_>) -> Purpose {
        let is_expected = || {
            let until = self.accounts.hints().probed.get(&trip.target.host).copied();
            until.is_some_and(|until| Instant::now() < until)
        };
        if trip.is_probe && self.is_for_command {
            Purpose::Command
        } else if trip.is_probe || is_expected() {
            Purpose::BackgroundProbe
        } else {
            Purpose::Request
        }
    }

    fn check(&self, trip: DialRequest<'_>, ask: ProxyRequest<'_>, hosts: Vec<Endpoint>) -> Check {
        let request = |host: Endpoint| {
            let head = if host == *trip.target {
                ask.as_head_request()
            } else {
                connect_head(&host).into_bytes()
            };
            (host, head)
        };
        Check {
            dialer: self.clone(),
            way: trip.way.clone(),
            proxy_trust: trip.proxy_trust.clone(),
            requests: hosts.into_iter().map(request).collect(),
        }
    }
}

impl Check {
    /// Gives the permit back if the proxy asks for a sign-in for none of the hosts.
    async fn run(self, mut permit: Permit) -> Result<Option<Permit>, DialError> {
        let (dialer, recorder) =
            (&self.dialer, &mut HopRecorder::until(Instant::now() + CHECK_TIMEOUT));
        for (host, head) in &self.requests {
            let trip = DialRequest::new(host, &self.way, &self.proxy_trust);
            let method = if head.starts_with(b"CONNECT") { "CONNECT" } else { "HEAD" };
            let ask = ProxyRequest { method, head, body: b"" };
            let mut link = dialer.open(trip, recorder).await?;
            let bare = send(&mut link, trip, ask, "", recorder).await;
            if !bare.is_ok_and(|answer| answer.status == 407) {
                permit.signer.with_session(|session| session.note_unsuitable(host));
                continue;
            }
            permit.signer.with_session(|session| session.note_challenge(host));
            permit.host = host.clone();
            // A proxy that hangs up after its 407 must not seem to hang up on the password.
            let mut link = dialer.open(trip, recorder).await?;
            if let Opening::Header(line) =
                dialer.open_with_password(&mut permit, &mut link, trip, ask, recorder).await?
            {
                let answer = send(&mut link, trip, ask, &line, recorder).await?;
                let is_silent = Verdict::of(&answer, ask.is_tunnel()) == Verdict::Unknown;
                permit.settle(&answer);
                return if is_silent { Err(answer.refusal()) } else { Ok(None) };
            }
        }
        Ok(Some(permit))
    }
}
