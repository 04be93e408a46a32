//! Asking a proxy that may want a sign-in. `docs/relay.md` has the rules that keep an account from locking.

mod gate;
mod kerberos;
mod ntlm;
mod proof;
mod record;

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::attempt::{Failure, Fault, Step};
use clearway_core::endpoint::Endpoint;
use clearway_core::proxy_url::Credentials;
use clearway_core::secret::Secret;
use clearway_core::sign_in::{Means, Scheme, choose, offers_strong};
use futures_util::future::BoxFuture;

pub(crate) use self::gate::{Gate, Proof};
pub use self::record::{Record, Records};
use crate::dialer::{Dialer, Link, Trip};
use crate::http::ResponseHead;
use crate::trail::{DialError, Trail};

/// Who signs in, and with what.
#[derive(Clone)]
pub struct Login {
    pub means: Means,
    pub account: Option<Account>,
}

#[derive(Clone)]
pub struct Account {
    pub user: String,
    pub password: Password,
}

#[derive(Clone)]
pub enum Password {
    Given(Secret),
    /// Asked for when it has to be proven. An error says why there is none.
    Kept(Arc<dyn Fn() -> BoxFuture<'static, Result<Secret, String>> + Send + Sync>),
}

/// A request for a proxy.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub method: &'a str,
    /// All of the head but its last, empty line.
    pub head: &'a [u8],
    pub body: &'a [u8],
}

/// How a request begins.
pub(crate) enum Opening {
    /// It is sent with this `Proxy-Authorization` line.
    Header(String),
    /// It was NTLM's first leg, and the proxy let it through or would not go on.
    Answered(ResponseHead),
}

/// A scheme, with the proven password if it takes one.
type Pass = (Scheme, Option<Proof>);

impl Login {
    /// As a client has it whose proxy URL holds a user and password.
    pub fn of_url(credentials: &Credentials) -> Self {
        let (user, password) = (credentials.user.clone(), credentials.password.clone());
        Self {
            means: Means::BasicOnly,
            account: Some(Account { user, password: Password::Given(password) }),
        }
    }
}

impl Ask<'_> {
    fn step(self) -> Step {
        if self.method == "CONNECT" { Step::Connect } else { Step::Http }
    }

    /// The head of a HEAD for the same URL, which can be sent any number of times and does no harm.
    pub fn rehearsal(self) -> Vec<u8> {
        if self.method == "CONNECT" {
            return self.head.to_vec();
        }
        let mut lines = self.head.split_inclusive(|&byte| byte == b'\n');
        let start = lines.next().and_then(|line| line.get(self.method.len()..)).unwrap_or_default();
        let host =
            lines.find(|line| line.get(..5).is_some_and(|n| n.eq_ignore_ascii_case(b"host:")));
        [b"HEAD", start, host.unwrap_or_default(), b"Proxy-Connection: keep-alive\r\n"].concat()
    }
}

impl Dialer {
    /// Sends a request to an HTTP proxy, as often as signing in takes, and gives the first answer but a 407.
    pub async fn ask(
        &self,
        link: &mut Link,
        trip: Trip<'_>,
        ask: Ask<'_>,
        trail: &mut Trail,
    ) -> Result<ResponseHead, Failure> {
        let mut pass = self.gate.habit(trip).filter(|_| !link.is_signed_in);
        // Each round that ends in a 407 is one challenge, one doubt or one failed scheme.
        let mut untried: Option<Vec<Scheme>> = None;
        let mut doubted = false;
        loop {
            let answer = self.send_as(pass.as_ref(), link, trip, ask, trail).await?;
            if answer.status != 407 {
                pass.into_iter().for_each(|pass| self.note_pass(pass, link, trip, ask));
                return Ok(answer);
            }
            link.is_signed_in = false;
            let (Some(login), false) = (trip.login, self.gate.is_denied(trip)) else {
                return Err(trail.fail(self.refusal(trip, &answer)));
            };
            let next = match pass.take() {
                Some((scheme, Some(used))) if !doubted => {
                    doubted = true;
                    let again = self.reconsider(trip, scheme, &used, ask, trail).await?;
                    again.map(|proof| (scheme, Some(proof)))
                }
                Some((_, Some(_))) => None,
                Some((_, None)) if self.gate.has_passed_lately(trip) => None,
                failed => {
                    let offered: Vec<_> = answer.challenges().map(|(name, _)| name).collect();
                    let was_strong = self.gate.was_strong(trip, offers_strong(&offered));
                    let untried =
                        untried.get_or_insert_with(|| choose(&offered, login.means, was_strong));
                    untried
                        .retain(|&scheme| failed.as_ref().is_none_or(|failed| failed.0 != scheme));
                    Some(self.first_usable(untried, trip, &answer, ask, trail).await?)
                }
            };
            if next.is_none() {
                self.gate.deny(trip);
                return Err(trail.fail(self.refusal(trip, &answer)));
            }
            pass = next;
            self.ready_again(link, &answer, ask.method, trip, trail).await?;
        }
    }

