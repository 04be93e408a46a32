//! Sends one request to a proxy, as often as signing in takes.

use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::route::attempt::{Failure, FailureKind};
use tokio::time::Instant;

use super::accounts::SchemeKey;
use super::exchange::{Prepared, header, send};
use super::permit::{Identity, Permit};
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
const STALE_AFTER: Duration = Duration::from_millis(250);
/// How long a ticket's success elsewhere explains a 407 for one host.
const TICKET_SUCCESS_TTL: Duration = Duration::from_secs(60);

/// One request on its way through a proxy's sign-in.
struct Exchange<'a> {
    dialer: &'a Dialer,
    conn: &'a mut HopConnection,
    dial: DialRequest<'a>,
    request: ProxyRequest<'a>,
    recorder: &'a mut HopRecorder,
    started: Instant,
}

impl Dialer {
    /// Sends a request to an HTTP proxy, and gives the first answer that is not about the sign-in.
    pub async fn send_request(
        &self,
        conn: &mut HopConnection,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<ResponseHead, Failure> {
        Exchange { dialer: self, conn, dial, request, recorder, started: Instant::now() }
            .run()
            .await
    }

    /// Signs in ahead of a request whose body can be sent only once. Gives the header line for it, and the
    /// permit that its answer has to settle.
    pub async fn authorize(
        &self,
        conn: &mut HopConnection,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<(String, Option<Permit>), Failure> {
        let head = request.as_head_request();
        let request = ProxyRequest { method: "HEAD", head: &head, body: b"" };
        Exchange { dialer: self, conn, dial, request, recorder, started: Instant::now() }
            .authorize()
            .await
    }

    /// The SOCKS5 handshake. `target` is the trip's, by address if the proxy is not to look it up.
    pub(crate) async fn socks(
        &self,
        conn: &mut HopConnection,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        target: &Endpoint,
        deadline: Instant,
    ) -> Result<(), DialError> {
        let (auth, started) = (dial.auth.filter(|auth| auth.account.is_some()), Instant::now());
        if socks::greet(&mut conn.wire, auth.is_some()).await?
            && let Some(auth) = auth
        {
            let identity = self.identity(auth, Scheme::Socks, conn, dial)?;
            let (permit, credentials) = loop {
                let mut permit = self.admit(&identity, dial, request, started, deadline).await?;
                let credentials = permit.credentials().await?;
                if permit.start_sending(true) {
                    break (permit, credentials);
                }
            };
            let is_accepted = socks::authenticate(&mut conn.wire, &credentials).await?;
            permit.settle_as(if is_accepted { Verdict::Accepted } else { Verdict::Rejected });
            if !is_accepted {
                return Err(rejected());
            }
        }
        socks::connect(&mut conn.wire, target).await
    }
}

impl Exchange<'_> {
    async fn run(&mut self) -> Result<ResponseHead, Failure> {
        let Some(auth) = self.dial.auth else {
            let response = self.send("").await?;
            return if response.status == 407 {
                Err(self.fail(response.refusal()))
            } else {
                Ok(response)
            };
        };
        let (prepared, permit) = self.open_unasked(auth).await?;
        let mut used = permit.as_ref().map(|permit| permit.identity.scheme);
        if used.is_none() && matches!(prepared, Prepared::Header(_)) {
            used = Some(Scheme::Kerberos);
        }
        let challenge = match self.finish(prepared, permit, used).await? {
            Outcome::Answer(response) => return Ok(response),
            Outcome::Challenge(challenge) => challenge,
        };

        let offered: Vec<_> = challenge.challenges().map(|(name, _)| name).collect();
        if offers_strong(&offered) {
            self.dialer.note_strong(auth, self.conn, self.dial);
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
                        match self.finish(Prepared::Header(line), None, used).await? {
                            Outcome::Answer(response) => return Ok(response),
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
        let Some(auth) = self.dial.auth else { return Ok(Default::default()) };
        let (mut prepared, mut permit) = self.open_unasked(auth).await?;
        let may_be_challenged =
            auth.account.is_some() || self.dialer.has_offered_strong(auth, self.dial);
        if matches!(prepared, Prepared::Bare) && !self.conn.is_authenticated && may_be_challenged {
            drop(permit);
            let response = self.run().await?;
            self.dialer.ready_again(self.conn, &response, "HEAD", self.dial, self.recorder).await?;
            (prepared, permit) = self.open_unasked(auth).await?;
        }
        match prepared {
            Prepared::Header(line) => return Ok((line, permit)),
            Prepared::Answered(response) => {
                self.dialer
                    .ready_again(self.conn, &response, "HEAD", self.dial, self.recorder)
                    .await?;
            }
            Prepared::Bare | Prepared::Withdrawn => {}
        }
        Ok(Default::default())
    }

    /// Uses the scheme that last passed here. Whatever stands in its way, the request goes without a sign-in,
    /// since this host may need none.
    async fn open_unasked(
        &mut self,
        auth: &ProxyAuth,
    ) -> Result<(Prepared, Option<Permit>), Failure> {
        let Some(scheme) = self.usual_scheme().filter(|_| !self.conn.is_authenticated) else {
            return Ok((Prepared::Bare, None));
        };
        if scheme == Scheme::Kerberos {
            return Ok((self.ticket(auth).await.map_or(Prepared::Bare, Prepared::Header), None));
        }
        let host = self.dial.target;
        let identity = self.dialer.identity(auth, scheme, self.conn, self.dial).ok();
        let Some(identity) =
            identity.filter(|one| !one.with_session(|session| session.is_denied(host)))
        else {
            return Ok((Prepared::Bare, None));
        };
        // A leader's success has to mean something. NTLM's first message finds out whether the host needs a sign-in.
        let permit = if scheme == Scheme::Basic && !identity.with_session(|s| s.is_challenged(host))
        {
            identity.follow(host, self.dialer.purpose(self.dial), self.started)
        } else {
            self.admit(&identity).await.ok()
        };
        let Some(mut permit) = permit else { return Ok((Prepared::Bare, None)) };
        if permit.credentials().await.is_err() {
            return Ok((Prepared::Bare, None));
        }
        if self.started.elapsed() > STALE_AFTER && self.conn.is_closed() {
            self.reopen().await?;
        }
        Ok(match self.open_with_password(&mut permit).await? {
            prepared @ Prepared::Header(_) => (prepared, Some(permit)),
            // The proxy may be waiting for the rest of NTLM.
            Prepared::Withdrawn => self.reopen().await.map(|()| (Prepared::Bare, None))?,
            prepared => (prepared, None),
        })
    }

    async fn answer_challenge(
        &mut self,
        auth: &ProxyAuth,
        scheme: Scheme,
        mut rejections: usize,
    ) -> Result<ResponseHead, Failure> {
        let host = self.dial.target;
        loop {
            let identity = self.dialer.identity(auth, scheme, self.conn, self.dial);
            let identity = identity.map_err(|error| self.fail(error))?;
            identity.with_session(|session| session.note_challenge(host));
            if identity.with_session(|session| session.is_denied(host)) {
                let is_about_host = rejections == 0 || self.passes_elsewhere(&identity).await;
                return Err(self.fail(if is_about_host { denied() } else { rejected() }));
            }
            if rejections >= MAX_REJECTIONS {
                return Err(self.fail(rejected()));
            }
            let mut permit = self.admit(&identity).await.map_err(|error| self.fail(error))?;
            self.reopen().await?;
            let prepared = self.open_with_password(&mut permit).await?;
            let permit = matches!(prepared, Prepared::Header(_)).then_some(permit);
            if matches!(prepared, Prepared::Withdrawn) {
                continue;
            }
            let used = permit.as_ref().map(|_| scheme);
            match self.finish(prepared, permit, used).await? {
                Outcome::Answer(response) => return Ok(response),
                Outcome::Challenge(_) => rejections += 1,
            }
        }
    }

    /// Sends the request, and enters what the answer says about the sign-in.
    async fn finish(
        &mut self,
        prepared: Prepared,
        permit: Option<Permit>,
        used: Option<Scheme>,
    ) -> Result<Outcome, Failure> {
        let response = match prepared {
            Prepared::Header(line) => self.send(&line).await?,
            Prepared::Bare | Prepared::Withdrawn => self.send("").await?,
            Prepared::Answered(response) => response,
        };
        let mut verdict = Verdict::of(&response, self.request.is_tunnel());
        let identity = permit.as_ref().map(|permit| permit.identity.clone());
        if let Some(permit) = permit {
            verdict = permit.verdict_on(&response);
            permit.settle_as(verdict);
        }
        if let (Some(identity), Verdict::Suspect(_)) = (&identity, verdict) {
            self.dialer.check_in_background(identity, self.dial, self.request);
        }
        if response.status == 407 || used.is_some() && verdict == Verdict::Rejected {
            self.conn.is_authenticated = false;
            return Ok(Outcome::Challenge(response));
        }
        if let (Some(identity), Verdict::Refused(status)) = (identity, verdict)
            && !self.passes_elsewhere(&identity).await
        {
            // A request waits for a short outage to end, and then has the password checked.
            let passes_later = verdict.may_be_outage()
                && self.admit_anew(&identity).await.is_ok_and(|permit| permit.is_follower());
            if !passes_later {
                return Err(self.fail(in_doubt(status, self.dial.target)));
            }
        }
        if let Some(scheme) = used {
            self.conn.is_authenticated = scheme.binds_connection();
            let mut hints = self.dialer.accounts.hints();
            hints.schemes.extend(SchemeKey::of(self.dial).map(|key| (key, scheme)));
            if scheme == Scheme::Kerberos {
                hints.ticket_success = Some((self.dial.target.clone(), Instant::now()));
            }
        }
        Ok(Outcome::Answer(response))
    }

    async fn ticket(&mut self, auth: &ProxyAuth) -> Result<String, DialError> {
        self.dialer.check_ticket(auth, self.conn, self.dial)?;
        let token = kerberos::token(&first_hop(self.dial).host, self.recorder.deadline).await?;
        Ok(header(Scheme::Kerberos, &token))
    }

    /// Then a 407 for the ticket is about this host, and the password would fare no better.
    fn ticket_passes_elsewhere(&self) -> bool {
        let success = self.dialer.accounts.hints().ticket_success.clone();
        self.usual_scheme() == Some(Scheme::Kerberos)
            && success.is_some_and(|(host, at)| {
                host != *self.dial.target && at.elapsed() < TICKET_SUCCESS_TTL
            })
    }

    fn usual_scheme(&self) -> Option<Scheme> {
        self.dialer.accounts.hints().schemes.get(&SchemeKey::of(self.dial)?).copied()
    }

    async fn admit(&mut self, identity: &Identity) -> Result<Permit, DialError> {
        self.dialer
            .admit(identity, self.dial, self.request, self.started, self.recorder.deadline)
            .await
    }

    async fn admit_anew(&mut self, identity: &Identity) -> Result<Permit, DialError> {
        self.dialer
            .admit(identity, self.dial, self.request, Instant::now(), self.recorder.deadline)
            .await
    }

    async fn passes_elsewhere(&mut self, identity: &Identity) -> bool {
        self.dialer
            .passes_elsewhere(identity, self.dial, self.request, self.recorder.deadline)
            .await
    }

    async fn open_with_password(&mut self, permit: &mut Permit) -> Result<Prepared, Failure> {
        self.dialer
            .open_with_password(permit, self.conn, self.dial, self.request, self.recorder)
            .await
    }

    async fn send(&mut self, authorization: &str) -> Result<ResponseHead, Failure> {
        send(self.conn, self.dial, self.request, authorization, self.recorder).await
    }

    /// Some proxies hang up just after a 407, without saying that they will.
    async fn reopen(&mut self) -> Result<(), Failure> {
        *self.conn = self.dialer.open(self.dial, self.recorder).await?;
        Ok(())
    }

    fn fail(&mut self, error: DialError) -> Failure {
        self.recorder.fail_in(self.request.step(), self.dial.target, error)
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
