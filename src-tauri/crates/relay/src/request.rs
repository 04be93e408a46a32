//! One client request: where it may go, and the record of how it went.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::proxy::{ProxyChoice, ProxyUrl};
use clearway_core::relay::{PROBE_HEADER, RelayReport};
use clearway_core::route::Failure;
use clearway_dial::http::RequestHead;
use clearway_dial::{HopConnection, HopRecorder, report_header};
use tokio::time::Instant;

use crate::context::RelayContext;
use crate::error_response::ErrorResponse;
use crate::request_target::RequestTarget;
use crate::router::Router;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Who is at the other end of a client connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Peer {
    /// A program of this user or of the system.
    Local,
    /// A WSL distro, or a VM behind one of the interfaces that the relay serves.
    Guest,
}

/// One request, with the router that was current when it came, or when it last started over.
pub(crate) struct ClientRequest<'a> {
    pub(crate) head: &'a RequestHead,
    pub(crate) target: RequestTarget<'a>,
    pub(crate) router: Arc<Router>,
    pub(crate) recorder: HopRecorder,
    pub(crate) is_probe: bool,
    pub(crate) context: &'a RelayContext,
    is_guest: bool,
}

impl<'a> ClientRequest<'a> {
    pub(crate) fn new(
        head: &'a RequestHead,
        peer: Peer,
        context: &'a RelayContext,
    ) -> Result<Self, ErrorResponse> {
        let probe_millis = head.fields.get(PROBE_HEADER).and_then(|millis| millis.parse().ok());
        let timeout = probe_millis.map_or(CONNECT_TIMEOUT, Duration::from_millis);
        Ok(Self {
            head,
            target: RequestTarget::of(head)?,
            router: context.router.borrow().clone(),
            recorder: HopRecorder::until(Instant::now() + timeout.min(CONNECT_TIMEOUT)),
            is_probe: probe_millis.is_some(),
            context,
            is_guest: peer == Peer::Guest,
        })
    }

    /// The proxies to try, in order.
    pub(crate) async fn choices(&self) -> Result<Vec<ProxyChoice>, ErrorResponse> {
        let Self { router, target, recorder, .. } = self;
        let fail = |failure| self.record_failure(&ProxyChoice::Direct, failure);
        let choices = router.choices(target, recorder.deadline).await.map_err(fail)?;
        if self.is_guest {
            let checking = router.check_guest(&choices, &target.endpoint, recorder.deadline);
            Box::pin(checking).await.map_err(fail)?;
        }
        Ok(choices)
    }

    /// Connects to the first hop of the first choice that can be reached. Starts over if the policy changes
    /// meanwhile, because the last network's proxy may be silent until the deadline.
    pub(crate) async fn connect(
        &mut self,
        choices: &[ProxyChoice],
    ) -> Result<(ProxyChoice, HopConnection), ErrorResponse> {
        let (deadline, mut choices) = (self.recorder.deadline, Cow::Borrowed(choices));
        let (via, conn) = loop {
            let Self { router, target, recorder, context, is_guest, .. } = self;
            tokio::select! {
                biased;
                opened = router.open(&choices, &target.endpoint, *is_guest, recorder) => break opened,
                () = context.router_replaced(router) => {}
            }
            self.router = self.context.router.borrow().clone();
            self.recorder = HopRecorder::until(deadline);
            choices = Cow::Owned(self.choices().await?);
        };
        let conn = conn.map_err(|failure| self.record_failure(&via, failure))?;
        Ok((via, conn))
    }

    /// Returns the header lines to add to the response.
    pub(crate) fn record_success(&self, via: &ProxyChoice) -> String {
        self.record(via, None).1
    }

    pub(crate) fn record_failure(&self, via: &ProxyChoice, failure: Failure) -> ErrorResponse {
        self.router.note_unconfirmed(via, &failure);
        let (report, headers) = self.record(via, Some(failure));
        let (to, hops, probe) = (&self.target.endpoint, &self.recorder.hops, self.is_probe);
        let reason = report.explanation(to).unwrap_or_default();
        tracing::debug!(%to, probe, reason, ?hops, "a relayed connection failed");
        ErrorResponse::new(502, reason).with_headers(headers)
    }

    /// A probe gets the report in a header. Any other request goes in the traffic log.
    fn record(&self, via: &ProxyChoice, failure: Option<Failure>) -> (RelayReport, String) {
        let proxy = via.proxy().map(ProxyUrl::without_credentials);
        let address = self.recorder.address.filter(|_| self.is_probe);
        let report = RelayReport { proxy, address, failure };
        if self.is_probe {
            let header = report_header(&report);
            return (report, header);
        }
        self.context.log.record(&self.target.endpoint, &report);
        (report, String::new())
    }
}
