//! Names the cause of a failure from the difference between tries.

mod certificate;
mod diagram;
mod direct;
mod engine;
mod evidence;
mod guest;
pub mod portal;
mod proxied;
mod relayed;
#[cfg(test)]
mod tests;

use clearway_core::clients::dialect::Decision;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::url::{ProxyUrl, ProxyUrlError};
use clearway_core::route::attempt::symptom;
use clearway_core::route::attempt::{Attempt, Failure, Response};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind, Route, RouteKind, RouteState};

pub use self::evidence::{ClientCall, Evidence, KUBECONFIG_PROXY, Repointed, SetBy};
pub use self::guest::GuestView;

/// What the evidence shows.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    pub state: RouteState,
    pub cause: Option<Cause>,
    pub summary: String,
    pub fixes: Vec<Fix>,
}

impl Diagnosis {
    pub fn fail(cause: impl Into<Option<Cause>>, summary: impl Into<String>) -> Self {
        Self {
            state: RouteState::Fail,
            cause: cause.into(),
            summary: summary.into(),
            fixes: Vec::new(),
        }
    }

    pub fn ok(summary: impl Into<String>) -> Self {
        Self { state: RouteState::Ok, ..Self::fail(None, summary) }
    }

    pub fn as_warning(self) -> Self {
        Self { state: RouteState::Warn, ..self }
    }

    pub fn fixed_by<F: Into<Fix>>(mut self, fixes: impl IntoIterator<Item = F>) -> Self {
        self.fixes.extend(fixes.into_iter().map(Into::into));
        self
    }

    /// Writes the finding on a route. Where no fix is at hand, the cause's own advice stands in.
    pub fn on(mut self, route: Route) -> Route {
        if self.fixes.is_empty() {
            self.fixes.extend(self.cause.map(|cause| Fix::advice(cause.advice())));
        }
        let Self { state, cause, summary, fixes } = self;
        Route { state, cause, summary, fixes, ..route }
    }
}

/// Fills in `route` with what happened and why.
pub fn diagnose(route: Route, call: &ClientCall, evidence: &Evidence) -> Route {
    let actual = evidence.actual.as_ref();
    let (own, behind) = (call, relayed::behind(call, evidence));
    let call = behind.as_ref().unwrap_or(own);
    let diagnosis =
        relayed::failed(own, evidence).unwrap_or_else(|| find(route.kind, call, evidence));
    Route {
        hops: actual.map(|attempt| attempt.hops.clone()).unwrap_or_default(),
        millis: actual.filter(|attempt| attempt.reached_origin()).map(Attempt::millis),
        path: diagram::stops(route.kind, call, evidence, behind.is_some()),
        details: details(own, evidence),
        ..within_reach(diagnosis, call, evidence).on(route)
    }
}

fn find(kind: RouteKind, call: &ClientCall, evidence: &Evidence) -> Diagnosis {
    let Some(actual) = &evidence.actual else { return malformed(call, evidence) };
    match &actual.outcome {
        Ok(_) if evidence.portal => direct::blocked(call, evidence),
        Ok(answer) => engine::despite_an_answer(call, evidence)
            .unwrap_or_else(|| answered(kind, call, evidence, Some(answer))),
        Err(_) if actual.reached_origin() => answered(kind, call, evidence, None),
        Err(_) if let Some(diagnosis) = hidden(call, evidence) => diagnosis,
        Err(failure) if call.is_from_engine() => engine::failed(call, evidence, failure)
            .unwrap_or_else(|| failed(call, evidence, &actual.way, failure)),
        Err(failure) => {
            captured(call, evidence).unwrap_or_else(|| failed(call, evidence, &actual.way, failure))
        }
    }
}

fn failed(
    call: &ClientCall,
    evidence: &Evidence,
    way: &ProxyChoice,
    failure: &Failure,
) -> Diagnosis {
    certificate::refused(call, evidence, failure).unwrap_or_else(|| match way {
        ProxyChoice::Proxy(proxy) => proxied::failed(call, evidence, proxy, failure),
        ProxyChoice::Direct => direct::failed(call, evidence, failure),
    })
}

/// The kube API is asked without credentials, so its refusals show a route that works.
fn answered(
    kind: RouteKind,
    call: &ClientCall,
    evidence: &Evidence,
    answer: Option<&Response>,
) -> Diagnosis {
    let first_bad_status = if kind == RouteKind::KubeApi { 500 } else { 400 };
    let host = call.host();
    match (answer.map(|answer| answer.status), &call.decision) {
        (_, Decision::Ignored { .. }) => malformed(call, evidence).as_warning(),
        (Some(status), _) if status >= first_bad_status => Diagnosis::fail(
            Cause::NotProxy,
            format!("The route works, but {host} itself answers with status {status}."),
        )
        .as_warning(),
        (None, _) if kind != RouteKind::KubeApi => Diagnosis::fail(
            Cause::NotProxy,
            format!("The route works, but {host} wants a client certificate."),
        )
        .as_warning(),
        (_, Decision::Proxy { proxy, .. }) => {
            Diagnosis::ok(format!("Works through {}.", proxy.endpoint))
        }
        _ => Diagnosis::ok("Works directly."),
    }
}

