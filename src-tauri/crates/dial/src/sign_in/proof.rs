//! Finds out whether a password is right, with one attempt at a time and none after a rejection.
//!
//! The attempt is a request of its own, for a host that is known to answer. The client's host might be a
//! black hole, which would keep everyone waiting, or one that the proxy refuses with a 407 for anyone.

use std::sync::Arc;
use std::time::Duration;

use clearway_core::attempt::{Failure, Fault};
use clearway_core::endpoint::Endpoint;
use clearway_core::proxy_url::Credentials;
use clearway_core::sign_in::Scheme;
use clearway_core::upstream::Way;
use tokio::time::Instant;

use super::{Account, Ask, Login, Opening, Password, Proof, Record, ntlm, send};
use crate::dialer::{Dialer, Trip, connect_head};
use crate::http::ResponseHead;
use crate::socks;
use crate::trail::{DialError, Trail, within};
use crate::trust::Trust;

/// How long the proxy has for its verdict. Behind it a domain controller may be slow.
const PATIENCE: Duration = Duration::from_secs(15);
/// With no other host left to try: past the minute after which Squid gives up on a silent one.
const LAST_PATIENCE: Duration = Duration::from_secs(75);

enum Verdict {
    Accepted,
    Rejected,
    /// The proxy did not ask for a password for this host, so none was sent.
    NotAsked,
    /// It was sent, and the proxy hung up, fell silent or redirected.
    Unknown(DialError),
}

/// A trip that owns its parts, to outlive the client that started it.
struct Trial {
    dialer: Dialer,
    target: Endpoint,
    way: Way,
    proxy_trust: Trust,
    login: Option<Login>,
    scheme: Scheme,
    rehearsal: Vec<u8>,
}

impl Dialer {
    /// The trial runs to its end even if the caller gives up, so that its verdict is never lost.
    pub(crate) async fn prove(
        &self,
        trip: Trip<'_>,
        scheme: Scheme,
        ask: Ask<'_>,
        deadline: Instant,
    ) -> Result<Proof, DialError> {
        if let Some(proof) = self.gate.proof(trip) {
            return Ok(proof);
        }
        let trial = Trial {
            dialer: self.clone(),
            target: trip.target.clone(),
            way: trip.way.clone(),
            proxy_trust: trip.proxy_trust.clone(),
            login: trip.login.cloned(),
            scheme,
            rehearsal: ask.rehearsal(),
        };
        let running = tokio::spawn(trial.run(deadline));
        within(deadline, async {
            running.await.map_err(|error| DialError::new(Fault::Other, error))?
        })
        .await
    }

    /// After a 407 for a proven password: a proof to try again with, or `None` if only this host is refused.
    pub(crate) async fn reconsider(
        &self,
        trip: Trip<'_>,
        scheme: Scheme,
        used: &Proof,
        ask: Ask<'_>,
        trail: &mut Trail,
    ) -> Result<Option<Proof>, Failure> {
        let was_held_back = used.is_doubted();
        self.gate.doubt(trip, Some(used));
        let proof = self.prove(trip, scheme, ask, trail.deadline).await;
        let proof = proof.map_err(|error| trail.fail(error))?;
        let may_pass =
            was_held_back || proof.credentials != used.credentials || proof.witness == *trip.target;
        Ok(may_pass.then_some(proof))
    }
}

impl Trial {
    async fn run(self, wanted_until: Instant) -> Result<Proof, DialError> {
        let (gate, own) = (&self.dialer.gate, self.trip(&self.target));
        let _turn = within(wanted_until, async { Ok(gate.turn.lock().await) }).await?;
        if let Some(proof) = gate.proof(own) {
            return Ok(proof);
        }
        let is_ntlm = matches!(self.scheme, Scheme::Ntlm | Scheme::NtlmInNegotiate);
        let stored = self.login.as_ref().and_then(|login| login.account.as_ref());
        if let Some((sign_on, records)) =
            ntlm::sign_on().filter(|_| is_ntlm).zip(gate.records.as_ref())
        {
            let error = match self.run_as(Some(&sign_on)).await {
                Ok(proof) => return Ok(proof),
                Err(error) => error,
            };
            // Both are most likely one account, whose attempts without a verdict have to stay few.
            if records.hold(&sign_on.user, wanted_until).await?.unanswered() > 0 {
                return Err(error);
            }
            if stored.is_none() && error.fault == Fault::PasswordRejected {
                return Err(self.wanting("it has rejected your Windows login; log out and in again, or give the profile a user"));
            }
        }
        self.run_as(stored).await
    }

