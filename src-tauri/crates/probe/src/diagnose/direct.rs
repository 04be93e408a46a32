//! Why a connection with no proxy failed.

use clearway_core::clients::dialect::Decision;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::attempt::{Attempt, Failure, FailureKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};

use super::{ClientCall, Diagnosis, Evidence, malformed, symptom, use_proxy};

pub(super) fn failed(call: &ClientCall, evidence: &Evidence, failure: &Failure) -> Diagnosis {
    if evidence.local {
        return stopped(call, failure);
    }
    if evidence.portal || way_out(evidence).is_some() {
        return blocked(call, evidence);
    }
    let summary = format!("{} {}.", call.endpoint(), symptom(failure));
    let proxy_agrees = evidence.proxies.iter().any(|attempt| {
        matches!(
            attempt.failure().map(|failure| &failure.fault),
            Some(FailureKind::ProxyStatus(500..))
        )
    });
    if proxy_agrees || matches!(failure.fault, FailureKind::Refused | FailureKind::WrongProtocol) {
        return Diagnosis::fail(Cause::NotProxy, summary);
    }
    if matches!(call.decision, Decision::Ignored { .. }) {
        return malformed(call, evidence);
    }
    Diagnosis::fail(None, summary).fixed_by([Fix::advice(
        "Check the address and the VPN. If this network needs a proxy, add a profile for it.",
    )])
}

/// The network stands in the way, with a portal or in favour of a proxy.
pub(super) fn blocked(call: &ClientCall, evidence: &Evidence) -> Diagnosis {
    let Some(proxy) = way_out(evidence) else { return portal() };
    let works = evidence.working_proxy().is_some();
    let (client, host) = (&call.client, call.host());
    let holder = call.vars.proxies().find(|(_, value)| value.parse().as_ref() == Ok(proxy));
    match (&call.decision, holder) {
        (Decision::Ignored { .. }, _) => malformed(call, evidence),
        (Decision::Bypassed { variable }, _) => Diagnosis::fail(
            Cause::BypassTooBroad,
            format!(
                "{} keeps {host} away from the proxy, but only the proxy reaches it.",
                variable.unwrap_or("NO_PROXY")
            ),
        )
        .fixed_by(evidence.bypassed_by_a_fix.then(|| FixKind::Unbypass { host: host.clone() })),
        (_, Some((variable, _))) => Diagnosis::fail(
            Cause::ProxyVarMismatch,
            format!(
                "The proxy is in {variable}, but for {} addresses {client} reads {}.",
                call.url.scheme(),
                call.dialect.proxy_variables(call.url.scheme()).first().unwrap_or(&"another")
            ),
        )
        .fixed_by(works.then(|| FixKind::CopyProxy { variable: variable.to_owned() })),
        (_, None) => Diagnosis::fail(
            Cause::ProxyNotSet,
            format!("This network needs the proxy {}, and {client} has none.", proxy.endpoint),
        )
        .fixed_by(use_proxy(proxy).filter(|_| works || passes_inspection(evidence, proxy))),
    }
}

/// The proxy is still the way out, and its certificate is the next thing to mend.
fn passes_inspection(evidence: &Evidence, proxy: &ProxyUrl) -> bool {
    evidence
        .proxies
        .iter()
        .any(|attempt| attempt.way.proxy() == Some(proxy) && attempt.found_a_server())
}

pub(super) fn portal() -> Diagnosis {
    Diagnosis::fail(Cause::CaptivePortal, "This network shows a sign-in page in place of the web.")
}

pub(super) fn stopped(call: &ClientCall, failure: &Failure) -> Diagnosis {
    let (endpoint, symptom) = (call.endpoint(), symptom(failure));
    let subject = if call.cluster.is_some() { "cluster" } else { "server" };
    Diagnosis::fail(Cause::NotProxy, format!("{endpoint} {symptom}. The {subject} seems stopped."))
        .fixed_by([Fix::advice(format!("Start the {subject}; no proxy setting is at fault."))])
}

/// A proxy that gets through, or would after a sign-in or with the company's certificate.
fn way_out(evidence: &Evidence) -> Option<&ProxyUrl> {
    let nearly = |attempt: &&Attempt| attempt.found_a_server() || attempt.needs_auth();
    evidence.working_proxy().or_else(|| evidence.proxies.iter().find(nearly)?.way.proxy())
}
