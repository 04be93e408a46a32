//! Carries an answer back to the client. Bodies pass as they are, with their own framing.

use std::io;
use std::pin::pin;

use bytes::{Buf, BytesMut};
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::attempt::{Failure, HopKind};
use clearway_dial::http::{Body, ResponseHead, Wire};
use clearway_dial::{DialError, Permit};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split};

use crate::Shared;
use crate::client::Call;
use crate::target::answer_head;

const BULK_READ: usize = 128 * 1024;

/// How an exchange ended, once the client had been sent something or had gone.
pub(crate) enum Exchanged {
    Whole { client_stays: bool, upstream_stays: bool, is_success: bool },
    Upgraded,
    Broken,
}

pub(crate) struct Reply<'a> {
    pub(crate) call: &'a Call<'a>,
    pub(crate) shared: &'a Shared,
    pub(crate) way: &'a ProxyChoice,
    pub(crate) for_proxy: bool,
}

impl Reply<'_> {
    /// An answer may begin, or even end, before the request's body has.
    pub(crate) async fn while_uploading(
        self,
        request: Vec<u8>,
        body: Body,
        permit: Option<Permit>,
        client: &mut Wire,
        far: &mut Wire,
    ) -> Result<Exchanged, Failure> {
        let ((mut from_client, mut to_client), (mut from_far, mut to_far)) =
            (split(&mut client.stream), split(&mut far.stream));
        let mut upload =
            pin!(pump(request, body, &mut from_client, &mut client.buffer, &mut to_far));
        let mut download = pin!(async {
            let answer = final_head(&mut from_far, &mut far.buffer)
                .await
                .map_err(|e| e.at(HopKind::Http))?;
            permit.into_iter().for_each(|permit| permit.settle(&answer));
            self.pass(answer, &mut from_far, &mut far.buffer, &mut to_client).await
        });
        let early = tokio::select! {
            biased;
            uploaded = &mut upload => match uploaded {
                Ok(()) => return download.await,
                Err(Broke::Reading) => return Ok(Exchanged::Broken),
                Err(Broke::Writing) => (download.await?, false),
            },
            early = &mut download => (early?, true),
        };
        Ok(match early {
            // The origin has said yes, and may still be reading. If it is not, its answer stands.
            (whole @ Exchanged::Whole { is_success: true, .. }, true) if upload.await.is_ok() => {
                whole
            }
            (Exchanged::Whole { is_success, .. }, _) => {
                Exchanged::Whole { client_stays: false, upstream_stays: false, is_success }
            }
            _ => Exchanged::Broken,
        })
    }

    pub(crate) async fn pass(
        &self,
        answer: ResponseHead,
        from: &mut (impl AsyncRead + Unpin),
        buffer: &mut BytesMut,
        to: &mut (impl AsyncWrite + Unpin),
    ) -> Result<Exchanged, Failure> {
        let Self { call, shared, way, for_proxy } = *self;
        if for_proxy && answer.is_proxy_error() {
            return Err(answer.refusal().at(HopKind::Http));
        }
        let body = answer.body(call.request.method());
        let body = body.map_err(|flaw| DialError::from(flaw).at(HopKind::Http))?;
        let client_stays = call.request.fields.keeps_alive() && !body.ends_at_close();
        let head = answer_head(&answer, client_stays, &call.conclude(shared, way, None).1);
        Ok(match pump(head, body, from, buffer, to).await {
            Err(_) => Exchanged::Broken,
            Ok(()) if answer.status == 101 => Exchanged::Upgraded,
            Ok(()) => Exchanged::Whole {
                client_stays,
                upstream_stays: answer.fields.keeps_alive()
                    && !body.ends_at_close()
                    && buffer.is_empty(),
                is_success: answer.status < 300,
            },
        })
    }
}

async fn final_head(
    from: &mut (impl AsyncRead + Unpin),
    buffer: &mut BytesMut,
) -> Result<ResponseHead, DialError> {
    loop {
        match ResponseHead::take(buffer)? {
            Some(head) if head.is_interim() => {}
            Some(head) => return Ok(head),
            None if read(from, buffer).await? == 0 => {
                return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
            }
            None => {}
        }
    }
}

enum Broke {
    Reading,
    Writing,
}

/// Sends `head`, then the body that starts in `buffer` and goes on in `from`.
async fn pump(
    mut head: Vec<u8>,
    mut body: Body,
    from: &mut (impl AsyncRead + Unpin),
    buffer: &mut BytesMut,
    to: &mut (impl AsyncWrite + Unpin),
) -> Result<(), Broke> {
    loop {
        let count = body.advance(buffer).map_err(|_| Broke::Reading)?;
        // One write for a small message, since each costs a packet.
        let bytes = match head.is_empty() {
            true => &buffer[..count],
            false => {
                head.extend_from_slice(&buffer[..count]);
                &head
            }
        };
        to.write_all(bytes).await.and(to.flush().await).map_err(|_| Broke::Writing)?;
        head.clear();
        buffer.advance(count);
        if body.is_done() {
            return Ok(());
        }
        match read(from, buffer).await {
            Ok(1..) => {}
            Ok(0) if body.ends_at_close() => return Ok(()),
            // Many servers hang up without TLS's own farewell.
            Err(error) if body.ends_at_close() && error.kind() == io::ErrorKind::UnexpectedEof => {
                return Ok(());
            }
            _ => return Err(Broke::Reading),
        }
    }
}

async fn read(from: &mut (impl AsyncRead + Unpin), buffer: &mut BytesMut) -> io::Result<usize> {
    buffer.reserve(BULK_READ);
    from.read_buf(buffer).await
}