    async fn run_as(&self, account: Option<&Account>) -> Result<Proof, DialError> {
        let (gate, own) = (&self.dialer.gate, self.trip(&self.target));
        let Some((account, records)) = account.zip(gate.records.as_ref()) else {
            return Err(self.wanting("there is no account to sign in with"));
        };
        let mut record = records.hold(&account.user, Instant::now() + PATIENCE).await?;
        let credentials = Arc::new(self.credentials(account).await?);
        let is_kept = matches!(account.password, Password::Kept(_));
        if record.rejects(&credentials.password) {
            record.reject(&credentials.password, is_kept)?;
            return Err(rejected("earlier"));
        }

        let mut unknown =
            self.wanting("the proxy asks for a password only where it cannot be tried");
        let mut witnesses = self.witnesses().into_iter().peekable();
        while let Some((head, witness)) = witnesses.next() {
            if record.has_too_many_unanswered() {
                return Err(self.wanting(
                    "two attempts got no verdict, so the next waits half an hour unless you sign in again",
                ));
            }
            let proof = Proof::new(credentials.clone(), witness);
            let patience = if witnesses.peek().is_some() { PATIENCE } else { LAST_PATIENCE };
            match self.attempt(&proof, &head, &mut record, patience).await? {
                Verdict::NotAsked => {}
                Verdict::Unknown(error) => unknown = error,
                Verdict::Accepted => {
                    record.answered()?;
                    gate.proven(own, self.scheme, proof.clone());
                    return Ok(proof);
                }
                Verdict::Rejected => {
                    record.reject(&credentials.password, is_kept)?;
                    return Err(rejected("just now"));
                }
            }
        }
        Err(unknown)
    }

    /// Each is a request's head and its host. The client's own comes last.
    fn witnesses(&self) -> Vec<(Vec<u8>, Endpoint)> {
        let hosts = self.dialer.gate.witnesses(self.trip(&self.target)).into_iter();
        let mut witnesses: Vec<_> =
            hosts.map(|host| (connect_head(&host).into_bytes(), host)).collect();
        let is_tunnel = self.rehearsal.starts_with(b"CONNECT");
        if !is_tunnel || witnesses.iter().all(|(_, host)| *host != self.target) {
            witnesses.push((self.rehearsal.clone(), self.target.clone()));
        }
        witnesses
    }

    /// An error means that no password was sent.
    async fn attempt(
        &self,
        proof: &Proof,
        head: &[u8],
        record: &mut Record,
        patience: Duration,
    ) -> Result<Verdict, DialError> {
        let (dialer, trip) = (&self.dialer, self.trip(&proof.witness));
        let trail = &mut Trail::until(Instant::now() + patience);
        let mut link = dialer.open(trip, trail).await?;
        if self.scheme == Scheme::Socks {
            if !within(trail.deadline, socks::greet(&mut link.wire, true)).await? {
                return Ok(Verdict::NotAsked);
            }
            record.attempting()?;
            return Ok(
                match within(trail.deadline, socks::sign_in(&mut link.wire, &proof.credentials))
                    .await
                {
                    Ok(true) => Verdict::Accepted,
                    Ok(false) => Verdict::Rejected,
                    Err(error) => Verdict::Unknown(error),
                },
            );
        }

        let method = if head.starts_with(b"CONNECT") { "CONNECT" } else { "HEAD" };
        let ask = Ask { method, head, body: b"" };
        if !send(&mut link, trip, ask, "", trail).await.is_ok_and(|answer| answer.status == 407) {
            return Ok(Verdict::NotAsked);
        }
        // A proxy that hangs up after its 407 must not seem to hang up on the password.
        let mut link = dialer.open(trip, trail).await?;
        let pass = (self.scheme, Some(proof.clone()));
        let Opening::Header(line) = dialer.open_as(&pass, &mut link, trip, ask, trail).await?
        else {
            return Ok(Verdict::NotAsked);
        };
        record.attempting()?;
        Ok(match send(&mut link, trip, ask, &line, trail).await {
            Ok(answer) => Verdict::of(&answer, method == "CONNECT" || answer.is_proxy_error()),
            Err(failure) => Verdict::Unknown(failure.into()),
        })
    }

    async fn credentials(&self, account: &Account) -> Result<Credentials, DialError> {
        let password = match &account.password {
            Password::Given(password) => password.clone(),
            Password::Kept(look_up) => look_up().await.map_err(|reason| self.wanting(&reason))?,
        };
        Ok(Credentials { user: account.user.clone(), password })
    }

    fn trip<'a>(&'a self, target: &'a Endpoint) -> Trip<'a> {
        let Self { way, proxy_trust, login, .. } = self;
        Trip { target, way, proxy_trust, login: login.as_ref(), guard: None }
    }

    fn wanting(&self, reason: &str) -> DialError {
        DialError::new(
            Fault::SignInRequired { schemes: vec![self.scheme.name().to_owned()] },
            reason,
        )
    }
}

impl Verdict {
    /// A 403 or a 503 is about the host, and comes only to someone who has signed in. tinyproxy says 401
    /// for a wrong password, and a gateway may send one to its login page.
    fn of(answer: &ResponseHead, is_the_proxys: bool) -> Self {
        match answer.status {
            407 => Self::Rejected,
            401 if is_the_proxys => Self::Rejected,
            300..=399 if is_the_proxys => Self::Unknown(answer.refusal()),
            _ => Self::Accepted,
        }
    }
}

fn rejected(when: &str) -> DialError {
    let detail = format!("it was rejected {when}, and is not sent again until you give a new one");
    DialError::new(Fault::PasswordRejected, detail)
}