    /// Signs in ahead of a request whose body can be sent only once, and gives the header line for it.
    pub async fn authorize(
        &self,
        link: &mut Link,
        trip: Trip<'_>,
        ask: Ask<'_>,
        trail: &mut Trail,
    ) -> Result<String, Failure> {
        let head = ask.rehearsal();
        let rehearsal = Ask { method: "HEAD", head: &head, body: b"" };
        if self.gate.habit(trip).is_none() && !link.is_signed_in && self.gate.may_challenge(trip) {
            let answer = self.ask(link, trip, rehearsal, trail).await?;
            self.ready_again(link, &answer, "HEAD", trip, trail).await?;
        }
        let Some(pass) = self.gate.habit(trip).filter(|_| !link.is_signed_in) else {
            return Ok(String::new());
        };
        match self.open_as(&pass, link, trip, rehearsal, trail).await? {
            Opening::Header(line) => Ok(line),
            Opening::Answered(answer) => {
                self.ready_again(link, &answer, "HEAD", trip, trail).await.map(|()| String::new())
            }
        }
    }

    /// To be told of a 407 to what [`Self::authorize`] prepared.
    pub fn doubt(&self, trip: Trip<'_>) {
        self.gate.doubt(trip, None);
    }

    fn note_pass(&self, (scheme, proof): Pass, link: &mut Link, trip: Trip<'_>, ask: Ask<'_>) {
        link.is_signed_in = scheme.binds_connection();
        self.gate.passed(trip, scheme, proof, ask.method == "CONNECT");
    }

    /// The best of the schemes that there is a ticket or a proven password for.
    async fn first_usable(
        &self,
        untried: &mut Vec<Scheme>,
        trip: Trip<'_>,
        challenge: &ResponseHead,
        ask: Ask<'_>,
        trail: &mut Trail,
    ) -> Result<Pass, Failure> {
        let mut refusal = challenge.refusal();
        if untried.is_empty() && self.gate.holds_back_basic(trip, challenge) {
            refusal.detail += "; it used to offer more than Basic, so set allow_basic to send the password in clear";
        }
        while !untried.is_empty() {
            let scheme = untried.remove(0);
            if scheme.uses_password() {
                let proof = self.prove(trip, scheme, ask, trail.deadline).await;
                return proof.map(|proof| (scheme, Some(proof))).map_err(|error| trail.fail(error));
            }
            match kerberos::token(&first_hop(trip).host, trail.deadline).await {
                Ok(_) => return Ok((scheme, None)),
                Err(error) => refusal.detail += &format!("; {error}"),
            }
        }
        Err(trail.fail(refusal))
    }

    fn refusal(&self, trip: Trip<'_>, answer: &ResponseHead) -> DialError {
        match self.gate.is_denied(trip) {
            true => DialError::new(Fault::ProxyStatus(407), "407 for this host, while others pass"),
            false => answer.refusal(),
        }
    }

