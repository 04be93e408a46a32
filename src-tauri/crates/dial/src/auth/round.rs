//! One request to a proxy, and what each scheme sends with it or before it.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::proxy::url::Credentials;
use clearway_core::route::attempt::{Failure, FailureKind};

use super::accounts::SchemeKey;
use super::permit::Permit;
use super::{ProxyRequest, first_hop, ntlm};
use crate::auth::scheme::Scheme;
use crate::dialer::{DialRequest, Dialer, HopConnection};
use crate::hop_recorder::{DialError, HopRecorder};
use crate::http::ResponseHead;

/// How a request begins.
pub(super) enum Opening {
    /// It is sent with this `Proxy-Authorization` line.
    Header(String),
    /// It is sent with none.
    Bare,
    /// It was NTLM's first leg, and the proxy let it through or would not go on.
    Answered(ResponseHead),
    /// Another attempt has failed meanwhile, so this one needs a new permit.
    Withdrawn,
}

impl Dialer {
    /// The permit counts as used only with [`Opening::Header`].
    pub(super) async fn open_with_password(
        &self,
        permit: &mut Permit,
        link: &mut HopConnection,
        trip: DialRequest<'_>,
        ask: ProxyRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<Opening, Failure> {
        let mut fail = |error| recorder.fail_in(ask.step(), trip.target, error);
        // The link may be newer than the one on which the proxy was judged, and lead somewhere else.
        self.recheck_consent(&mut permit.signer, link, trip).map_err(&mut fail)?;
        let credentials = permit.credentials().await.map_err(&mut fail)?;
        let (scheme, Credentials { user, password }) = (permit.signer.scheme, &*credentials);
        let mut attempt = |token: &[u8]| {
            let may_send = permit.start_sending(ask.is_tunnel());
            if may_send { Opening::Header(header(scheme, token)) } else { Opening::Withdrawn }
        };
        if scheme == Scheme::Basic {
            return Ok(attempt(format!("{user}:{}", password.expose()).as_bytes()));
        }

        let (hello, finish) =
            ntlm::begin(&credentials, scheme, &first_hop(trip).host).map_err(fail)?;
        // A proxy may let the first leg through, so a request with a body is not that leg.
        let is_own = ask.body.is_empty();
        let head = if is_own { Cow::Borrowed(ask.head) } else { Cow::Owned(ask.as_head_request()) };
        let first = ProxyRequest {
            method: if is_own { ask.method } else { "HEAD" },
            head: &head,
            body: b"",
        };
        let answer = send(link, trip, first, &header(scheme, &hello), recorder).await?;
        let own = answer.challenges().find(|(name, _)| name.eq_ignore_ascii_case(scheme.name()));
        let challenge = own.and_then(|(_, token)| BASE64_STANDARD.decode(token).ok());
        match challenge.filter(|challenge| answer.status == 407 && !challenge.is_empty()) {
            Some(challenge) if link.finish(&answer, first.method, recorder.deadline).await => {
                finish(&challenge).map(|token| attempt(&token)).map_err(|e| recorder.fail(e))
            }
            Some(_) => Err(recorder.fail(DialError::new(
                FailureKind::Closed,
                "the proxy hung up in the middle of NTLM",
            ))),
            None if answer.status == 407 => {
                SchemeKey::of(trip).map(|key| self.accounts.hints().schemes.remove(&key));
                Err(recorder.fail(answer.refusal()))
            }
            None if is_own => Ok(Opening::Answered(answer)),
            None => {
                self.ready_again(link, &answer, "HEAD", trip, recorder).await?;
                Ok(Opening::Bare)
            }
        }
    }

    /// Makes the link fit for another request, by a new connection if the proxy ends this one.
    pub(super) async fn ready_again(
        &self,
        link: &mut HopConnection,
        answer: &ResponseHead,
        method: &str,
        trip: DialRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<(), Failure> {
        if !link.finish(answer, method, recorder.deadline).await || link.is_closed() {
            *link = self.open(trip, recorder).await?;
        }
        Ok(())
    }
}

pub(super) fn header(scheme: Scheme, token: &[u8]) -> String {
    format!("Proxy-Authorization: {} {}\r\n", scheme.name(), BASE64_STANDARD.encode(token))
}

pub(super) async fn send(
    link: &mut HopConnection,
    trip: DialRequest<'_>,
    ask: ProxyRequest<'_>,
    authorization: &str,
    recorder: &mut HopRecorder,
) -> Result<ResponseHead, Failure> {
    let request = [ask.head, authorization.as_bytes(), b"\r\n", ask.body].concat();
    let answer = recorder.step(ask.step(), trip.target, link.wire.ask(&request)).await?;
    recorder.note(String::from_utf8_lossy(answer.status_text()));
    Ok(answer)
}
