//! Runs each step of a connection under one deadline, and records it.

use std::fmt::Display;
use std::io;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::relay::{REPORT_HEADER, RelayReport};
use clearway_core::route::attempt::{Failure, FailureKind, Hop, HopKind};
use tokio::time::{Instant, timeout_at};

use crate::http::ResponseHead;

#[derive(Debug)]
pub struct HopRecorder {
    pub deadline: Instant,
    pub hops: Vec<Hop>,
    /// The address that was dialled.
    pub address: Option<IpAddr>,
    /// What Clearway's relay said of the leg behind it.
    pub(crate) report: Option<RelayReport>,
}

/// Why one step failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct DialError {
    pub fault: FailureKind,
    pub detail: String,
}

impl HopRecorder {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, hops: Vec::new(), address: None, report: None }
    }

    pub async fn step<T>(
        &mut self,
        step: HopKind,
        target: &(impl Display + ?Sized),
        work: impl Future<Output = Result<T, DialError>>,
    ) -> Result<T, Failure> {
        let start = Instant::now();
        let result = within(self.deadline, work).await;
        self.hops.push(Hop {
            step,
            target: target.to_string(),
            ok: true,
            millis: u32::try_from(start.elapsed().as_millis()).unwrap_or(u32::MAX),
            detail: String::new(),
        });
        result.map_err(|error| self.fail(error))
    }

    pub(crate) fn take_report(&mut self, response: &ResponseHead) {
        let json =
            response.fields.get(REPORT_HEADER).and_then(|text| BASE64_STANDARD.decode(text).ok());
        self.report = json.and_then(|json| serde_json::from_slice(&json).ok());
    }

    /// Says what the last step found.
    pub(crate) fn note(&mut self, detail: impl Display) {
        if let Some(hop) = self.hops.last_mut() {
            hop.detail = detail.to_string();
        }
    }

    /// Like [`Self::fail`], for a step that may have failed before anything was sent.
    pub(crate) fn fail_in(
        &mut self,
        step: HopKind,
        target: &impl Display,
        error: DialError,
    ) -> Failure {
        if self.hops.last().is_none_or(|hop| hop.step != step) {
            let (target, detail) = (target.to_string(), String::new());
            self.hops.push(Hop { step, target, ok: false, millis: 0, detail });
        }
        self.fail(error)
    }

    /// Marks the last step as the one that failed.
    pub(crate) fn fail(&mut self, error: DialError) -> Failure {
        self.note(&error.detail);
        let step = self.hops.last_mut().map_or(HopKind::Dns, |hop| {
            hop.ok = false;
            hop.step
        });
        error.at(step)
    }
}

/// The header line that carries a report to a probe.
pub fn report_header(report: &RelayReport) -> String {
    let json = serde_json::to_vec(report).unwrap_or_default();
    format!("{REPORT_HEADER}: {}\r\n", BASE64_STANDARD.encode(json))
}

pub(crate) async fn within<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, DialError>>,
) -> Result<T, DialError> {
    let late = |_| Err(DialError::new(FailureKind::TimedOut, "no answer in time"));
    timeout_at(deadline, work).await.unwrap_or_else(late)
}

impl DialError {
    pub fn new(fault: FailureKind, detail: impl Display) -> Self {
        Self { fault, detail: detail.to_string() }
    }

    pub fn at(self, step: HopKind) -> Failure {
        Failure { step, fault: self.fault, detail: self.detail }
    }
}

impl From<Failure> for DialError {
    fn from(failure: Failure) -> Self {
        Self { fault: failure.fault, detail: failure.detail }
    }
}

impl From<io::Error> for DialError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        if let Some(tls) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return crate::tls::explain(tls);
        }
        let fault = match error.kind() {
            ConnectionRefused => FailureKind::Refused,
            HostUnreachable | NetworkUnreachable | NetworkDown | AddrNotAvailable => {
                FailureKind::NoRoute
            }
            TimedOut => FailureKind::TimedOut,
            UnexpectedEof => {
                return Self::new(FailureKind::Closed, "the peer closed the connection");
            }
            ConnectionReset | ConnectionAborted | BrokenPipe | NotConnected => FailureKind::Closed,
            _ => FailureKind::Other,
        };
        Self::new(fault, error)
    }
}
