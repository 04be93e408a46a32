//! Waits for leave to send a password, and tries it on another host first where that is safer.

use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::attempt::FailureKind;
use tokio::time::{Instant, timeout};

use super::ProxyRequest;
use super::budget::Purpose;
use super::exchange::{Prepared, send};
use super::permit::{Admission, Identity, Permit};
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
struct PasswordCheck {
    dialer: Dialer,
    via: ProxyChoice,
    proxy_trust: Trust,
    /// Each host with the head of its request, best first.
    requests: Vec<(Endpoint, Vec<u8>)>,
}

impl Dialer {
    /// `since` is when the request began.
    pub(super) async fn admit(
        &self,
        identity: &Identity,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        since: Instant,
        deadline: Instant,
    ) -> Result<Permit, DialError> {
        let (purpose, entry) = (self.purpose(dial), &identity.entry);
        let queue =
            if purpose == Purpose::Request { &entry.request_queue } else { &entry.probe_queue };
        let admitting = async {
            let mut first_in_queue = None;
            loop {
                let settled = entry.settled.notified();
                match identity.try_admit(dial.target, purpose, since) {
                    Admission::Follower(permit) => return Ok(permit),
                    Admission::Leader(permit, hosts) if hosts.is_empty() => return Ok(permit),
                    Admission::Leader(permit, hosts) => {
                        first_in_queue = None;
                        let running = tokio::spawn(self.check(dial, request, hosts).run(permit));
                        let ended =
                            running.await.map_err(|e| DialError::new(FailureKind::Other, e))?;
                        if let Some(mut unused) = ended? {
                            unused.host = dial.target.clone();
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
        identity: &Identity,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        deadline: Instant,
    ) -> bool {
        let (as_probe, since) = (DialRequest { is_probe: true, ..dial }, Instant::now());
        let permit = self.admit(identity, as_probe, request, since, deadline).await;
        permit.is_ok_and(|permit| permit.is_follower())
    }

    /// Checks the password after a suspect answer, while that answer goes on to the client.
    pub(super) fn check_in_background(
        &self,
        identity: &Identity,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
    ) {
        let admission = identity.try_admit(dial.target, Purpose::BackgroundProbe, Instant::now());
        if let Admission::Leader(permit, hosts) = admission {
            tokio::spawn(self.check(dial, request, hosts).run(permit));
        }
    }

    pub(super) fn purpose(&self, dial: DialRequest<'_>) -> Purpose {
        let is_expected = || {
            let until = self.accounts.hints().probed.get(&dial.target.host).copied();
            until.is_some_and(|until| Instant::now() < until)
        };
        if dial.is_probe && self.is_for_command {
            Purpose::Command
        } else if dial.is_probe || is_expected() {
            Purpose::BackgroundProbe
        } else {
            Purpose::Request
        }
    }

    fn check(
        &self,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        hosts: Vec<Endpoint>,
    ) -> PasswordCheck {
        let with_head = |host: Endpoint| {
            let head = if host == *dial.target {
                request.as_head_request()
            } else {
                connect_head(&host).into_bytes()
            };
            (host, head)
        };
        PasswordCheck {
            dialer: self.clone(),
            via: dial.via.clone(),
            proxy_trust: dial.proxy_trust.clone(),
            requests: hosts.into_iter().map(with_head).collect(),
        }
    }
}

impl PasswordCheck {
    /// Gives the permit back if the proxy asks for a sign-in for none of the hosts.
    async fn run(self, mut permit: Permit) -> Result<Option<Permit>, DialError> {
        let (dialer, recorder) =
            (&self.dialer, &mut HopRecorder::until(Instant::now() + CHECK_TIMEOUT));
        for (host, head) in &self.requests {
            let dial = DialRequest::new(host, &self.via, &self.proxy_trust);
            let method = if head.starts_with(b"CONNECT") { "CONNECT" } else { "HEAD" };
            let request = ProxyRequest { method, head, body: b"" };
            let mut conn = dialer.open(dial, recorder).await?;
            let bare = send(&mut conn, dial, request, "", recorder).await;
            if !bare.is_ok_and(|response| response.status == 407) {
                permit.identity.with_session(|session| session.note_unsuitable(host));
                continue;
            }
            permit.identity.with_session(|session| session.note_challenge(host));
            permit.host = host.clone();
            // A proxy that hangs up after its 407 must not seem to hang up on the password.
            let mut conn = dialer.open(dial, recorder).await?;
            if let Prepared::Header(line) =
                dialer.open_with_password(&mut permit, &mut conn, dial, request, recorder).await?
            {
                let response = send(&mut conn, dial, request, &line, recorder).await?;
                let is_silent = Verdict::of(&response, request.is_tunnel()) == Verdict::Unknown;
                permit.settle(&response);
                return if is_silent { Err(response.refusal()) } else { Ok(None) };
            }
        }
        Ok(Some(permit))
    }
}
