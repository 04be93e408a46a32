//! One client's connection, from its first request to its end.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::relay::{PROBE_HEADER, RelayReport};
use clearway_core::route::attempt::Failure;
use clearway_dial::http::{RequestHead, Wire};
use clearway_dial::{HopRecorder, Stream, report_header};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};

use crate::forward::Upstream;
use crate::refusal::Refusal;
use crate::router::Router;
use crate::target::Target;
use crate::{Shared, tunnel};

/// For a whole head, once the client has connected or begun one.
pub(crate) const TO_ASK: Duration = Duration::from_secs(5);
/// Between requests. Longer than the 90 seconds after which Go's clients hang up themselves.
const IDLE: Duration = Duration::from_secs(120);
pub(crate) const TO_CONNECT: Duration = Duration::from_secs(30);
/// Closing with input unread would reset the connection, and the client would never see why.
const LINGER: Duration = Duration::from_secs(1);
/// For a client that keeps sending all that time, as one does whose upload was answered early.
const MAX_LINGER: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Peer {
    /// A program of this user or of the system.
    Local,
    /// A WSL distro, or a VM behind one of the links that the relay serves.
    Guest,
}

pub(crate) struct Client {
    pub(crate) wire: Wire,
    pub(crate) peer: Peer,
    pub(crate) shared: Arc<Shared>,
    /// What carried the last plain request. NTLM signs a connection in, so none is shared between clients.
    pub(crate) kept: Option<Upstream>,
}

/// One request, with the course that held when it came.
pub(crate) struct Call<'a> {
    pub(crate) request: &'a RequestHead,
    pub(crate) target: Target<'a>,
    pub(crate) router: Arc<Router>,
    pub(crate) recorder: HopRecorder,
    pub(crate) is_probe: bool,
}

pub(crate) enum Next {
    Request,
    Tunnel(Wire),
    Close,
    /// Ends it so that the client cannot take half an answer for a whole one.
    Reset,
}

impl Client {
    pub(crate) async fn serve(stream: TcpStream, peer: Peer, shared: Arc<Shared>) {
        // It fails only on a connection that has ended already.
        let _ = stream.set_nodelay(true);
        let mut client = Self { wire: Wire::new(Stream::Tcp(stream)), peer, shared, kept: None };
        // Boxed, so that a tunnel does not carry the memory of the request that opened it.
        match Box::pin(client.converse()).await {
            Ok(Next::Tunnel(far)) => {
                let gone = until_gone(client.shared.clone(), source_of(&far));
                tunnel::join(client.wire, far, gone).await;
            }
            Ok(Next::Reset) => tunnel::reset(&client.wire),
            Ok(Next::Request | Next::Close) => hang_up(client.wire, b"", MAX_LINGER).await,
            Err(refusal) => hang_up(client.wire, &refusal.to_bytes(), MAX_LINGER).await,
        }
    }

    async fn converse(&mut self) -> Result<Next, Refusal> {
        loop {
            let Some(request) = self.read_head().await? else { return Ok(Next::Close) };
            let patience = request.fields.get(PROBE_HEADER).and_then(|millis| millis.parse().ok());
            let deadline =
                Instant::now() + patience.map_or(TO_CONNECT, Duration::from_millis).min(TO_CONNECT);
            let call = Call {
                request: &request,
                target: Target::of(&request)?,
                router: self.shared.router.borrow().clone(),
                recorder: HopRecorder::until(deadline),
                is_probe: patience.is_some(),
            };
            let next = match request.method() {
                "CONNECT" => Box::pin(self.connect(call)).await?,
                _ => self.forward(call).await?,
            };
            if !matches!(next, Next::Request) {
                self.kept = None;
                return Ok(next);
            }
            if self.wire.buffer.is_empty()
                && !matches!(timeout(IDLE, self.wire.fill()).await, Ok(Ok(())))
            {
                return Ok(Next::Close);
            }
        }
    }

    /// `None` if the client has hung up.
    async fn read_head(&mut self) -> Result<Option<RequestHead>, Refusal> {
        let deadline = Instant::now() + TO_ASK;
        loop {
            if let Some(request) = RequestHead::take(&mut self.wire.buffer)? {
                return Ok(Some(request));
            }
            match timeout_at(deadline, self.wire.fill()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return Ok(None),
                Err(_) => return Err(no_request()),
            }
        }
    }