fn malformed(call: &ClientCall, evidence: &Evidence) -> Diagnosis {
    let (variable, flaw, effect) = match &call.decision {
        Decision::Ignored { variable, flaw } => (*variable, *flaw, "ignores"),
        Decision::Error { variable, flaw } => (*variable, *flaw, "cannot use"),
        _ => ("the proxy", ProxyUrlError::BadHost, "cannot use"),
    };
    let summary = format!("{} {effect} {variable}: {flaw}.", call.client);
    let bypass = evidence.direct_works() && call.is_internal(evidence);
    Diagnosis::fail(Cause::ProxyUrlMalformed, summary)
        .fixed_by(evidence.working_proxy().and_then(use_proxy))
        .fixed_by(bypass.then(|| call.bypass()))
}

/// The route table sends a local VM's address into a VPN, so no proxy setting can help.
fn captured(call: &ClientCall, evidence: &Evidence) -> Option<Diagnosis> {
    let vpn = evidence.captured_by.as_ref()?;
    if evidence.direct_attempt().is_some_and(Attempt::found_a_server) {
        return None;
    }
    let mut summary = format!("The VPN ({vpn}) has taken over the VM's addresses.");
    if evidence.localhost.is_some() {
        summary.push_str(" The same API answers on localhost.");
    }
    let diagnosis = Diagnosis::fail(Cause::VpnRouteConflict, summary);
    Some(diagnosis.fixed_by(call.repoint(evidence.localhost.as_ref())))
}

/// A name leads to one of this computer's own bridges, and nothing there has that address.
fn hidden(call: &ClientCall, evidence: &Evidence) -> Option<Diagnosis> {
    let (address, interface, range) = evidence.hidden_by.as_ref()?;
    let way = call.decision.way()?;
    let host = way.proxy().map_or_else(|| call.host(), |proxy| proxy.endpoint.host.clone());
    Some(guest::overlap(&host, *address, (interface, *range), evidence.free_range))
}

/// A password is never written, so a proxy that needs one cannot be handed out.
fn use_proxy(proxy: &ProxyUrl) -> Option<FixKind> {
    proxy.credentials.is_none().then(|| FixKind::UseProxy(proxy.clone()))
}

/// Drops the fixes that would not reach the place where this client gets its proxy.
fn within_reach(mut diagnosis: Diagnosis, call: &ClientCall, evidence: &Evidence) -> Diagnosis {
    // A guest's engine cannot move a bridge of this computer.
    let is_here =
        evidence.guest_view.as_ref().is_some_and(|guest_view| !guest_view.has_own_loopback);
    if call.set_by != SetBy::Engine || evidence.hidden_by.is_some() && !is_here {
        diagnosis.fixes.retain(|fix| !matches!(fix.kind, Some(FixKind::Engine(_))));
    }
    let bypassed = diagnosis.fixes.iter().any(|fix| fix.kind == Some(call.bypass()));
    match call.set_by {
        SetBy::Shell | SetBy::EngineInShell => {}
        SetBy::App if diagnosis.fixes.iter().any(|fix| fix.automatic) => {
            let advice = format!("Then restart {}: it keeps what it started with.", call.client);
            diagnosis.fixes.push(Fix::advice(advice));
        }
        SetBy::App => {}
        SetBy::Engine => diagnosis.fixes = engine::fixes(&diagnosis, evidence),
        SetBy::Kubeconfig if bypassed => {
            diagnosis.fixes = vec![Fix::advice(
                "Remove proxy-url from this cluster in the kubeconfig; it overrides NO_PROXY.",
            )];
        }
        SetBy::Kubeconfig | SetBy::Probe => diagnosis.fixes.retain(|fix| !fix.automatic),
    }
    diagnosis
}

fn details(call: &ClientCall, evidence: &Evidence) -> Vec<String> {
    let client = &call.client;
    let decision = match &call.decision {
        Decision::Unset => format!("{client} finds no proxy under a name that it reads"),
        Decision::Bypassed { variable: Some(list) } => format!("{list} sends {client} direct"),
        Decision::Bypassed { variable: None } => format!("{client} never proxies loopback"),
        Decision::Proxy { variable, proxy } => format!("{variable} sends {client} to {proxy}"),
        Decision::Ignored { variable, flaw } | Decision::Error { variable, flaw } => {
            format!("{variable}: {flaw}")
        }
    };
    let singles = [&evidence.direct, &evidence.from_here, &evidence.other_scheme];
    let compared = singles.into_iter().flatten().chain(&evidence.proxies);
    let lines = [decision].into_iter().chain(evidence.actual.iter().map(outcome));
    lines.chain(compared.map(|attempt| format!("Compared: {}", outcome(attempt)))).collect()
}

fn outcome(attempt: &Attempt) -> String {
    match &attempt.outcome {
        Ok(answer) => format!("{}: HTTP {}", attempt.way, answer.status),
        Err(failure) => format!("{}: {}", attempt.way, failure.detail),
    }
}
