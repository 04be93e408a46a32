//! What is different when the client is a container engine: it may sit in a VM, and it keeps its own settings.

use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::relay;
use clearway_core::route::attempt::{Attempt, Failure, FailureKind, HopKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};
use clearway_targets::guest::EngineFix;

use super::{ClientCall, Diagnosis, Evidence, guest, symptom};
use crate::registry::protocol;

/// `None` where the failure reads as it would for any client.
pub(super) fn failed(
    call: &ClientCall,
    evidence: &Evidence,
    failure: &Failure,
) -> Option<Diagnosis> {
    let client = &call.client;
    let elsewhere =
        protocol::url_quoted_in(&failure.detail).filter(|url| url.host() != call.url.host());
    let is_denied = matches!(failure.fault, FailureKind::ProxyStatus(..500))
        || matches!(relay::find_explanation(&failure.detail), Some((Some(Cause::ProxyDenied), _)));
    if let Some(url) = elsewhere.filter(|_| is_denied) {
        return Some(denied_on_the_way(call, url.host_str()?));
    }
    if let Some((cause, explanation)) = relay::find_explanation(&failure.detail) {
        let cause = cause.or(evidence.portal.then_some(Cause::CaptivePortal));
        return Some(Diagnosis::fail(
            cause,
            format!("{client} reaches Clearway's relay, but {explanation}."),
        ));
    }
    let way = call.decision.way()?;
    if let Some(diagnosis) = guest::loopback(call, evidence, failure) {
        return Some(diagnosis);
    }
    let is_silent = matches!(
        failure.fault,
        FailureKind::TimedOut | FailureKind::NoRoute | FailureKind::NameNotFound
    );
    let from_here = match way {
        ProxyChoice::Direct => evidence.direct.as_ref(),
        ProxyChoice::Proxy(_) => evidence.from_here.as_ref(),
    };
    let from_here = from_here.filter(|_| !evidence.portal)?;
    if !has_a_way_out(from_here) {
        // The engine is slower to give up than the deadline, and this computer shows where it is stuck.
        let stuck = from_here
            .failure()
            .filter(|own| is_silent && matches!(own.step, HopKind::Dns | HopKind::Tcp))?;
        let summary = format!("The proxy {} {}.", way.proxy()?.endpoint, symptom(stuck));
        let instead = evidence.working_proxy().cloned().map(FixKind::UseProxy);
        let instead = instead.or(evidence.direct_works().then_some(FixKind::NoProxy));
        return Some(Diagnosis::fail(Cause::ProxyUnreachable, summary).fixed_by(instead));
    }
    if let Some(vpn) = evidence.captured_by.as_ref().filter(|_| is_silent) {
        let summary = format!(
            "The VPN ({vpn}) has taken over the VM's addresses, so no answer reaches {client}."
        );
        let advice = Fix::advice(
            "Move the VM to a range that the VPN does not claim, or give it user-mode networking.",
        );
        return Some(Diagnosis::fail(Cause::VpnRouteConflict, summary).fixed_by([advice]));
    }
    if let Some(diagnosis) = guest::cut_off(call, evidence, failure) {
        return Some(diagnosis);
    }
    if !is_silent || way == ProxyChoice::Direct && evidence.working_proxy().is_some() {
        return None;
    }
    let summary =
        format!("This computer reaches {}, but for {client} it {}.", call.host(), symptom(failure));
    Some(
        Diagnosis::fail(None, summary)
            .fixed_by([Fix::advice("Check the DNS and the routes inside the VM, or restart it.")]),
    )
}

/// What is wrong although the engine gets the manifest.
pub(super) fn despite_an_answer(call: &ClientCall, evidence: &Evidence) -> Option<Diagnosis> {
    if let Some(host) = &evidence.denied_layers_host {
        return Some(denied_on_the_way(call, host));
    }
    let file = evidence.guest_view.as_ref()?.guest_info.leaks.first()?;
    let summary = format!(
        "Pulls work, but {file} in the VM gives the proxy to every service, so a cluster sends its own traffic there too."
    );
    Some(
        Diagnosis::fail(Cause::ProxyLeaked, summary)
            .fixed_by([FixKind::Engine(EngineFix::Leak)])
            .as_warning(),
    )
}

fn denied_on_the_way(call: &ClientCall, host: &str) -> Diagnosis {
    let summary =
        format!("{} sends {} on to {host}, which the proxy refuses.", call.host(), call.client);
    let advice = Fix::advice(format!("Ask your IT team to allow {host}, or use a mirror."));
    Diagnosis::fail(Cause::ProxyDenied, summary).fixed_by([advice])
}

fn has_a_way_out(attempt: &Attempt) -> bool {
    attempt.found_a_server() || attempt.needs_auth()
}

/// Shell variables never reach an engine, so each remedy becomes a change to the engine's own settings.
pub(super) fn fixes(diagnosis: &Diagnosis, evidence: &Evidence) -> Vec<Fix> {
    let for_engine = |fix: &Fix| {
        let mend = match &fix.kind {
            Some(FixKind::Bypass { host }) => EngineFix::Bypass(host.clone()),
            Some(FixKind::UseProxy(proxy)) => EngineFix::Proxy(Some(proxy.clone())),
            Some(FixKind::CopyProxy { .. }) => {
                EngineFix::Proxy(Some(evidence.working_proxy()?.clone()))
            }
            Some(FixKind::NoProxy) => EngineFix::Proxy(None),
            Some(FixKind::Trust(root)) => EngineFix::Trust(root.clone()),
            Some(FixKind::Repoint { .. } | FixKind::Unbypass { .. }) => return None,
            Some(FixKind::Engine(_)) | None => return Some(fix.clone()),
        };
        Some(FixKind::Engine(mend).into())
    };
    if diagnosis.fixes.is_empty() && diagnosis.cause == Some(Cause::ProxyNotSet) {
        return vec![Fix::advice(
            "The proxy wants a sign-in. Switch on Clearway's relay, which signs in for the engine.",
        )];
    }
    diagnosis.fixes.iter().filter_map(for_engine).collect()
}
