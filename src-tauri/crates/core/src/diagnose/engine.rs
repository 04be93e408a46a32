//! What is different when the client is a container engine: it may sit in a VM, and it keeps its own settings.

use super::{Evidence, Finding, Trip, symptom};
use crate::attempt::{Attempt, Failure, Fault, Step};
use crate::cause::Cause;
use crate::relay;
use crate::route::{Fix, Remedy};
use crate::upstream::Way;

/// `None` where the failure reads as it would for any client.
pub(super) fn failed(trip: &Trip, evidence: &Evidence, failure: &Failure) -> Option<Finding> {
    if let Some((cause, explanation)) = relay::quoted_in(&failure.detail) {
        let cause = cause.or(evidence.portal.then_some(Cause::CaptivePortal));
        return Some(Finding::fail(
            cause,
            format!("Docker reaches Clearway's relay, but {explanation}."),
        ));
    }
    let way = trip.decision.way()?;
    let is_silent = matches!(failure.fault, Fault::TimedOut | Fault::NoRoute | Fault::NameNotFound);
    let from_here = match way {
        Way::Direct => evidence.direct.as_ref(),
        Way::Proxy(_) => evidence.from_here.as_ref(),
    };
    let from_here = from_here.filter(|_| is_silent && !evidence.portal)?;
    if !has_a_way_out(from_here) {
        // The engine is slower to give up than the deadline, and this computer shows where it is stuck.
        let stuck = from_here.failure().filter(|own| matches!(own.step, Step::Dns | Step::Tcp))?;
        let summary = format!("The proxy {} {}.", way.proxy()?.endpoint, symptom(stuck));
        return Some(Finding::fail(Cause::ProxyUnreachable, summary));
    }
    let host = trip.host();
    Some(match &evidence.captured_by {
        Some(vpn) => Finding::fail(
            Cause::VpnRouteConflict,
            format!(
                "The VPN ({vpn}) has taken over the VM's addresses, so no answer reaches Docker."
            ),
        ),
        None if way == Way::Direct && evidence.working_proxy().is_some() => return None,
        None => Finding::fail(
            None,
            format!("This computer reaches {host}, but for Docker it {}.", symptom(failure)),
        )
        .fixed_by([Fix::advice("Check the DNS and the routes inside the VM, or restart it.")]),
    })
}

fn has_a_way_out(attempt: &Attempt) -> bool {
    attempt.found_a_server() || attempt.wants_sign_in()
}

/// Shell variables never reach an engine, so each remedy becomes a step to take by hand.
pub(super) fn advice(finding: &Finding) -> Vec<Fix> {
    let by_hand = |fix: &Fix| {
        let step = match &fix.remedy {
            Some(Remedy::Bypass { host }) => format!("Add {host} to the engine's NO_PROXY"),
            Some(Remedy::UseProxy(proxy)) => format!("Set the engine's HTTPS_PROXY to {proxy}"),
            Some(Remedy::CopyProxy { .. }) => "Set the engine's HTTPS_PROXY too".to_owned(),
            Some(Remedy::NoProxy) => "Take the proxy out of the engine's settings".to_owned(),
            Some(Remedy::Repoint { .. } | Remedy::Unbypass { .. }) | None => return fix.clone(),
        };
        Fix::advice(format!("{step}, then restart it. A shell's variables do not reach it."))
    };
    if finding.fixes.is_empty() && finding.cause == Some(Cause::ProxyNotSet) {
        return vec![Fix::advice(
            "Set the engine's HTTPS_PROXY to this proxy or to Clearway's relay, which signs in for it, then restart it.",
        )];
    }
    finding.fixes.iter().map(by_hand).collect()
}
