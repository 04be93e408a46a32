//! Failures of a request that went, or may have gone, to a proxy.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::{ProxyScheme, ProxyUrl};
use clearway_core::route::cause::Cause::*;

use super::bypass::{listed_in_vain, not_bypassed};
use super::{Candidate, MatchContext};
use crate::explain::hint::Hint;
use crate::explain::symptom::Symptom;

/// The connection to the proxy itself failed.
pub(super) fn unreachable<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let symptom = ctx.seen.symptom;
    // Python says "cannot connect to proxy" of any answer that it does not like.
    if ctx.has(Hint::ProxyAccepted) && symptom == Symptom::ProxyDown {
        return Vec::new();
    }
    if matches!(symptom, Symptom::ProxyHangsUp | Symptom::Closed | Symptom::HandshakeStalled) {
        let is_plain =
            ctx.has_proxy() && ctx.proxies().all(|proxy| proxy.scheme != ProxyScheme::Https);
        return vec![
            ctx.candidate(
                ProxySchemeMismatch,
                if is_plain { 40 } else { 74 },
                "The proxy hangs up at once, as a plain one does on a TLS handshake.",
            ),
            ctx.candidate(ProxyUnreachable, 55, "What listens there may not be a working proxy."),
            ctx.candidate(ProxyDenied, 50, "Some proxies refuse a host by hanging up."),
        ];
    }
    let at = ctx.seen.hosts.dialed.clone().or_else(|| Some(ctx.proxies().next()?.endpoint));
    let name = at.as_ref().map_or(String::new(), |at| format!(" {}", at.host));
    let down = |weight| {
        ctx.candidate(
            ProxyUnreachable,
            weight,
            format!("The connection to the proxy{name} itself fails."),
        )
    };
    let copied = |weight| {
        ctx.candidate(
            ProxyLoopback,
            weight,
            "The proxy is on localhost, which in a VM or container is not this computer.",
        )
    };
    let mut candidates = match at.as_ref().is_some_and(Endpoint::is_loopback) {
        true if ctx.is_in_a_guest() => vec![copied(86), down(65)],
        true => vec![down(80), copied(60)],
        false => vec![down(82)],
    };
    if at.is_some_and(|at| at.port == 0 && !at.host.contains('.')) {
        let reason = "The proxy's name may be a piece of a password with a raw `@` in it.";
        candidates.push(ctx.candidate(ProxyUrlMalformed, 55, reason));
    }
    if ctx.target.is_some() && ctx.is_inside() {
        candidates.push(not_bypassed(ctx, 62));
    }
    candidates.extend(listed_in_vain(ctx, 83));
    if ctx.is_in_a_guest() && matches!(symptom, Symptom::NameNotFound | Symptom::ResolverSilent) {
        candidates.push(ctx.candidate(
            VpnDnsMissing,
            60,
            "The guest cannot look up the proxy, which only the company's DNS knows.",
        ));
    }
    candidates
}

/// The proxy answered, and opened no tunnel.
pub(super) fn refused<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let (symptom, host) = (ctx.seen.symptom, ctx.host());
    let denied = |weight| {
        ctx.candidate(
            ProxyDenied,
            weight,
            format!("The proxy itself refuses to connect to {host}."),
        )
    };
    let mut candidates = match symptom {
        _ if ctx.has(Hint::PacFile) && symptom != Symptom::BlockPage => {
            vec![ctx.candidate(
                PacUnsupported,
                88,
                "The server of the PAC file is asked for a tunnel.",
            )]
        }
        _ if ctx.is_inside() => vec![not_bypassed(ctx, 85), denied(45)],
        Symptom::TunnelNotUnderstood | Symptom::BareConfusion => vec![
            ctx.candidate(
                PacUnsupported,
                66,
                "What is set as the proxy does not know CONNECT, so it is a web server.",
            ),
            ctx.candidate(ProxyUrlMalformed, 50, "The proxy's port may be wrong."),
            denied(45),
        ],
        Symptom::TunnelFailed | Symptom::BareFailure => vec![
            denied(62),
            not_bypassed(ctx, if ctx.is_cluster_api() { 72 } else { 58 }),
            ctx.candidate(
                NotProxy,
                48,
                format!("The proxy cannot reach {host}, which may be down."),
            ),
        ],
        _ => vec![denied(84), not_bypassed(ctx, if ctx.is_cluster_api() { 70 } else { 45 })],
    };
    if let Some(listed) = listed_in_vain(ctx, 87) {
        candidates.push(listed);
    }
    candidates
}

