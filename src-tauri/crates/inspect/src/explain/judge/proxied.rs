//! Failures of a request that went, or may have gone, to a proxy.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::{ProxyScheme, ProxyUrl};
use clearway_core::route::cause::Cause::*;

use super::lists::{listed_in_vain, not_bypassed};
use super::{Case, Suspect};
use crate::explain::clue::Clue;
use crate::explain::symptom::Symptom;

/// The connection to the proxy itself failed.
pub(super) fn unreachable<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let symptom = case.seen.symptom;
    // Python says "cannot connect to proxy" of any answer that it does not like.
    if case.has(Clue::ProxyAccepted) && symptom == Symptom::ProxyDown {
        return Vec::new();
    }
    if matches!(symptom, Symptom::ProxyHangsUp | Symptom::Closed | Symptom::HandshakeStalled) {
        let is_plain =
            case.has_proxy() && case.proxies().all(|proxy| proxy.scheme != ProxyScheme::Https);
        return vec![
            case.suspect(
                ProxySchemeMismatch,
                if is_plain { 40 } else { 74 },
                "The proxy hangs up at once, as a plain one does on a TLS handshake.",
            ),
            case.suspect(ProxyUnreachable, 55, "What listens there may not be a working proxy."),
            case.suspect(ProxyDenied, 50, "Some proxies refuse a host by hanging up."),
        ];
    }
    let at = case.seen.places.dialled.clone().or_else(|| Some(case.proxies().next()?.endpoint));
    let name = at.as_ref().map_or(String::new(), |at| format!(" {}", at.host));
    let down = |weight| {
        case.suspect(
            ProxyUnreachable,
            weight,
            format!("The connection to the proxy{name} itself fails."),
        )
    };
    let copied = |weight| {
        case.suspect(
            ProxyLoopback,
            weight,
            "The proxy is on localhost, which in a VM or container is not this computer.",
        )
    };
    let mut suspects = match at.as_ref().is_some_and(Endpoint::is_loopback) {
        true if case.is_in_a_guest() => vec![copied(86), down(65)],
        true => vec![down(80), copied(60)],
        false => vec![down(82)],
    };
    if at.is_some_and(|at| at.port == 0 && !at.host.contains('.')) {
        let reason = "The proxy's name may be a piece of a password with a raw `@` in it.";
        suspects.push(case.suspect(ProxyUrlMalformed, 55, reason));
    }
    if case.target.is_some() && case.is_inside() {
        suspects.push(not_bypassed(case, 62));
    }
    suspects.extend(listed_in_vain(case, 83));
    if case.is_in_a_guest() && matches!(symptom, Symptom::NameNotFound | Symptom::ResolverSilent) {
        suspects.push(case.suspect(
            VpnDnsMissing,
            60,
            "The guest cannot look up the proxy, which only the company's DNS knows.",
        ));
    }
    suspects
}

/// The proxy answered, and opened no tunnel.
pub(super) fn refused<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let (symptom, host) = (case.seen.symptom, case.host());
    let denied = |weight| {
        case.suspect(ProxyDenied, weight, format!("The proxy itself refuses to connect to {host}."))
    };
    let mut suspects = match symptom {
        _ if case.has(Clue::PacFile) && symptom != Symptom::BlockPage => {
            vec![case.suspect(
                PacUnsupported,
                88,
                "The server of the PAC file is asked for a tunnel.",
            )]
        }
        _ if case.is_inside() => vec![not_bypassed(case, 85), denied(45)],
        Symptom::TunnelNotUnderstood | Symptom::BareConfusion => vec![
            case.suspect(
                PacUnsupported,
                66,
                "What is set as the proxy does not know CONNECT, so it is a web server.",
            ),
            case.suspect(ProxyUrlMalformed, 50, "The proxy's port may be wrong."),
            denied(45),
        ],
        Symptom::TunnelFailed | Symptom::BareFailure => vec![
            denied(62),
            not_bypassed(case, if case.is_cluster_api() { 72 } else { 58 }),
            case.suspect(
                NotProxy,
                48,
                format!("The proxy cannot reach {host}, which may be down."),
            ),
        ],
        _ => vec![denied(84), not_bypassed(case, if case.is_cluster_api() { 70 } else { 45 })],
    };
    if let Some(listed) = listed_in_vain(case, 87) {
        suspects.push(listed);
    }
    suspects
}

