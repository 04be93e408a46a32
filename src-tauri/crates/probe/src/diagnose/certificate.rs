//! Why a certificate was refused.

use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::attempt::{Attempt, Certificate, Failure, FailureKind, HopKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};

use super::{Evidence, Finding, Trip, direct};

/// `None` if the failure is not about a certificate.
pub(super) fn refused(trip: &Trip, evidence: &Evidence, failure: &Failure) -> Option<Finding> {
    let certificate = failure.fault.certificate()?;
    let (host, issuer) = (trip.host(), &certificate.issuer);
    let went_direct = trip.decision.way() == Some(ProxyChoice::Direct);
    Some(match failure.fault {
        _ if evidence.portal && (went_direct || failure.step == HopKind::ProxyTls) => {
            direct::portal()
        }
        _ if failure.step == HopKind::ProxyTls => Finding::fail(
            Cause::ProxyCertUntrusted,
            format!("{} does not accept the proxy's certificate, from {issuer}.", trip.client),
        )
        .fixed_by(exemption(trip, evidence))
        .fixed_by(trust(trip, evidence)),
        FailureKind::WrongName(_) => Finding::fail(
            Cause::CertNameMismatch,
            format!("The certificate is for {}, not for {host}.", first_names(certificate)),
        )
        .fixed_by(trip.repoint(evidence.renamed.as_ref())),
        FailureKind::OutOfDate(_) => Finding::fail(
            Cause::NotProxy,
            format!("The certificate of {host} has expired, or this computer's clock is wrong."),
        ),
        _ if is_inspected(trip, evidence, certificate) => Finding::fail(
            Cause::TlsIntercepted,
            format!(
                "The network inspects TLS and signs {host} as {issuer}. {}",
                stores(trip, evidence)
            ),
        )
        .fixed_by(exemption(trip, evidence))
        .fixed_by(trust(trip, evidence)),
        _ => Finding::fail(
            Cause::NotProxy,
            format!(
                "{host} has a certificate from {issuer}, which {} does not trust.",
                trip.client
            ),
        )
        .fixed_by([Fix::advice(match trip.cluster {
            Some(_) => "Fetch the cluster's kubeconfig again; its CA has changed.",
            None => "Ask whoever runs this server for its CA's certificate.",
        })]),
    })
}

/// An inspecting device signs every host, and only on the ways that pass through it.
fn is_inspected(trip: &Trip, evidence: &Evidence, certificate: &Certificate) -> bool {
    // For an engine, the comparisons verify nothing and so name no issuer.
    let direct = evidence.direct.as_ref().filter(|_| !trip.is_an_engines());
    if let Some(direct) = direct.filter(|direct| direct.found_a_server()) {
        let seen = direct.failure().and_then(|failure| failure.fault.certificate());
        if seen.is_none_or(|seen| seen.issuer != certificate.issuer) {
            return true;
        }
    }
    match &evidence.control_issuer {
        _ if evidence.local => false,
        Some(issuer) => *issuer == certificate.issuer,
        None if trip.decision.way() == Some(ProxyChoice::Direct) => !trip.is_internal(evidence),
        None => !evidence.direct.as_ref().is_some_and(Attempt::found_a_server),
    }
}

fn stores(trip: &Trip, evidence: &Evidence) -> String {
    let client = &trip.client;
    match (&evidence.root, &trip.cluster) {
        (_, Some(_)) => format!("{client} trusts only the cluster's own CA."),
        (Some(_), _) => format!("This computer's store has that root, and {client}'s lacks it."),
        (None, _) => format!("Neither this computer's store nor {client}'s has that root."),
    }
}

/// Only a root that the OS or the user vouches for is ever offered, and never the one presented.
fn trust(trip: &Trip, evidence: &Evidence) -> Option<FixKind> {
    evidence.root.clone().filter(|_| trip.cluster.is_none()).map(FixKind::Trust)
}

/// Going around the inspection is right for an internal server only.
fn exemption(trip: &Trip, evidence: &Evidence) -> Option<Fix> {
    (evidence.direct_works() && trip.is_internal(evidence)).then(|| trip.bypass().into())
}

fn first_names(certificate: &Certificate) -> String {
    match certificate.names.as_slice() {
        [] => "no name".to_owned(),
        [first, second, _, _, ..] => format!("{first}, {second} and others"),
        names => names.join(", "),
    }
}
