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

use crate::error_response::ErrorResponse;
use crate::forward::UpstreamConnection;
use crate::request_target::RequestTarget;
use crate::router::Router;
use crate::{RelayContext, tunnel};

/// For a whole head, once the client has connected or begun one.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// Between requests. Longer than the 90 seconds after which Go's clients hang up themselves.
const IDLE: Duration = Duration::from_secs(120);
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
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

pub(crate) struct ClientConnection {
    pub(crate) wire: Wire,
    pub(crate) peer: Peer,
    pub(crate) context: Arc<RelayContext>,
    /// What carried the last plain request. NTLM signs a connection in, so none is shared between clients.
    pub(crate) idle_upstream: Option<UpstreamConnection>,
}

/// One request, with the course that held when it came.
pub(crate) struct ClientRequest<'a> {
    pub(crate) head: &'a RequestHead,
    pub(crate) target: RequestTarget<'a>,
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

impl ClientConnection {
    pub(crate) async fn serve(stream: TcpStream, peer: Peer, context: Arc<RelayContext>) {
        // It fails only on a connection that has ended already.
        let _ = stream.set_nodelay(true);
        let mut client =
            Self { wire: Wire::new(Stream::Tcp(stream)), peer, context, idle_upstream: None };
        // Boxed, so that a tunnel does not carry the memory of the request that opened it.
        match Box::pin(client.serve_requests()).await {
            Ok(Next::Tunnel(far)) => {
                let address_lost = until_address_lost(client.context.clone(), source_of(&far));
                tunnel::join(client.wire, far, address_lost).await;
            }
            Ok(Next::Reset) => tunnel::reset(&client.wire),
            Ok(Next::Request | Next::Close) => close_gracefully(client.wire, b"", MAX_LINGER).await,
            Err(error) => close_gracefully(client.wire, &error.to_bytes(), MAX_LINGER).await,
        }
    }

    async fn serve_requests(&mut self) -> Result<Next, ErrorResponse> {
        loop {
            let Some(request) = self.read_head().await? else { return Ok(Next::Close) };
            let patience = request.fields.get(PROBE_HEADER).and_then(|millis| millis.parse().ok());
            let deadline = Instant::now()
                + patience.map_or(CONNECT_TIMEOUT, Duration::from_millis).min(CONNECT_TIMEOUT);
            let request = ClientRequest {
                head: &request,
                target: RequestTarget::of(&request)?,
                router: self.context.router.borrow().clone(),
                recorder: HopRecorder::until(deadline),
                is_probe: patience.is_some(),
            };
            let next = match request.head.method() {
                "CONNECT" => Box::pin(self.connect(request)).await?,
                _ => self.forward(request).await?,
            };
            if !matches!(next, Next::Request) {
                self.idle_upstream = None;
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
    async fn read_head(&mut self) -> Result<Option<RequestHead>, ErrorResponse> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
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

    async fn connect(&mut self, mut request: ClientRequest<'_>) -> Result<Next, ErrorResponse> {
        let choices = self.choices(&request).await?;
        let (router, target) = (&request.router, &request.target.endpoint);
        let (via, conn) =
            router.open(choices, target, self.peer == Peer::Guest, &mut request.recorder).await;
        let far = match conn {
            Ok(conn) => {
                router
                    .dialer
                    .tunnel(
                        conn,
                        router.dial_request(target, &via, request.is_probe),
                        "",
                        &mut request.recorder,
                    )
                    .await
            }
            Err(failure) => Err(failure),
        };
        let far = far.map_err(|failure| self.failed(&request, &via, failure))?;
        let response =
            format!("HTTP/1.1 200 Connection established\r\n{}\r\n", self.passed(&request, &via));
        Ok(self.wire.send(response.as_bytes()).await.map_or(Next::Close, |()| Next::Tunnel(far)))
    }

    pub(crate) async fn choices(
        &self,
        request: &ClientRequest<'_>,
    ) -> Result<Vec<ProxyChoice>, ErrorResponse> {
        let (router, deadline) = (&request.router, request.recorder.deadline);
        let allowed = async {
            let choices = router.choices(&request.target, deadline).await?;
            if self.peer == Peer::Guest {
                Box::pin(router.check_guest(&choices, request.endpoint(), deadline)).await?;
            }
            Ok(choices)
        };
        allowed.await.map_err(|failure| self.failed(request, &ProxyChoice::Direct, failure))
    }

    /// Records a success, and gives the header lines that tell of it.
    pub(crate) fn passed(&self, request: &ClientRequest<'_>, via: &ProxyChoice) -> String {
        request.conclude(&self.context, via, None).1
    }

    pub(crate) fn failed(
        &self,
        request: &ClientRequest<'_>,
        via: &ProxyChoice,
        failure: Failure,
    ) -> ErrorResponse {
        request.refuse(&self.context, via, failure)
    }
}

pub(crate) fn no_request() -> ErrorResponse {
    ErrorResponse::new(408, "no request came in time")
}

/// Answers a connection that is not served.
pub(crate) async fn reject(stream: TcpStream, error: ErrorResponse) {
    close_gracefully(Wire::new(Stream::Tcp(stream)), &error.to_bytes(), LINGER).await;
}

async fn close_gracefully(mut wire: Wire, last_bytes: &[u8], max_wait: Duration) {
    let closing = async {
        wire.send(last_bytes).await?;
        wire.stream.shutdown().await?;
        while matches!(timeout(LINGER, wire.fill_bulk()).await, Ok(Ok(()))) {
            wire.buffer.clear();
        }
        std::io::Result::Ok(())
    };
    let _ = timeout(max_wait, closing).await;
}

impl ClientRequest<'_> {
    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.target.endpoint
    }

    pub(crate) fn refuse(
        &self,
        context: &RelayContext,
        via: &ProxyChoice,
        failure: Failure,
    ) -> ErrorResponse {
        self.router.note_unconfirmed(via, &failure);
        let (report, headers) = self.conclude(context, via, Some(failure));
        ErrorResponse::new(502, report.explanation(self.endpoint()).unwrap_or_default())
            .with_headers(headers)
    }

    /// A probe gets the report, and anyone else's connection goes in the log.
    pub(crate) fn conclude(
        &self,
        context: &RelayContext,
        via: &ProxyChoice,
        failure: Option<Failure>,
    ) -> (RelayReport, String) {
        let proxy = via.proxy().map(ProxyUrl::without_credentials);
        let report = RelayReport {
            proxy,
            address: self.recorder.address.filter(|_| self.is_probe),
            failure,
        };
        if self.is_probe {
            let header = report_header(&report);
            return (report, header);
        }
        context.log.record(self.endpoint(), &report);
        (report, String::new())
    }
}

pub(crate) fn source_of(far: &Wire) -> Option<IpAddr> {
    far.stream.socket().local_addr().ok().map(|address| address.ip())
}

/// Ends when this computer no longer has the address that a connection leaves from. The peer's silence
/// would otherwise last for minutes.
pub(crate) async fn until_address_lost(context: Arc<RelayContext>, source: Option<IpAddr>) {
    let mut routers = context.router.subscribe();
    while routers.changed().await.is_ok() {
        if source.is_some_and(|source| !routers.borrow().has_address(source)) {
            return;
        }
    }
}