/// Signs that say nothing by themselves, unless the target is one that should not be proxied.
pub(super) fn misrouted<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    match case.seen.symptom {
        Symptom::SentToProxy => vec![not_bypassed(case, 76)],
        Symptom::Dialling
            if case.dials_the_proxy() && case.target.is_some() && case.is_inside() =>
        {
            vec![not_bypassed(case, 70)]
        }
        Symptom::InvalidUrl if case.vars.proxies().any(|(_, value)| is_odd(value)) => {
            let reason = "A URL does not parse, and the proxy's is not a plain http://host:port.";
            vec![case.suspect(ProxyUrlMalformed, 78, reason)]
        }
        Symptom::AgentMismatch => vec![
            not_bypassed(
                case,
                if case.has_proxy() || case.client() == Dialect::NpmRequest { 78 } else { 55 },
            ),
            case.suspect(
                ProxySchemeMismatch,
                50,
                "Node's agent and the proxy's address disagree on the scheme.",
            ),
            case.suspect(NotProxy, 40, "An http:// server in a kubeconfig gives the same error."),
        ],
        Symptom::ProbeFailed if case.has_proxy() && !covers_any_service_ip(case) => {
            let reason = "The pod has a proxy and never gets ready, as when its calls to the API's service IP go there.";
            vec![Suspect {
                target: None,
                is_a_pods: true,
                ..case.suspect(BypassMissing, 74, reason)
            }]
        }
        Symptom::GaveUp
            if case.target.is_some() && case.is_inside() && case.should_use_the_proxy() =>
        {
            vec![not_bypassed(case, 76)]
        }
        _ => Vec::new(),
    }
}

fn is_odd(proxy: &str) -> bool {
    !proxy.contains("://") || proxy.parse::<ProxyUrl>().is_err()
}

/// Whether the list covers the API's service IP in every common distribution.
fn covers_any_service_ip(case: &Case) -> bool {
    let list = Dialect::Go.list_in(case.vars).map_or("", |list| list.value);
    let usual = ["10.96.0.1", "10.43.0.1", "10.100.0.1", "172.20.0.1", "172.30.0.1", "10.0.0.1"];
    usual.iter().all(|ip| Dialect::Go.bypasses(list, &Endpoint::new(ip, 443)))
}

/// A status with no word of who sent it. Inside a tunnel, only the server or an inspecting proxy can.
pub(super) fn status<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let (symptom, host) = (case.seen.symptom, case.host());
    let is_plain = case.target.as_ref().is_some_and(|(to, _)| !to.is_https);
    let from_proxy = case.has(Clue::ProxyProduct) || case.has(Clue::AtProxy);
    let origin = |weight| {
        case.suspect(NotProxy, weight, format!("The status seems to come from {host} itself."))
    };
    let denied = |weight| {
        case.suspect(
            ProxyDenied,
            weight,
            "A proxy that reads the request can send this status too.",
        )
    };
    let may_be_proxied = from_proxy || case.should_use_the_proxy();
    match symptom {
        _ if case.has(Clue::Exec) && symptom != Symptom::BadGateway && !may_be_proxied => {
            let reason = "A gateway answers a request for a stream as if it were an ordinary one.";
            vec![case.suspect(UpgradeStripped, 76, reason), origin(50)]
        }
        Symptom::BadRequest if case.has(Clue::PacFile) => {
            vec![case.suspect(
                PacUnsupported,
                80,
                "The server of the PAC file is asked to be a proxy.",
            )]
        }
        Symptom::BadRequest => vec![origin(50)],
        _ if case.target.is_none()
            && case.client() == Dialect::BusyboxWget
            && may_be_proxied
            && case.vars.bypass_lists().next().is_some() =>
        {
            vec![
                case.suspect(BypassIgnored, 72, "BusyBox's wget reads no bypass list."),
                origin(45),
            ]
        }
        _ if case.is_inside() && may_be_proxied => vec![not_bypassed(case, 82), origin(45)],
        _ if let Some(listed) =
            listed_in_vain(case, 72).filter(|_| is_plain && symptom != Symptom::NotFound) =>
        {
            vec![listed, origin(55)]
        }
        Symptom::Forbidden if from_proxy => vec![denied(82), origin(40)],
        Symptom::Forbidden if may_be_proxied && is_plain => vec![denied(70), origin(60)],
        Symptom::Forbidden => vec![origin(68), denied(45)],
        Symptom::BadGateway if case.is_inside() && is_plain => {
            vec![not_bypassed(case, 60), origin(55)]
        }
        Symptom::BadGateway => vec![origin(56)],
        _ => vec![origin(75)],
    }
}