    /// One round: the request once, with whatever has to go before it.
    pub(crate) async fn send_as(
        &self,
        pass: Option<&Pass>,
        link: &mut Link,
        trip: Trip<'_>,
        ask: Ask<'_>,
        trail: &mut Trail,
    ) -> Result<ResponseHead, Failure> {
        let line = match pass {
            Some(pass) => match self.open_as(pass, link, trip, ask, trail).await? {
                Opening::Header(line) => line,
                Opening::Answered(answer) => return Ok(answer),
            },
            None => String::new(),
        };
        send(link, trip, ask, &line, trail).await
    }

    pub(crate) async fn open_as(
        &self,
        (scheme, proof): &Pass,
        link: &mut Link,
        trip: Trip<'_>,
        ask: Ask<'_>,
        trail: &mut Trail,
    ) -> Result<Opening, Failure> {
        let line = |token: &[u8]| {
            format!("Proxy-Authorization: {} {}\r\n", scheme.name(), BASE64_STANDARD.encode(token))
        };
        let Some(Credentials { user, password }) = proof.as_ref().map(|proof| &*proof.credentials)
        else {
            // Without a ticket any more, the proxy's 407 leads to the next scheme.
            let token = kerberos::token(&first_hop(trip).host, trail.deadline).await;
            return Ok(Opening::Header(token.map(|token| line(&token)).unwrap_or_default()));
        };
        if *scheme == Scheme::Basic {
            return Ok(Opening::Header(line(format!("{user}:{}", password.expose()).as_bytes())));
        }

        let (handshake, hello) =
            ntlm::Handshake::begin(user, password).map_err(|e| trail.fail(e))?;
        // A proxy may let the first leg through, so a request with a body is not that leg.
        let is_own = ask.body.is_empty();
        let head = if is_own { Cow::Borrowed(ask.head) } else { Cow::Owned(ask.rehearsal()) };
        let first =
            Ask { method: if is_own { ask.method } else { "HEAD" }, head: &head, body: b"" };
        let answer = send(link, trip, first, &line(&hello), trail).await?;
        let own = answer.challenges().find(|(name, _)| name.eq_ignore_ascii_case(scheme.name()));
        let challenge = own.and_then(|(_, token)| BASE64_STANDARD.decode(token).ok());
        match challenge.filter(|challenge| answer.status == 407 && !challenge.is_empty()) {
            Some(challenge) if link.finish(&answer, first.method, trail.deadline).await => {
                if proof.as_ref().is_some_and(Proof::is_doubted) {
                    return Ok(Opening::Header(String::new()));
                }
                handshake
                    .finish(&challenge)
                    .map(|token| Opening::Header(line(&token)))
                    .map_err(|e| trail.fail(e))
            }
            Some(_) => Err(trail
                .fail(DialError::new(Fault::Closed, "the proxy hung up in the middle of NTLM"))),
            None if answer.status == 407 => Err(trail.fail(answer.refusal())),
            None if is_own => Ok(Opening::Answered(answer)),
            None => {
                self.ready_again(link, &answer, "HEAD", trip, trail).await?;
                Ok(Opening::Header(String::new()))
            }
        }
    }

    /// Makes the link fit for another request, by a new connection if the proxy ends this one.
    pub(crate) async fn ready_again(
        &self,
        link: &mut Link,
        answer: &ResponseHead,
        method: &str,
        trip: Trip<'_>,
        trail: &mut Trail,
    ) -> Result<(), Failure> {
        if !link.finish(answer, method, trail.deadline).await || link.is_closed() {
            *link = self.open(trip, trail).await?;
        }
        Ok(())
    }
}

pub(crate) async fn send(
    link: &mut Link,
    trip: Trip<'_>,
    ask: Ask<'_>,
    authorization: &str,
    trail: &mut Trail,
) -> Result<ResponseHead, Failure> {
    let request = [ask.head, authorization.as_bytes(), b"\r\n", ask.body].concat();
    let answer = trail.step(ask.step(), trip.target, link.wire.ask(&request)).await?;
    trail.note(String::from_utf8_lossy(answer.status_text()));
    Ok(answer)
}

fn first_hop<'a>(trip: Trip<'a>) -> &'a Endpoint {
    trip.way.proxy().map_or(trip.target, |proxy| &proxy.endpoint)
}
