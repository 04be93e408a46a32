//! Handshakes that the client breaks off.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::url::ProxyScheme;
use clearway_core::route::cause::Cause::*;

use super::bypass::not_bypassed;
use super::{Candidate, MatchContext};
use crate::explain::hint::Hint;
use crate::explain::hosts::Zone;
use crate::explain::symptom::Symptom;

pub(super) fn rejected<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    match ctx.seen.symptom {
        Symptom::NotTls => not_tls(ctx),
        Symptom::UnknownIssuer => unknown_issuer(ctx),
        _ => wrong_name(ctx),
    }
}

fn not_tls<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let has_tls_proxy = ctx.proxies().any(|proxy| proxy.scheme == ProxyScheme::Https);
    let weight = match (has_tls_proxy || ctx.has(Hint::AtProxy), ctx.has_proxy() || ctx.is_inside())
    {
        (true, _) => 91,
        (false, true) => 50,
        (false, false) => 68,
    };
    vec![
        ctx.candidate(
            ProxySchemeMismatch,
            weight,
            "TLS is answered in plain text, as by a plain proxy whose address says https://.",
        ),
        ctx.candidate(
            NotProxy,
            55,
            format!("It may be that {} speaks plain HTTP on that port.", ctx.host()),
        ),
    ]
}

fn unknown_issuer<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let host = ctx.host();
    let inspected = |weight| {
        ctx.candidate(TlsIntercepted, weight, format!("The certificate that is shown for {host} has an issuer that this client does not know."))
    };
    let own_ca = |weight| {
        ctx.candidate(
            NotProxy,
            weight,
            format!("The certificate of {host} may be from a private CA, or a new one."),
        )
    };
    if ctx.has(Hint::AtProxy) && ctx.client() == Dialect::Go {
        return vec![
            ctx.candidate(ProxyCertUntrusted, 86, "The handshake with the proxy itself fails."),
            inspected(60),
        ];
    }
    match ctx.zone() {
        _ if ctx.has(Hint::ClusterCa) => vec![own_ca(84), inspected(45)],
        _ if ctx.has(Hint::ProxyProduct) => vec![inspected(92)],
        Some(Zone::Loopback | Zone::Cluster | Zone::Private) if ctx.should_use_the_proxy() => {
            vec![not_bypassed(ctx, 78), inspected(70), own_ca(50)]
        }
        Some(Zone::Loopback | Zone::Cluster | Zone::Private) => vec![own_ca(70), inspected(55)],
        Some(Zone::Company) => vec![inspected(70), own_ca(62)],
        _ if ctx.is_cluster_api() => vec![inspected(72), own_ca(62)],
        _ => vec![inspected(86), own_ca(42)],
    }
}

fn wrong_name<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let host = ctx.host();
    let misnamed = |weight| {
        ctx.candidate(
            CertNameMismatch,
            weight,
            format!("The certificate is for other names than {host}."),
        )
    };
    let portal = |weight| {
        ctx.candidate(
            CaptivePortal,
            weight,
            "A sign-in page shows its own certificate for every host.",
        )
    };
    let inspected = |weight| {
        ctx.candidate(TlsIntercepted, weight, "A device on the way may show its own certificate.")
    };
    let is_address = ctx.target.as_ref().is_some_and(|(to, _)| to.endpoint.ip().is_some());
    match ctx.has(Hint::PortalName) {
        _ if is_address || ctx.is_inside() || ctx.is_cluster_api() => vec![misnamed(90)],
        true => vec![portal(87), misnamed(55), inspected(45)],
        false if ctx.has(Hint::ProxyProduct) => vec![inspected(87), misnamed(55)],
        false => vec![misnamed(73), portal(55), inspected(50)],
    }
}
