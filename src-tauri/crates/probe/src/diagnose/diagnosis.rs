//! The result of diagnosing a route.

use clearway_core::proxy::ProxyUrl;
use clearway_core::route::{Cause, Fix, FixKind, Route, RouteState};

/// A route's state, its cause, and the fixes to offer.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    pub state: RouteState,
    pub cause: Option<Cause>,
    pub summary: String,
    pub fixes: Vec<Fix>,
}

impl Diagnosis {
    pub fn fail(cause: impl Into<Option<Cause>>, summary: impl Into<String>) -> Self {
        let (cause, summary) = (cause.into(), summary.into());
        Self { state: RouteState::Fail, cause, summary, fixes: Vec::new() }
    }

    pub fn ok(summary: impl Into<String>) -> Self {
        Self { state: RouteState::Ok, ..Self::fail(None, summary) }
    }

    pub fn with_advice(self, advice: impl Into<String>) -> Self {
        self.with_fixes([Fix::advice(advice)])
    }

    pub fn as_warning(self) -> Self {
        Self { state: RouteState::Warn, ..self }
    }

    pub fn with_fixes<F: Into<Fix>>(mut self, fixes: impl IntoIterator<Item = F>) -> Self {
        self.fixes.extend(fixes.into_iter().map(Into::into));
        self
    }

    /// Records the diagnosis on `route`. With no specific fix, it offers the cause's general advice.
    pub fn apply_to(mut self, route: Route) -> Route {
        if self.fixes.is_empty() {
            self.fixes.extend(self.cause.map(|cause| Fix::advice(cause.advice())));
        }
        let Self { state, cause, summary, fixes } = self;
        Route { state, cause, summary, fixes, ..route }
    }
}

/// `None` for a proxy with credentials, because Clearway never writes a password to a file.
pub(super) fn use_proxy(proxy: &ProxyUrl) -> Option<FixKind> {
    proxy.credentials.is_none().then(|| FixKind::UseProxy(proxy.clone()))
}
