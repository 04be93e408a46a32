//! Sends one request to a proxy, as often as signing in takes.

use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::route::attempt::{Failure, FailureKind};
use tokio::time::Instant;

use super::accounts::SchemeKey;
use super::permit::{Permit, Signer};
use super::round::{Opening, header, send};
use super::verdict::Verdict;
use super::{ProxyAuth, ProxyRequest, first_hop, kerberos};
use crate::auth::scheme::{Scheme, choose, offers_strong};
use crate::dialer::{DialRequest, Dialer, HopConnection};
use crate::hop_recorder::{DialError, HopRecorder};
use crate::http::ResponseHead;
use crate::socks;

/// One rejection may be a stray. After the second the host is denied, or the budget is spent.
const MAX_REJECTIONS: usize = 2;
/// A proxy may have closed a link that has waited this long for its permit.
const LONG_WAIT: Duration = Duration::from_millis(250);
/// How long a ticket's success elsewhere explains a 407 for one host.
const TICKET_EVIDENCE: Duration = Duration::from_secs(60);

/// One request on its way through a proxy's sign-in.
struct Exchange<'a> {
    dialer: &'a Dialer,
    link: &'a mut HopConnection,
    trip: DialRequest<'a>,
    ask: ProxyRequest<'a>,
    recorder: &'a mut HopRecorder,
    started: Instant,
}

