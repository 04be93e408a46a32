//! Handshakes that the client breaks off.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::ProxyScheme;
use clearway_core::route::Cause::*;

use super::bypass::not_bypassed;
use super::{Candidate, MatchContext};
use crate::explain::hint::Hint;
use crate::explain::hosts::Zone;
use crate::explain::symptom::Symptom;

pub(super) fn rejected<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    match ctx.matched.symptom {
        Symptom::NotTls => not_tls(ctx),
        Symptom::UnknownIssuer => unknown_issuer(ctx),
        _ => wrong_name(ctx),
    }
}

fn not_tls<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let has_tls_proxy = ctx.proxies().any(|proxy| proxy.scheme == ProxyScheme::Https);
    let weight = if has_tls_proxy || ctx.has(Hint::AtProxy) {
        91
    } else if ctx.has_proxy() || ctx.is_internal() {
        50
    } else {
        68
    };
    let mismatch = "The TLS handshake gets a plain-text response, as when an http:// proxy is written as https://.";
    let plain = format!("That port on {} may use plain HTTP.", ctx.host());
    vec![ctx.candidate(ProxySchemeMismatch, weight, mismatch), ctx.candidate(NotProxy, 55, plain)]
}

fn unknown_issuer<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let host = ctx.host();
    let reason = format!("The client does not trust the issuer of the certificate for {host}.");
    let inspected = ctx.with_weight(TlsIntercepted, reason);
    let reason = format!("The certificate of {host} may be from a private CA, or a new one.");
    let own_ca = ctx.with_weight(NotProxy, reason);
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
    let misnamed =
        ctx.with_weight(CertNameMismatch, format!("The certificate is not valid for {host}."));
    let reason = "A captive portal presents its own certificate for every host.";
    let portal = ctx.with_weight(CaptivePortal, reason);
    let reason = "A device that inspects TLS may be presenting its own certificate.";
    let inspected = ctx.with_weight(TlsIntercepted, reason);
    let is_address = ctx.target.as_ref().is_some_and(|(to, _)| to.endpoint.ip().is_some());
    if is_address || ctx.is_internal() || ctx.is_cluster_api() {
        vec![misnamed(90)]
    } else if ctx.has(Hint::PortalName) {
        vec![portal(87), misnamed(55), inspected(45)]
    } else if ctx.has(Hint::ProxyProduct) {
        vec![inspected(87), misnamed(55)]
    } else {
        vec![misnamed(73), portal(55), inspected(50)]
    }
}
