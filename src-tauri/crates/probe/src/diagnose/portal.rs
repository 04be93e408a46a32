//! Tells a captive portal from a site that redirects or has a bad certificate.

use clearway_core::network::is_private;
use clearway_core::proxy::within_domain;
use clearway_core::route::{Attempt, FailureKind, Response};
use url::Url;

/// The results of requesting one host directly over http and https.
#[derive(Debug, Clone)]
pub struct PortalCheck {
    pub host: String,
    pub plain: Attempt,
    pub secure: Attempt,
}

/// `web` is the host of the web checks, and `own` that of the route in question.
pub fn is_present(web: &PortalCheck, own: Option<&PortalCheck>) -> bool {
    if web.secure.reached_origin() {
        return false;
    }
    let serves_foreign_page = web.plain.outcome.is_ok() && web.has_foreign_certificate();
    serves_foreign_page || web.is_diverted() || own.is_some_and(PortalCheck::is_hijacked)
}

/// Whether an answer from `host` sends its client to sign in somewhere else.
pub fn diverts(answer: &Response, host: &str) -> bool {
    let target = answer.location.as_deref().and_then(|location| Url::parse(location).ok());
    let elsewhere = target.as_ref().and_then(Url::host_str).is_some_and(|target| {
        let target = target.trim_matches(['[', ']']);
        !within_domain(target, host) && !within_domain(host, target)
    });
    answer.status == 511 || (300..400).contains(&answer.status) && elsewhere
}

impl PortalCheck {
    fn is_diverted(&self) -> bool {
        !self.secure.reached_origin()
            && self.plain.outcome.as_ref().is_ok_and(|answer| diverts(answer, &self.host))
    }

    /// An intranet site may well redirect to a sign-in and have no https, so it needs more to count.
    fn is_hijacked(&self) -> bool {
        let is_public = self.plain.address.is_some_and(|at| !is_private(at) && !at.is_loopback());
        self.is_diverted() && (is_public || self.has_foreign_certificate())
    }

    fn has_foreign_certificate(&self) -> bool {
        match self.secure.failure().map(|failure| &failure.fault) {
            Some(FailureKind::WrongName(_)) => true,
            Some(FailureKind::UnknownIssuer(certificate)) => !certificate.lists(&self.host),
            _ => false,
        }
    }
}
