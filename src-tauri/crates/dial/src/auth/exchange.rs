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
pub(super) enum Prepared {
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
    /// The permit counts as used only with [`Prepared::Header`].
    pub(super) async fn open_with_password(
        &self,
        permit: &mut Permit,
        conn: &mut HopConnection,
        dial: DialRequest<'_>,
        request: ProxyRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<Prepared, Failure> {
        let mut fail = |error| recorder.fail_in(request.step(), dial.target, error);
        // The link may be newer than the one on which the proxy was judged, and lead somewhere else.
        self.recheck_consent(&mut permit.identity, conn, dial).map_err(&mut fail)?;
        let credentials = permit.credentials().await.map_err(&mut fail)?;
        let (scheme, Credentials { user, password }) = (permit.identity.scheme, &*credentials);
        let mut attempt = |token: &[u8]| {
            let may_send = permit.start_sending(request.is_tunnel());
            if may_send { Prepared::Header(header(scheme, token)) } else { Prepared::Withdrawn }
        };
        if scheme == Scheme::Basic {
            return Ok(attempt(format!("{user}:{}", password.expose()).as_bytes()));
        }

        let (hello, finish) =
            ntlm::begin(&credentials, scheme, &first_hop(dial).host).map_err(fail)?;
        // A proxy may let the first leg through, so a request with a body is not that leg.
        let is_own = request.body.is_empty();
        let head = if is_own {
            Cow::Borrowed(request.head)
        } else {
            Cow::Owned(request.as_head_request())
        };
        let first = ProxyRequest {
            method: if is_own { request.method } else { "HEAD" },
            head: &head,
            body: b"",
        };
        let response = send(conn, dial, first, &header(scheme, &hello), recorder).await?;
        let own = response.challenges().find(|(name, _)| name.eq_ignore_ascii_case(scheme.name()));
        let challenge = own.and_then(|(_, token)| BASE64_STANDARD.decode(token).ok());
        match challenge.filter(|challenge| response.status == 407 && !challenge.is_empty()) {
            Some(challenge) if conn.drain(&response, first.method, recorder.deadline).await => {
                finish(&challenge).map(|token| attempt(&token)).map_err(|e| recorder.fail(e))
            }
            Some(_) => Err(recorder.fail(DialError::new(
                FailureKind::Closed,
                "the proxy hung up in the middle of NTLM",
            ))),
            None if response.status == 407 => {
                SchemeKey::of(dial).map(|key| self.accounts.hints().schemes.remove(&key));
                Err(recorder.fail(response.refusal()))
            }
            None if is_own => Ok(Prepared::Answered(response)),
            None => {
                self.ready_again(conn, &response, "HEAD", dial, recorder).await?;
                Ok(Prepared::Bare)
            }
        }
    }

    /// Makes the link fit for another request, by a new connection if the proxy ends this one.
    pub(super) async fn ready_again(
        &self,
        conn: &mut HopConnection,
        response: &ResponseHead,
        method: &str,
        dial: DialRequest<'_>,
        recorder: &mut HopRecorder,
    ) -> Result<(), Failure> {
        if !conn.drain(response, method, recorder.deadline).await || conn.is_closed() {
            *conn = self.open(dial, recorder).await?;
        }
        Ok(())
    }
}

pub(super) fn header(scheme: Scheme, token: &[u8]) -> String {
    format!("Proxy-Authorization: {} {}\r\n", scheme.name(), BASE64_STANDARD.encode(token))
}

pub(super) async fn send(
    conn: &mut HopConnection,
    dial: DialRequest<'_>,
    request: ProxyRequest<'_>,
    authorization: &str,
    recorder: &mut HopRecorder,
) -> Result<ResponseHead, Failure> {
    let bytes = [request.head, authorization.as_bytes(), b"\r\n", request.body].concat();
    let response = recorder.step(request.step(), dial.target, conn.wire.round_trip(&bytes)).await?;
    recorder.note(String::from_utf8_lossy(response.status_text()));
    Ok(response)
}
