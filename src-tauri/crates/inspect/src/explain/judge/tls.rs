//! Handshakes that the client breaks off.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::url::ProxyScheme;
use clearway_core::route::cause::Cause::*;

use super::lists::not_bypassed;
use super::{Case, Suspect};
use crate::explain::clue::Clue;
use crate::explain::place::Zone;
use crate::explain::symptom::Symptom;

pub(super) fn rejected<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    match case.seen.symptom {
        Symptom::NotTls => not_tls(case),
        Symptom::UnknownIssuer => unknown_issuer(case),
        _ => wrong_name(case),
    }
}

fn not_tls<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let has_tls_proxy = case.proxies().any(|proxy| proxy.scheme == ProxyScheme::Https);
    let weight =
        match (has_tls_proxy || case.has(Clue::AtProxy), case.has_proxy() || case.is_inside()) {
            (true, _) => 91,
            (false, true) => 50,
            (false, false) => 68,
        };
    vec![
        case.suspect(
            ProxySchemeMismatch,
            weight,
            "TLS is answered in plain text, as by a plain proxy whose address says https://.",
        ),
        case.suspect(
            NotProxy,
            55,
            format!("It may be that {} speaks plain HTTP on that port.", case.host()),
        ),
    ]
}

fn unknown_issuer<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let host = case.host();
    let inspected = |weight| {
        case.suspect(TlsIntercepted, weight, format!("The certificate that is shown for {host} has an issuer that this client does not know."))
    };
    let own_ca = |weight| {
        case.suspect(
            NotProxy,
            weight,
            format!("The certificate of {host} may be from a private CA, or a new one."),
        )
    };
    if case.has(Clue::AtProxy) && case.client() == Dialect::Go {
        return vec![
            case.suspect(ProxyCertUntrusted, 86, "The handshake with the proxy itself fails."),
            inspected(60),
        ];
    }
    match case.zone() {
        _ if case.has(Clue::ClusterCa) => vec![own_ca(84), inspected(45)],
        _ if case.has(Clue::ProxyProduct) => vec![inspected(92)],
        Some(Zone::Loopback | Zone::Cluster | Zone::Private) if case.should_use_the_proxy() => {
            vec![not_bypassed(case, 78), inspected(70), own_ca(50)]
        }
        Some(Zone::Loopback | Zone::Cluster | Zone::Private) => vec![own_ca(70), inspected(55)],
        Some(Zone::Company) => vec![inspected(70), own_ca(62)],
        _ if case.is_cluster_api() => vec![inspected(72), own_ca(62)],
        _ => vec![inspected(86), own_ca(42)],
    }
}

fn wrong_name<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let host = case.host();
    let misnamed = |weight| {
        case.suspect(
            CertNameMismatch,
            weight,
            format!("The certificate is for other names than {host}."),
        )
    };
    let portal = |weight| {
        case.suspect(
            CaptivePortal,
            weight,
            "A sign-in page shows its own certificate for every host.",
        )
    };
    let inspected = |weight| {
        case.suspect(TlsIntercepted, weight, "A device on the way may show its own certificate.")
    };
    let is_address = case.target.as_ref().is_some_and(|(to, _)| to.endpoint.ip().is_some());
    match case.has(Clue::PortalName) {
        _ if is_address || case.is_inside() || case.is_cluster_api() => vec![misnamed(90)],
        true => vec![portal(87), misnamed(55), inspected(45)],
        false if case.has(Clue::ProxyProduct) => vec![inspected(87), misnamed(55)],
        false => vec![misnamed(73), portal(55), inspected(50)],
    }
}
