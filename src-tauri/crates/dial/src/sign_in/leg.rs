//! One request to a proxy, and what each scheme sends with it or before it.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::attempt::{Failure, Fault};
use clearway_core::proxy_url::Credentials;
use clearway_core::sign_in::Scheme;

use super::{Ask, Pass, Proof, first_hop, kerberos, ntlm};
use crate::dialer::{Dialer, Link, Trip};
use crate::http::ResponseHead;
use crate::trail::{DialError, Trail};

/// How a request begins.
pub(crate) enum Opening {
    /// It is sent with this `Proxy-Authorization` line.
    Header(String),
    /// It is sent with none.
    Bare,
    /// It was NTLM's first leg, and the proxy let it through or would not go on.
    Answered(ResponseHead),
}

impl Dialer {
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
        let Some(credentials @ Credentials { user, password }) =
            proof.as_ref().map(|proof| &*proof.credentials)
        else {
            let token = kerberos::token(&first_hop(trip).host, trail.deadline).await;
            return Ok(token.map_or(Opening::Bare, |token| Opening::Header(line(&token))));
        };
        if *scheme == Scheme::Basic {
            return Ok(Opening::Header(line(format!("{user}:{}", password.expose()).as_bytes())));
        }

        let (hello, finish) =
            ntlm::begin(credentials, *scheme, &first_hop(trip).host).map_err(|e| trail.fail(e))?;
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
                    return Ok(Opening::Bare);
                }
                finish(&challenge)
                    .map(|token| Opening::Header(line(&token)))
                    .map_err(|e| trail.fail(e))
            }
            Some(_) => Err(trail
                .fail(DialError::new(Fault::Closed, "the proxy hung up in the middle of NTLM"))),
            None if answer.status == 407 => Err(trail.fail(answer.refusal())),
            None if is_own => Ok(Opening::Answered(answer)),
            None => {
                self.ready_again(link, &answer, "HEAD", trip, trail).await?;
                Ok(Opening::Bare)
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
