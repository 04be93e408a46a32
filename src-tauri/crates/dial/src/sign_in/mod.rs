//! Asking a proxy that may want a sign-in. `docs/relay.md` has the rules that keep an account from locking.

mod gate;
mod kerberos;
mod leg;
mod ntlm;
mod proof;
mod record;
#[cfg(windows)]
mod sign_on;

use std::sync::Arc;

use clearway_core::attempt::{Failure, Fault, Step};
use clearway_core::endpoint::Endpoint;
use clearway_core::proxy_url::Credentials;
use clearway_core::secret::Secret;
use clearway_core::sign_in::{Means, Scheme, choose, offers_strong};
use futures_util::future::BoxFuture;

pub(crate) use self::gate::{Gate, Proof};
use self::leg::{Opening, send};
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
            let opening = match &pass {
                Some(pass) => self.open_as(pass, link, trip, ask, trail).await?,
                None => Opening::Bare,
            };
            // With no ticket any more nothing was tried, and a 407 is a challenge like the first.
            pass.take_if(|(_, proof)| proof.is_none() && matches!(opening, Opening::Bare));
            let answer = match opening {
                Opening::Header(line) => send(link, trip, ask, &line, trail).await?,
                Opening::Bare => send(link, trip, ask, "", trail).await?,
                Opening::Answered(answer) => answer,
            };
            let is_the_proxys = ask.method == "CONNECT" || answer.is_proxy_error();
            if answer.status != 407 && !(answer.status == 401 && is_the_proxys && pass.is_some()) {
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
            // Some proxies hang up just after a 407, without saying that they will.
            *link = self.open(trip, trail).await?;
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
            Opening::Bare => Ok(String::new()),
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
}

fn first_hop<'a>(trip: Trip<'a>) -> &'a Endpoint {
    trip.way.proxy().map_or(trip.target, |proxy| &proxy.endpoint)
}
