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

use crate::client::{Call, Client, Next, Peer, TO_CONNECT, source_of, until_gone};
use crate::refusal::Refusal;
use crate::reply::{Exchanged, Reply};
use crate::router::Router;
use crate::target::upgrade;

/// A body up to this size is held, to be sent again after a 407. It fits a socket's buffer, so sending
/// it never waits for a proxy that has stopped reading.
const MAX_HELD: usize = 64 * 1024;
/// A body that trickles in is a stream, and is not held up.
const TO_HOLD: Duration = Duration::from_millis(200);
/// Long polls are slow by design.
const TO_ANSWER: Duration = Duration::from_secs(60 * 60);
/// How long an answer may still take once the client has ended its side.
const AFTER_ITS_END: Duration = Duration::from_secs(60);
const REPEATABLE: [&str; 5] = ["GET", "HEAD", "OPTIONS", "PUT", "DELETE"];

/// A connection that carries plain requests.
pub(crate) struct Upstream {
    link: HopConnection,
    source: Option<IpAddr>,
    way: ProxyChoice,
    /// The origin and whether it is https, unless this is a proxy that takes any URL.
    origin: Option<(Endpoint, bool)>,
    router: Weak<Router>,
}

/// How much of a request's body is at hand.
#[derive(Clone, Copy)]
enum Sending {
    /// All of it: this many bytes at the front of the client's buffer.
    Held(usize),
    Streamed(Body),
}

impl Client {
    pub(crate) async fn forward(&mut self, mut call: Call<'_>) -> Result<Next, Refusal> {
        let sending = self.gather(&call).await?;
        let ways = self.ways(&call).await?;
        // The far end may close an idle connection just as we use it, so a request that cannot be
        // sent again looks first.
        let may_repeat =
            matches!(sending, Sending::Held(_)) && REPEATABLE.contains(&call.request.method());
        let kept = self
            .kept
            .take()
            .filter(|kept| kept.serves(&call, &ways) && (may_repeat || !kept.link.is_closed()));
        let mut is_fresh = kept.is_none();
        let mut upstream = match kept {
            Some(kept) => kept,
            None => Box::pin(self.open(&mut call, ways.clone())).await?,
        };
        loop {
            let gone = until_gone(self.shared.clone(), upstream.source);
            let outcome = tokio::select! {
                biased;
                outcome = self.exchange(&mut call, &mut upstream, sending) => outcome,
                () = gone => return Ok(Next::Reset),
            };
            match outcome {
                Ok(Exchanged::Broken) => return Ok(Next::Reset),
                Ok(Exchanged::Upgraded) => return Ok(Next::Tunnel(upstream.link.wire)),
                Ok(Exchanged::Whole { client_stays, upstream_stays, .. }) => {
                    self.kept = Some(upstream).filter(|_| upstream_stays);
                    return Ok(if client_stays { Next::Request } else { Next::Close });
                }
                Err(failure) if failure.fault == FailureKind::Closed && may_repeat && !is_fresh => {
                    (is_fresh, call.recorder) =
                        (true, HopRecorder::until(Instant::now() + TO_CONNECT));
                    upstream = Box::pin(self.open(&mut call, ways.clone())).await?;
                }
                Err(failure) => return Err(self.failed(&call, &upstream.way, failure)),
            }
        }
    }

    async fn gather(&mut self, call: &Call<'_>) -> Result<Sending, Refusal> {
        let whole = call.request.body()?;
        if whole.is_done() {
            return Ok(Sending::Held(0));
        }
        if call.request.fields.get("expect").is_some() && !call.request.fields.is_http10 {
            let _ = self.wire.send(b"HTTP/1.1 100 Continue\r\n\r\n").await;
        }
        let (mut body, mut held, deadline) = (whole, 0, Instant::now() + TO_HOLD);
        loop {
            held += body.advance(&self.wire.buffer[held..])?;
            if body.is_done() && held <= MAX_HELD {
                return Ok(Sending::Held(held));
            }
            if held > MAX_HELD {
                return Ok(Sending::Streamed(whole));
            }
            match timeout_at(deadline, self.wire.fill()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return Err(Refusal::bad_request("the request's body ends early")),
                Err(_) => return Ok(Sending::Streamed(whole)),
            }
        }
    }

    async fn open(&self, call: &mut Call<'_>, ways: Vec<ProxyChoice>) -> Result<Upstream, Refusal> {
        let (router, for_guest) = (call.router.clone(), self.peer == Peer::Guest);
        let (way, link) =
            router.open(ways, &call.target.endpoint, for_guest, &mut call.recorder).await;
        let carried = async { carry_on(link?, &way, call).await };
        match carried.await {
            Ok((link, origin)) => Ok(Upstream {
                source: source_of(&link.wire),
                link,
                way,
                origin,
                router: Arc::downgrade(&router),
            }),
            Err(failure) => Err(self.failed(call, &way, failure)),
        }
    }