impl Dialer {
    /// Sends a request to an HTTP proxy, and gives the first answer that is not about the sign-in.
    pub async fn ask(
        &self,
        link: &mut HopConnection,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<ResponseHead, Failure> {
        Exchange { dialer: self, link, trip, ask, recorder, started: Instant::now() }.run().await
    }

    /// Signs in ahead of a request whose body can be sent only once. Gives the header line for it, and the
    /// permit that its answer has to settle.
    pub async fn authorize(
        &self,
        link: &mut HopConnection,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<(String, Option<Permit>), Failure> {
        let head = ask.as_head_request();
        let ask = ProxyRequest { method: "HEAD", head: &head, body: b"" };
        Exchange { dialer: self, link, trip, ask, recorder, started: Instant::now() }
            .authorize()
            .await
    }

    /// The SOCKS5 handshake. `target` is the trip's, by address if the proxy is not to look it up.
    pub(crate) async fn socks(
        &self,
        link: &mut HopConnection,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
        target: &Endpoint,
        deadline: Instant,
    ) -> Result<(), DialError> {
        let (auth, started) = (trip.auth.filter(|auth| auth.account.is_some()), Instant::now());
        if socks::greet(&mut link.wire, auth.is_some()).await?
            && let Some(auth) = auth
        {
            let signer = self.signer(auth, Scheme::Socks, link, trip)?;
            let (permit, credentials) = loop {
                let mut permit = self.admit(&signer, trip, ask, started, deadline).await?;
                let credentials = permit.credentials().await?;
                if permit.start_sending(true) {
                    break (permit, credentials);
                }
            };
            let is_accepted = socks::sign_in(&mut link.wire, &credentials).await?;
            permit.settle_as(if is_accepted { Verdict::Accepted } else { Verdict::Rejected });
            if !is_accepted {
                return Err(rejected());
            }
        }
        socks::connect(&mut link.wire, target).await
    }
}

impl Exchange<'_> {
    async fn run(&mut self) -> Result<ResponseHead, Failure> {
        let Some(auth) = self.trip.auth else {
            let answer = self.send("").await?;
            return if answer.status == 407 {
                Err(self.fail(answer.refusal()))
            } else {
                Ok(answer)
            };
        };
        let (opening, permit) = self.open_unasked(auth).await?;
        let mut used = permit.as_ref().map(|permit| permit.signer.scheme);
        if used.is_none() && matches!(opening, Opening::Header(_)) {
            used = Some(Scheme::Kerberos);
        }
        let challenge = match self.finish(opening, permit, used).await? {
            Outcome::Answer(answer) => return Ok(answer),
            Outcome::Challenge(challenge) => challenge,
        };

        let offered: Vec<_> = challenge.challenges().map(|(name, _)| name).collect();
        if offers_strong(&offered) {
            self.dialer.note_strong(auth, self.link, self.trip);
        }
        let mut schemes = choose(&offered, auth.methods);
        // A 401 need not repeat the offer.
        schemes.extend(used.filter(|_| challenge.status != 407));
        let mut error = challenge.refusal();
        if schemes.contains(&Scheme::Kerberos) {
            if used != Some(Scheme::Kerberos) {
                match self.ticket(auth).await {
                    Ok(line) => {
                        self.reopen().await?;
                        used = Some(Scheme::Kerberos);
                        match self.finish(Opening::Header(line), None, used).await? {
                            Outcome::Answer(answer) => return Ok(answer),
                            Outcome::Challenge(_) => {}
                        }
                    }
                    Err(why) if why.fault == FailureKind::ProxyUnconfirmed => error = why,
                    Err(why) => error.detail += &format!("; {why}"),
                }
            }
            if used == Some(Scheme::Kerberos) && self.ticket_passes_elsewhere() {
                return Err(self.fail(denied()));
            }
        }
        match schemes.into_iter().find(|scheme| scheme.uses_password()) {
            Some(scheme) => {
                let rejections = usize::from(used.is_some_and(Scheme::uses_password));
                self.answer_challenge(auth, scheme, rejections).await
            }
            None => Err(self.fail(error)),
        }
    }

    async fn authorize(&mut self) -> Result<(String, Option<Permit>), Failure> {
        let Some(auth) = self.trip.auth else { return Ok(Default::default()) };
        let (mut opening, mut permit) = self.open_unasked(auth).await?;
        let may_be_challenged =
            auth.account.is_some() || self.dialer.has_offered_strong(auth, self.trip);
        if matches!(opening, Opening::Bare) && !self.link.is_signed_in && may_be_challenged {
            drop(permit);
            let answer = self.run().await?;
            self.dialer.ready_again(self.link, &answer, "HEAD", self.trip, self.recorder).await?;
            (opening, permit) = self.open_unasked(auth).await?;
        }
        match opening {
            Opening::Header(line) => return Ok((line, permit)),
            Opening::Answered(answer) => {
                self.dialer
                    .ready_again(self.link, &answer, "HEAD", self.trip, self.recorder)
                    .await?;
            }
            Opening::Bare | Opening::Withdrawn => {}
        }
        Ok(Default::default())
    }

    /// Uses the scheme that last passed here. Whatever stands in its way, the request goes without a sign-in,
    /// since this host may need none.
    async fn open_unasked(
        &mut self,
        auth: &ProxyAuth,
    ) -> Result<(Opening, Option<Permit>), Failure> {
        let Some(scheme) = self.usual_scheme().filter(|_| !self.link.is_signed_in) else {
            return Ok((Opening::Bare, None));
        };
        if scheme == Scheme::Kerberos {
            return Ok((self.ticket(auth).await.map_or(Opening::Bare, Opening::Header), None));
        }
        let host = self.trip.target;
        let signer = self.dialer.signer(auth, scheme, self.link, self.trip).ok();
        let Some(signer) =
            signer.filter(|one| !one.with_session(|session| session.is_denied(host)))
        else {
            return Ok((Opening::Bare, None));
        };
        // A leader's success has to mean something. NTLM's first message finds out whether the host needs a sign-in.
        let permit = if scheme == Scheme::Basic && !signer.with_session(|s| s.is_challenged(host)) {
            signer.follow(host, self.dialer.purpose(self.trip), self.started)
        } else {
            self.admit(&signer).await.ok()
        };
        let Some(mut permit) = permit else { return Ok((Opening::Bare, None)) };
        if permit.credentials().await.is_err() {
            return Ok((Opening::Bare, None));
        }
        if self.started.elapsed() > LONG_WAIT && self.link.is_closed() {
            self.reopen().await?;
        }
        Ok(match self.open_with_password(&mut permit).await? {
            opening @ Opening::Header(_) => (opening, Some(permit)),
            // The proxy may be waiting for the rest of NTLM.
            Opening::Withdrawn => self.reopen().await.map(|()| (Opening::Bare, None))?,
            opening => (opening, None),
        })
    }

    async fn answer_challenge(
        &mut self,
        auth: &ProxyAuth,
        scheme: Scheme,
        mut rejections: usize,
    ) -> Result<ResponseHead, Failure> {
        let host = self.trip.target;
        loop {
            let signer = self.dialer.signer(auth, scheme, self.link, self.trip);
            let signer = signer.map_err(|error| self.fail(error))?;
            signer.with_session(|session| session.note_challenge(host));
            if signer.with_session(|session| session.is_denied(host)) {
                let is_about_host = rejections == 0 || self.passes_elsewhere(&signer).await;
                return Err(self.fail(if is_about_host { denied() } else { rejected() }));
            }
            if rejections >= MAX_REJECTIONS {
                return Err(self.fail(rejected()));
            }
            let mut permit = self.admit(&signer).await.map_err(|error| self.fail(error))?;
            self.reopen().await?;
            let opening = self.open_with_password(&mut permit).await?;
            let permit = matches!(opening, Opening::Header(_)).then_some(permit);
            if matches!(opening, Opening::Withdrawn) {
                continue;
            }
            let used = permit.as_ref().map(|_| scheme);
            match self.finish(opening, permit, used).await? {
                Outcome::Answer(answer) => return Ok(answer),
                Outcome::Challenge(_) => rejections += 1,
            }
        }
    }

    /// Sends the request, and enters what the answer says about the sign-in.
    async fn finish(
        &mut self,
        opening: Opening,
        permit: Option<Permit>,
        used: Option<Scheme>,
    ) -> Result<Outcome, Failure> {
        let answer = match opening {
            Opening::Header(line) => self.send(&line).await?,
            Opening::Bare | Opening::Withdrawn => self.send("").await?,
            Opening::Answered(answer) => answer,
        };
        let mut verdict = Verdict::of(&answer, self.ask.is_tunnel());
        let signer = permit.as_ref().map(|permit| permit.signer.clone());
        if let Some(permit) = permit {
            verdict = permit.verdict_on(&answer);
            permit.settle_as(verdict);
        }
        if let (Some(signer), Verdict::Suspect(_)) = (&signer, verdict) {
            self.dialer.check_in_background(signer, self.trip, self.ask);
        }
        if answer.status == 407 || used.is_some() && verdict == Verdict::Rejected {
            self.link.is_signed_in = false;
            return Ok(Outcome::Challenge(answer));
        }
        if let (Some(signer), Verdict::Refused(status)) = (signer, verdict)
            && !self.passes_elsewhere(&signer).await
        {
            // A request waits for a short outage to end, and then has the password checked.
            let passes_later = verdict.may_be_outage()
                && self.admit_anew(&signer).await.is_ok_and(|permit| permit.is_follower());
            if !passes_later {
                return Err(self.fail(in_doubt(status, self.trip.target)));
            }
        }
        if let Some(scheme) = used {
            self.link.is_signed_in = scheme.binds_connection();
            let mut hints = self.dialer.accounts.hints();
            hints.schemes.extend(SchemeKey::of(self.trip).map(|key| (key, scheme)));
            if scheme == Scheme::Kerberos {
                hints.ticket_success = Some((self.trip.target.clone(), Instant::now()));
            }
        }
        Ok(Outcome::Answer(answer))
    }

    async fn ticket(&mut self, auth: &ProxyAuth) -> Result<String, DialError> {
        self.dialer.check_ticket(auth, self.link, self.trip)?;
        let token = kerberos::token(&first_hop(self.trip).host, self.recorder.deadline).await?;
        Ok(header(Scheme::Kerberos, &token))
    }

    /// Then a 407 for the ticket is about this host, and the password would fare no better.
    fn ticket_passes_elsewhere(&self) -> bool {
        let success = self.dialer.accounts.hints().ticket_success.clone();
        self.usual_scheme() == Some(Scheme::Kerberos)
            && success.is_some_and(|(host, at)| {
                host != *self.trip.target && at.elapsed() < TICKET_EVIDENCE
            })
    }

    fn usual_scheme(&self) -> Option<Scheme> {
        self.dialer.accounts.hints().schemes.get(&SchemeKey::of(self.trip)?).copied()
    }

    async fn admit(&mut self, signer: &Signer) -> Result<Permit, DialError> {
        self.dialer.admit(signer, self.trip, self.ask, self.started, self.recorder.deadline).await
    }

    async fn admit_anew(&mut self, signer: &Signer) -> Result<Permit, DialError> {
        self.dialer.admit(signer, self.trip, self.ask, Instant::now(), self.recorder.deadline).await
    }

    async fn passes_elsewhere(&mut self, signer: &Signer) -> bool {
        self.dialer.passes_elsewhere(signer, self.trip, self.ask, self.recorder.deadline).await
    }

    async fn open_with_password(&mut self, permit: &mut Permit) -> Result<Opening, Failure> {
        self.dialer.open_with_password(permit, self.link, self.trip, self.ask, self.recorder).await
    }

    async fn send(&mut self, authorization: &str) -> Result<ResponseHead, Failure> {
        send(self.link, self.trip, self.ask, authorization, self.recorder).await
    }

    /// Some proxies hang up just after a 407, without saying that they will.
    async fn reopen(&mut self) -> Result<(), Failure> {
        *self.link = self.dialer.open(self.trip, self.recorder).await?;
        Ok(())
    }

    fn fail(&mut self, error: DialError) -> Failure {
        self.recorder.fail_in(self.ask.step(), self.trip.target, error)
    }
}

/// How one sending of the request ended.
enum Outcome {
    Answer(ResponseHead),
    /// The proxy wants a sign-in, or another one.
    Challenge(ResponseHead),
}

fn denied() -> DialError {
    DialError::new(FailureKind::ProxyStatus(407), "407 for this host, while others pass")
}

fn rejected() -> DialError {
    let advice = "if it has changed, sign in again with `clearway login`";
    DialError::new(FailureKind::PasswordRejected, format!("the password was rejected; {advice}"))
}

fn in_doubt(status: u16, host: &Endpoint) -> DialError {
    let about_host = if status >= 500 { "is unreachable" } else { "is forbidden" };
    let detail = format!(
        "the proxy answered {status}: either the password is wrong, or {host} {about_host}; \
         if the password has changed, sign in again with `clearway login`"
    );
    DialError::new(FailureKind::PasswordInDoubt, detail)
}
