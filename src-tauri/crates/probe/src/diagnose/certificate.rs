//! Why a certificate was refused.

use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::attempt::{Attempt, Certificate, Failure, FailureKind, HopKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};

use super::{ClientCall, Diagnosis, Evidence, direct};

/// `None` if the failure is not about a certificate.
pub(super) fn refused(
    call: &ClientCall,
    evidence: &Evidence,
    failure: &Failure,
) -> Option<Diagnosis> {
    let certificate = failure.fault.certificate()?;
    let (host, issuer) = (call.host(), &certificate.issuer);
    let went_direct = call.decision.way() == Some(ProxyChoice::Direct);
    Some(match failure.fault {
        _ if evidence.portal && (went_direct || failure.step == HopKind::ProxyTls) => {
            direct::portal()
        }
        _ if failure.step == HopKind::ProxyTls => Diagnosis::fail(
            Cause::ProxyCertUntrusted,
            format!("{} does not accept the proxy's certificate, from {issuer}.", call.client),
        )
        .fixed_by(exemption(call, evidence))
        .fixed_by(trust(call, evidence)),
        FailureKind::WrongName(_) => Diagnosis::fail(
            Cause::CertNameMismatch,
            format!("The certificate is for {}, not for {host}.", first_names(certificate)),
        )
        .fixed_by(call.repoint(evidence.renamed.as_ref())),
        FailureKind::OutOfDate(_) => Diagnosis::fail(
            Cause::NotProxy,
            format!("The certificate of {host} has expired, or this computer's clock is wrong."),
        ),
        _ if is_inspected(call, evidence, certificate) => Diagnosis::fail(
            Cause::TlsIntercepted,
            format!(
                "The network inspects TLS and signs {host} as {issuer}. {}",
                stores(call, evidence)
            ),
        )
        .fixed_by(exemption(call, evidence))
        .fixed_by(trust(call, evidence)),
        _ => Diagnosis::fail(
            Cause::NotProxy,
            format!(
                "{host} has a certificate from {issuer}, which {} does not trust.",
                call.client
            ),
        )
        .fixed_by([Fix::advice(match call.cluster {
            Some(_) => "Fetch the cluster's kubeconfig again; its CA has changed.",
            None => "Ask whoever runs this server for its CA's certificate.",
        })]),
    })
}

/// An inspecting device signs every host, and only on the ways that pass through it.
fn is_inspected(call: &ClientCall, evidence: &Evidence, certificate: &Certificate) -> bool {
    // For an engine, the comparisons verify nothing and so name no issuer.
    let direct = evidence.direct.as_ref().filter(|_| !call.is_from_engine());
    if let Some(direct) = direct.filter(|direct| direct.found_a_server()) {
        let seen = direct.failure().and_then(|failure| failure.fault.certificate());
        if seen.is_none_or(|seen| seen.issuer != certificate.issuer) {
            return true;
        }
    }
    match &evidence.control_issuer {
        _ if evidence.local => false,
        Some(issuer) => *issuer == certificate.issuer,
        None if call.decision.way() == Some(ProxyChoice::Direct) => !call.is_internal(evidence),
        None => !evidence.direct.as_ref().is_some_and(Attempt::found_a_server),
    }
}

fn stores(call: &ClientCall, evidence: &Evidence) -> String {
    let client = &call.client;
    match (&evidence.root, &call.cluster) {
        (_, Some(_)) => format!("{client} trusts only the cluster's own CA."),
        (Some(_), _) => format!("This computer's store has that root, and {client}'s lacks it."),
        (None, _) => format!("Neither this computer's store nor {client}'s has that root."),
    }
}

/// Only a root that the OS or the user vouches for is ever offered, and never the one presented.
fn trust(call: &ClientCall, evidence: &Evidence) -> Option<FixKind> {
    evidence.root.clone().filter(|_| call.cluster.is_none()).map(FixKind::Trust)
}

/// Going around the inspection is right for an internal server only.
fn exemption(call: &ClientCall, evidence: &Evidence) -> Option<Fix> {
    (evidence.direct_works() && call.is_internal(evidence)).then(|| call.bypass().into())
}

fn first_names(certificate: &Certificate) -> String {
    match certificate.names.as_slice() {
        [] => "no name".to_owned(),
        [first, second, _, _, ..] => format!("{first}, {second} and others"),
        names => names.join(", "),
    }
}