    async fn connect(&mut self, mut call: Call<'_>) -> Result<Next, Refusal> {
        let ways = self.ways(&call).await?;
        let (router, target) = (&call.router, &call.target.endpoint);
        let (way, link) =
            router.open(ways, target, self.peer == Peer::Guest, &mut call.recorder).await;
        let far = match link {
            Ok(link) => {
                router
                    .dialer
                    .tunnel(link, router.trip(target, &way, call.is_probe), "", &mut call.recorder)
                    .await
            }
            Err(failure) => Err(failure),
        };
        let far = far.map_err(|failure| self.failed(&call, &way, failure))?;
        let answer =
            format!("HTTP/1.1 200 Connection established\r\n{}\r\n", self.passed(&call, &way));
        Ok(self.wire.send(answer.as_bytes()).await.map_or(Next::Close, |()| Next::Tunnel(far)))
    }

    pub(crate) async fn ways(&self, call: &Call<'_>) -> Result<Vec<ProxyChoice>, Refusal> {
        let (router, deadline) = (&call.router, call.recorder.deadline);
        let allowed = async {
            let ways = router.ways(&call.target, deadline).await?;
            if self.peer == Peer::Guest {
                Box::pin(router.check_guest(&ways, call.endpoint(), deadline)).await?;
            }
            Ok(ways)
        };
        allowed.await.map_err(|failure| self.failed(call, &ProxyChoice::Direct, failure))
    }

    /// Records a success, and gives the header lines that tell of it.
    pub(crate) fn passed(&self, call: &Call<'_>, way: &ProxyChoice) -> String {
        call.conclude(&self.shared, way, None).1
    }

    pub(crate) fn failed(&self, call: &Call<'_>, way: &ProxyChoice, failure: Failure) -> Refusal {
        call.refuse(&self.shared, way, failure)
    }
}

pub(crate) fn no_request() -> Refusal {
    Refusal::new(408, "no request came in time")
}

/// Answers a connection that is not served.
pub(crate) async fn turn_away(stream: TcpStream, refusal: Refusal) {
    hang_up(Wire::new(Stream::Tcp(stream)), &refusal.to_bytes(), LINGER).await;
}

async fn hang_up(mut wire: Wire, last_words: &[u8], longest: Duration) {
    let goodbye = async {
        wire.send(last_words).await?;
        wire.stream.shutdown().await?;
        while matches!(timeout(LINGER, wire.fill_bulk()).await, Ok(Ok(()))) {
            wire.buffer.clear();
        }
        std::io::Result::Ok(())
    };
    let _ = timeout(longest, goodbye).await;
}

impl Call<'_> {
    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.target.endpoint
    }

    pub(crate) fn refuse(&self, shared: &Shared, way: &ProxyChoice, failure: Failure) -> Refusal {
        self.router.note(way, &failure);
        let (report, headers) = self.conclude(shared, way, Some(failure));
        Refusal::new(502, report.explanation(self.endpoint()).unwrap_or_default())
            .with_headers(headers)
    }

    /// A probe gets the report, and anyone else's connection goes in the log.
    pub(crate) fn conclude(
        &self,
        shared: &Shared,
        way: &ProxyChoice,
        failure: Option<Failure>,
    ) -> (RelayReport, String) {
        let proxy = way.proxy().map(ProxyUrl::without_credentials);
        let report = RelayReport {
            proxy,
            address: self.recorder.address.filter(|_| self.is_probe),
            failure,
        };
        if self.is_probe {
            let header = report_header(&report);
            return (report, header);
        }
        shared.log.record(self.endpoint(), &report);
        (report, String::new())
    }
}

pub(crate) fn source_of(far: &Wire) -> Option<IpAddr> {
    far.stream.socket().local_addr().ok().map(|address| address.ip())
}

/// Ends when this computer no longer has the address that a connection leaves from. The peer's silence
/// would otherwise last for minutes.
pub(crate) async fn until_gone(shared: Arc<Shared>, source: Option<IpAddr>) {
    let mut courses = shared.router.subscribe();
    while courses.changed().await.is_ok() {
        if source.is_some_and(|source| !courses.borrow().has_address(source)) {
            return;
        }
    }
}