    /// An error means that the client has been sent nothing yet.
    async fn exchange(
        &mut self,
        call: &mut Call<'_>,
        upstream: &mut Upstream,
        sending: Sending,
    ) -> Result<Exchanged, Failure> {
        let for_proxy = upstream.origin.is_none();
        let head = call.target.head(call.request, for_proxy);
        let mut trip = call.router.trip(&call.target.endpoint, &upstream.way, call.is_probe);
        trip.auth = trip.auth.filter(|_| for_proxy);
        let ask = |body| ProxyRequest { method: call.request.method(), head: &head, body };
        let (dialer, link) = (&call.router.dialer, &mut upstream.link);
        let body = match sending {
            Sending::Streamed(body) => body,
            Sending::Held(length) => {
                let deadline =
                    if call.is_probe { call.recorder.deadline } else { Instant::now() + TO_ANSWER };
                let Wire { stream: Stream::Tcp(client), buffer: held } = &mut self.wire else {
                    return Ok(Exchanged::Broken);
                };
                let (from_client, mut to_client) = client.split();
                let (ask, mut recorder) = (ask(&held[..length]), HopRecorder::until(deadline));
                let reply = Reply { call, shared: &self.shared, way: &upstream.way, for_proxy };
                let answering = async {
                    let answer = match for_proxy {
                        true => Box::pin(dialer.ask(link, trip, ask, &mut recorder)).await?,
                        false => ask_origin(&mut link.wire, ask, deadline).await?,
                    };
                    let Wire { stream, buffer } = &mut link.wire;
                    reply.pass(answer, stream, buffer, &mut to_client).await
                };
                let exchanged = tokio::select! {
                    biased;
                    exchanged = answering => exchanged?,
                    () = until_abandoned(from_client) => Exchanged::Broken,
                };
                held.advance(length);
                return Ok(exchanged);
            }
        };

        let (authorization, permit) =
            Box::pin(dialer.authorize(link, trip, ask(b""), &mut call.recorder)).await?;
        let request = [&head, authorization.as_bytes(), b"\r\n"].concat();
        let reply = Reply { call, shared: &self.shared, way: &upstream.way, for_proxy };
        Box::pin(reply.while_uploading(request, body, permit, &mut self.wire, &mut link.wire)).await
    }
}

/// A client that has closed looks like one that has only ended its output, and still waits.
async fn until_abandoned(mut client: ReadHalf<'_>) {
    match client.peek(&mut [0]).await {
        Ok(0) => sleep(AFTER_ITS_END).await,
        Ok(_) => std::future::pending().await,
        Err(_) => {}
    }
}

/// Takes a link to the origin, unless it is to a proxy that can be asked for the URL itself.
async fn carry_on(
    link: HopConnection,
    way: &ProxyChoice,
    call: &mut Call<'_>,
) -> Result<(HopConnection, Option<(Endpoint, bool)>), Failure> {
    let (router, target, recorder) = (&call.router, &call.target, &mut call.recorder);
    let trip = router.trip(&target.endpoint, way, call.is_probe);
    let takes_urls = trip.http_proxy().is_some() && !target.is_https;
    if takes_urls && upgrade(&call.request.fields).is_none() {
        return Ok((link, None));
    }
    let mut wire = match router.dialer.tunnel(link, trip, "", recorder).await {
        // Proxies drop an upgrade, but one that tunnels to no such port is still worth asking.
        Err(Failure { fault: FailureKind::ProxyStatus(..500), .. }) if takes_urls => {
            return Ok((router.dialer.open(trip, recorder).await?, None));
        }
        tunnelled => tunnelled?,
    };
    if target.is_https {
        wire = Dialer::start_tls(wire, &target.endpoint.host, router.trust(), recorder).await?;
    }
    Ok((wire.into(), Some((target.endpoint.clone(), target.is_https))))
}

async fn ask_origin(
    wire: &mut Wire,
    ask: ProxyRequest<'_>,
    deadline: Instant,
) -> Result<ResponseHead, Failure> {
    let request = [ask.head, b"\r\n", ask.body].concat();
    let late = || Err(DialError::new(FailureKind::TimedOut, "no answer in time"));
    let answer = timeout_at(deadline, wire.ask(&request)).await.unwrap_or_else(|_| late());
    answer.map_err(|error| error.at(HopKind::Http))
}

impl Upstream {
    fn serves(&self, call: &Call<'_>, ways: &[ProxyChoice]) -> bool {
        let (target, is_upgrade) = (&call.target, upgrade(&call.request.fields).is_some());
        std::ptr::eq(self.router.as_ptr(), &*call.router)
            && ways.first() == Some(&self.way)
            && self.origin.as_ref().map_or(!target.is_https && !is_upgrade, |(origin, is_https)| {
                (origin, *is_https) == (&target.endpoint, target.is_https)
            })
    }
}
