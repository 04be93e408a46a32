//! Sends one plain HTTP request on, by the connection that carried the last one if that will do.

use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Buf;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::attempt::{Failure, FailureKind, HopKind};
use clearway_dial::http::{Body, ResponseHead, Wire};
use clearway_dial::{DialError, Dialer, HopConnection, HopRecorder, ProxyRequest, Stream};
use tokio::net::tcp::ReadHalf;
use tokio::time::{Instant, sleep, timeout_at};

use crate::client::{
    CONNECT_TIMEOUT, ClientConnection, ClientRequest, Next, Peer, source_of, until_address_lost,
};
use crate::error_response::ErrorResponse;
use crate::request_target::upgrade;
use crate::response::{Completion, ResponseWriter};
use crate::router::Router;

/// A body up to this size is held, to be sent again after a 407. It fits a socket's buffer, so sending
/// it never waits for a proxy that has stopped reading.
const MAX_BUFFERED: usize = 64 * 1024;
/// A body that trickles in is a stream, and is not held up.
const BUFFER_TIMEOUT: Duration = Duration::from_millis(200);
/// Long polls are slow by design.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// How long an answer may still take once the client has ended its side.
const HALF_CLOSE_TIMEOUT: Duration = Duration::from_secs(60);
const IDEMPOTENT: [&str; 5] = ["GET", "HEAD", "OPTIONS", "PUT", "DELETE"];

/// A connection that carries plain requests.
pub(crate) struct UpstreamConnection {
    conn: HopConnection,
    source: Option<IpAddr>,
    via: ProxyChoice,
    /// The origin and whether it is https, unless this is a proxy that takes any URL.
    origin: Option<(Endpoint, bool)>,
    router: Weak<Router>,
}

/// How much of a request's body is at hand.
#[derive(Clone, Copy)]
enum RequestBody {
    /// All of it: this many bytes at the front of the client's buffer.
    Buffered(usize),
    Streamed(Body),
}

impl ClientConnection {
    pub(crate) async fn forward(
        &mut self,
        mut request: ClientRequest<'_>,
    ) -> Result<Next, ErrorResponse> {
        let request_body = self.buffer_body(&request).await?;
        let choices = self.choices(&request).await?;
        // The far end may close an idle connection just as we use it, so a request that cannot be
        // sent again looks first.
        let may_repeat = matches!(request_body, RequestBody::Buffered(_))
            && IDEMPOTENT.contains(&request.head.method());
        let idle_upstream = self.idle_upstream.take().filter(|idle_upstream| {
            idle_upstream.serves(&request, &choices)
                && (may_repeat || !idle_upstream.conn.is_closed())
        });
        let mut is_fresh = idle_upstream.is_none();
        let mut upstream = match idle_upstream {
            Some(idle_upstream) => idle_upstream,
            None => Box::pin(self.open(&mut request, choices.clone())).await?,
        };
        loop {
            let address_lost = until_address_lost(self.context.clone(), upstream.source);
            let outcome = tokio::select! {
                biased;
                outcome = self.exchange(&mut request, &mut upstream, request_body) => outcome,
                () = address_lost => return Ok(Next::Reset),
            };
            match outcome {
                Ok(Completion::Broken) => return Ok(Next::Reset),
                Ok(Completion::Upgraded) => return Ok(Next::Tunnel(upstream.conn.wire)),
                Ok(Completion::Complete { client_stays, upstream_stays, .. }) => {
                    self.idle_upstream = Some(upstream).filter(|_| upstream_stays);
                    return Ok(if client_stays { Next::Request } else { Next::Close });
                }
                Err(failure) if failure.fault == FailureKind::Closed && may_repeat && !is_fresh => {
                    (is_fresh, request.recorder) =
                        (true, HopRecorder::until(Instant::now() + CONNECT_TIMEOUT));
                    upstream = Box::pin(self.open(&mut request, choices.clone())).await?;
                }
                Err(failure) => return Err(self.failed(&request, &upstream.via, failure)),
            }
        }
    }

    async fn buffer_body(
        &mut self,
        request: &ClientRequest<'_>,
    ) -> Result<RequestBody, ErrorResponse> {
        let whole = request.head.body()?;
        if whole.is_done() {
            return Ok(RequestBody::Buffered(0));
        }
        if request.head.fields.get("expect").is_some() && !request.head.fields.is_http10 {
            let _ = self.wire.send(b"HTTP/1.1 100 Continue\r\n\r\n").await;
        }
        let (mut body, mut buffered, deadline) = (whole, 0, Instant::now() + BUFFER_TIMEOUT);
        loop {
            buffered += body.advance(&self.wire.buffer[buffered..])?;
            if body.is_done() && buffered <= MAX_BUFFERED {
                return Ok(RequestBody::Buffered(buffered));
            }
            if buffered > MAX_BUFFERED {
                return Ok(RequestBody::Streamed(whole));
            }
            match timeout_at(deadline, self.wire.fill()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => {
                    return Err(ErrorResponse::bad_request("the request's body ends early"));
                }
                Err(_) => return Ok(RequestBody::Streamed(whole)),
            }
        }
    }

    async fn open(
        &self,
        request: &mut ClientRequest<'_>,
        choices: Vec<ProxyChoice>,
    ) -> Result<UpstreamConnection, ErrorResponse> {
        let (router, for_guest) = (request.router.clone(), self.peer == Peer::Guest);
        let (via, conn) =
            router.open(choices, &request.target.endpoint, for_guest, &mut request.recorder).await;
        let carried = async { reach_origin(conn?, &via, request).await };
        match carried.await {
            Ok((conn, origin)) => Ok(UpstreamConnection {
                source: source_of(&conn.wire),
                conn,
                via,
                origin,
                router: Arc::downgrade(&router),
            }),
            Err(failure) => Err(self.failed(request, &via, failure)),
        }
    }