/// Signs that say nothing by themselves, unless the target is one that should not be proxied.
pub(super) fn misrouted<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    match ctx.seen.symptom {
        Symptom::SentToProxy => vec![not_bypassed(ctx, 76)],
        Symptom::Dialing if ctx.dials_the_proxy() && ctx.target.is_some() && ctx.is_inside() => {
            vec![not_bypassed(ctx, 70)]
        }
        Symptom::InvalidUrl if ctx.vars.proxies().any(|(_, value)| is_odd(value)) => {
            let reason = "A URL does not parse, and the proxy's is not a plain http://host:port.";
            vec![ctx.candidate(ProxyUrlMalformed, 78, reason)]
        }
        Symptom::AgentMismatch => vec![
            not_bypassed(
                ctx,
                if ctx.has_proxy() || ctx.client() == Dialect::NpmRequest { 78 } else { 55 },
            ),
            ctx.candidate(
                ProxySchemeMismatch,
                50,
                "Node's agent and the proxy's address disagree on the scheme.",
            ),
            ctx.candidate(NotProxy, 40, "An http:// server in a kubeconfig gives the same error."),
        ],
        Symptom::ProbeFailed if ctx.has_proxy() && !covers_any_service_ip(ctx) => {
            let reason = "The pod has a proxy and never gets ready, as when its calls to the API's service IP go there.";
            vec![Candidate {
                target: None,
                is_a_pods: true,
                ..ctx.candidate(BypassMissing, 74, reason)
            }]
        }
        Symptom::GaveUp
            if ctx.target.is_some() && ctx.is_inside() && ctx.should_use_the_proxy() =>
        {
            vec![not_bypassed(ctx, 76)]
        }
        _ => Vec::new(),
    }
}

fn is_odd(proxy: &str) -> bool {
    !proxy.contains("://") || proxy.parse::<ProxyUrl>().is_err()
}

/// Whether the list covers the API's service IP in every common distribution.
fn covers_any_service_ip(ctx: &MatchContext) -> bool {
    let list = Dialect::Go.list_in(ctx.vars).map_or("", |list| list.value);
    let usual = ["10.96.0.1", "10.43.0.1", "10.100.0.1", "172.20.0.1", "172.30.0.1", "10.0.0.1"];
    usual.iter().all(|ip| Dialect::Go.bypasses(list, &Endpoint::new(ip, 443)))
}

/// A status with no word of who sent it. Inside a tunnel, only the server or an inspecting proxy can.
pub(super) fn status<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    let (symptom, host) = (ctx.seen.symptom, ctx.host());
    let is_plain = ctx.target.as_ref().is_some_and(|(to, _)| !to.is_https);
    let from_proxy = ctx.has(Hint::ProxyProduct) || ctx.has(Hint::AtProxy);
    let origin = |weight| {
        ctx.candidate(NotProxy, weight, format!("The status seems to come from {host} itself."))
    };
    let denied = |weight| {
        ctx.candidate(
            ProxyDenied,
            weight,
            "A proxy that reads the request can send this status too.",
        )
    };
    let may_be_proxied = from_proxy || ctx.should_use_the_proxy();
    match symptom {
        _ if ctx.has(Hint::Exec) && symptom != Symptom::BadGateway && !may_be_proxied => {
            let reason = "A gateway answers a request for a stream as if it were an ordinary one.";
            vec![ctx.candidate(UpgradeStripped, 76, reason), origin(50)]
        }
        Symptom::BadRequest if ctx.has(Hint::PacFile) => {
            vec![ctx.candidate(
                PacUnsupported,
                80,
                "The server of the PAC file is asked to be a proxy.",
            )]
        }
        Symptom::BadRequest => vec![origin(50)],
        _ if ctx.target.is_none()
            && ctx.client() == Dialect::BusyboxWget
            && may_be_proxied
            && ctx.vars.bypass_lists().next().is_some() =>
        {
            vec![
                ctx.candidate(BypassIgnored, 72, "BusyBox's wget reads no bypass list."),
                origin(45),
            ]
        }
        _ if ctx.is_inside() && may_be_proxied => vec![not_bypassed(ctx, 82), origin(45)],
        _ if let Some(listed) =
            listed_in_vain(ctx, 72).filter(|_| is_plain && symptom != Symptom::NotFound) =>
        {
            vec![listed, origin(55)]
        }
        Symptom::Forbidden if from_proxy => vec![denied(82), origin(40)],
        Symptom::Forbidden if may_be_proxied && is_plain => vec![denied(70), origin(60)],
        Symptom::Forbidden => vec![origin(68), denied(45)],
        Symptom::BadGateway if ctx.is_inside() && is_plain => {
            vec![not_bypassed(ctx, 60), origin(55)]
        }
        Symptom::BadGateway => vec![origin(56)],
        _ => vec![origin(75)],
    }
}