    /// An error means that the client has been sent nothing yet.
    async fn exchange(
        &mut self,
        request: &mut ClientRequest<'_>,
        upstream: &mut UpstreamConnection,
        request_body: RequestBody,
    ) -> Result<Completion, Failure> {
        let for_proxy = upstream.origin.is_none();
        let head = request.target.head(request.head, for_proxy);
        let mut dial =
            request.router.dial_request(&request.target.endpoint, &upstream.via, request.is_probe);
        dial.auth = dial.auth.filter(|_| for_proxy);
        let proxy_request =
            |body| ProxyRequest { method: request.head.method(), head: &head, body };
        let (dialer, conn) = (&request.router.dialer, &mut upstream.conn);
        let body = match request_body {
            RequestBody::Streamed(body) => body,
            RequestBody::Buffered(length) => {
                let deadline = if request.is_probe {
                    request.recorder.deadline
                } else {
                    Instant::now() + RESPONSE_TIMEOUT
                };
                let Wire { stream: Stream::Tcp(client), buffer: buffered } = &mut self.wire else {
                    return Ok(Completion::Broken);
                };
                let (from_client, mut to_client) = client.split();
                let (proxy_request, mut recorder) =
                    (proxy_request(&buffered[..length]), HopRecorder::until(deadline));
                let writer = ResponseWriter {
                    request,
                    context: &self.context,
                    via: &upstream.via,
                    for_proxy,
                };
                let responding = async {
                    let response = match for_proxy {
                        true => {
                            Box::pin(dialer.send_request(conn, dial, proxy_request, &mut recorder))
                                .await?
                        }
                        false => send_to_origin(&mut conn.wire, proxy_request, deadline).await?,
                    };
                    let Wire { stream, buffer } = &mut conn.wire;
                    writer.pass(response, stream, buffer, &mut to_client).await
                };
                let completion = tokio::select! {
                    biased;
                    completion = responding => completion?,
                    () = until_abandoned(from_client) => Completion::Broken,
                };
                buffered.advance(length);
                return Ok(completion);
            }
        };

        let (authorization, permit) =
            Box::pin(dialer.authorize(conn, dial, proxy_request(b""), &mut request.recorder))
                .await?;
        let head = [&head, authorization.as_bytes(), b"\r\n"].concat();
        let writer =
            ResponseWriter { request, context: &self.context, via: &upstream.via, for_proxy };
        Box::pin(writer.while_uploading(head, body, permit, &mut self.wire, &mut conn.wire)).await
    }
}

/// A client that has closed looks like one that has only ended its output, and still waits.
async fn until_abandoned(mut client: ReadHalf<'_>) {
    match client.peek(&mut [0]).await {
        Ok(0) => sleep(HALF_CLOSE_TIMEOUT).await,
        Ok(_) => std::future::pending().await,
        Err(_) => {}
    }
}

/// Takes a link to the origin, unless it is to a proxy that can be asked for the URL itself.
async fn reach_origin(
    conn: HopConnection,
    via: &ProxyChoice,
    request: &mut ClientRequest<'_>,
) -> Result<(HopConnection, Option<(Endpoint, bool)>), Failure> {
    let (router, target, recorder) = (&request.router, &request.target, &mut request.recorder);
    let dial = router.dial_request(&target.endpoint, via, request.is_probe);
    let takes_urls = dial.http_proxy().is_some() && !target.is_https;
    if takes_urls && upgrade(&request.head.fields).is_none() {
        return Ok((conn, None));
    }
    let mut wire = match router.dialer.tunnel(conn, dial, "", recorder).await {
        // Proxies drop an upgrade, but one that tunnels to no such port is still worth asking.
        Err(Failure { fault: FailureKind::ProxyStatus(..500), .. }) if takes_urls => {
            return Ok((router.dialer.open(dial, recorder).await?, None));
        }
        tunnelled => tunnelled?,
    };
    if target.is_https {
        wire = Dialer::start_tls(wire, &target.endpoint.host, router.trust(), recorder).await?;
    }
    Ok((wire.into(), Some((target.endpoint.clone(), target.is_https))))
}

async fn send_to_origin(
    wire: &mut Wire,
    proxy_request: ProxyRequest<'_>,
    deadline: Instant,
) -> Result<ResponseHead, Failure> {
    let request = [proxy_request.head, b"\r\n", proxy_request.body].concat();
    let late = || Err(DialError::new(FailureKind::TimedOut, "no answer in time"));
    let response = timeout_at(deadline, wire.round_trip(&request)).await.unwrap_or_else(|_| late());
    response.map_err(|error| error.at(HopKind::Http))
}

impl UpstreamConnection {
    fn serves(&self, request: &ClientRequest<'_>, choices: &[ProxyChoice]) -> bool {
        let (target, is_upgrade) = (&request.target, upgrade(&request.head.fields).is_some());
        std::ptr::eq(self.router.as_ptr(), &*request.router)
            && choices.first() == Some(&self.via)
            && self.origin.as_ref().map_or(!target.is_https && !is_upgrade, |(origin, is_https)| {
                (origin, *is_https) == (&target.endpoint, target.is_https)
            })
    }
}
