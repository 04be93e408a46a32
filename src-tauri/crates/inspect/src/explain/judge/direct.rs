//! Failures of a connection that names no proxy.

use std::net::IpAddr;

use clearway_core::clients::dialect::{Dialect, Ruling};
use clearway_core::route::cause::Cause::*;

use super::lists::not_bypassed;
use super::{Case, Suspect};
use crate::explain::clue::Clue;
use crate::explain::place::Zone;
use crate::explain::symptom::Symptom;

/// The error names the target's own address or look-up, so the client went direct.
pub(super) fn failed<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let (symptom, host) = (case.seen.symptom, case.host());
    let is_lookup = matches!(symptom, Symptom::NameNotFound | Symptom::ResolverSilent);
    let stopped = |weight| {
        case.suspect(
            NotProxy,
            weight,
            format!("Nothing may be running at {host}, or the address is wrong."),
        )
    };
    let no_dns = |weight| {
        case.suspect(
            VpnDnsMissing,
            weight,
            format!("The look-up of {host} fails, as in a guest that does not use the VPN's DNS."),
        )
    };
    let vpn = if case.has(Clue::Vpn) { 15 } else { 0 };
    let address = case.seen.places.dialled.as_ref().and_then(|at| at.ip());
    match case.zone() {
        _ if symptom == Symptom::NoRoute && address.is_some_and(|ip| is_hidden(case, ip)) => vec![
            case.suspect(
                SubnetOverlap,
                76,
                format!("The address of {host} is in a range that Docker or a VM also uses."),
            ),
            case.suspect(VpnRouteConflict, 50, "A VPN may have changed the routes."),
            stopped(45),
        ],
        None if symptom == Symptom::NoConnection && case.seen.client().is_none() => Vec::new(),
        Some(Zone::Loopback) => {
            vec![case.suspect(NotProxy, 76, "Nothing answers on that local port.")]
        }
        Some(Zone::Cluster) => {
            let reason = format!(
                "The connection to {host} is direct, as it should be. Look at network policies, DNS and the service's pods."
            );
            vec![case.suspect(NotProxy, 68, reason)]
        }
        Some(Zone::Private | Zone::Company) if is_lookup => {
            vec![
                no_dns(68 + vpn),
                case.suspect(NotProxy, 45, "The name may be wrong, or the VPN not connected."),
            ]
        }
        Some(Zone::Private | Zone::Company) if symptom == Symptom::Refused => vec![stopped(70)],
        Some(Zone::Private | Zone::Company) => unrouted(case, vpn),
        _ if case.is_cluster_api() && !case.has_proxy() && is_lookup => {
            vec![no_dns(55 + vpn), stopped(58), unproxied(case, 50)]
        }
        _ if case.is_cluster_api() && !case.has_proxy() => {
            vec![stopped(58), unproxied(case, 52 - vpn), captured(case, 48 + vpn)]
        }
        _ if symptom == Symptom::Refused && case.target.is_none() => vec![stopped(55)],
        _ => {
            let mut suspects = went_direct(case);
            // A network that needs a proxy says that it has no such name. It does not fall silent.
            match symptom {
                Symptom::ResolverSilent => {
                    suspects.push(no_dns(if case.has_proxy() { 56 } else { 70 + vpn }))
                }
                Symptom::NameNotFound => {
                    suspects.push(no_dns(if case.has_proxy() { 48 } else { 54 + vpn }))
                }
                Symptom::NoRoute => suspects.push(hidden(case, 63)),
                _ => {}
            }
            suspects.push(stopped(42));
            suspects
        }
    }
}

/// A bridge that holds an address answers for it at once, with "no route to host".
fn is_hidden(case: &Case, address: IpAddr) -> bool {
    let IpAddr::V4(ip) = address else { return false };
    let is_named = case.target.as_ref().is_some_and(|(to, _)| to.endpoint.ip().is_none());
    let is_dockers = matches!(ip.octets(), [172, 17..=31, ..]);
    ip.is_private()
        && case.zone() != Some(Zone::Cluster)
        && (is_named || is_dockers && !case.is_cluster_api())
}

fn hidden<'a>(case: &Case<'a>, weight: u8) -> Suspect<'a> {
    case.suspect(SubnetOverlap, weight, "A Docker or VM range may hide that address.")
}

fn captured<'a>(case: &Case<'a>, weight: u8) -> Suspect<'a> {
    let reason =
        format!("Packets for {} vanish, as when a VPN claims a local VM's range.", case.host());
    case.suspect(VpnRouteConflict, weight, reason)
}

fn unrouted<'a>(case: &Case<'a>, vpn: u8) -> Vec<Suspect<'a>> {
    let is_a_vm = case.zone() == Some(Zone::Private)
        && (case.is_cluster_api() || case.has(Clue::Ssh) || case.has(Clue::Guest));
    let may_be_hidden = case.is_in_a_guest() || case.seen.symptom == Symptom::NoRoute;
    vec![
        // A stopped VM gives "no route to host" at once, while a VPN swallows the packets.
        captured(
            case,
            if is_a_vm && case.seen.symptom != Symptom::NoRoute { 64 } else { 48 } + vpn,
        ),
        case.suspect(
            NotProxy,
            54,
            format!(
                "It may be that {} is stopped, or behind a VPN that is not connected.",
                case.host()
            ),
        ),
        hidden(case, if may_be_hidden && !is_a_vm { 56 + vpn } else { 40 }),
    ]
}

fn unproxied<'a>(case: &Case<'a>, weight: u8) -> Suspect<'a> {
    let reason = match case.has_proxy() {
        true => "The variables are set, but not for the process that dials: a daemon or sudo does not get the shell's.".to_owned(),
        false => format!("Nothing shows a proxy, and a direct connection to {} gets nowhere.", case.host()),
    };
    case.suspect(ProxyNotSet, weight, reason)
}

/// Why a client went direct to a host that needs the proxy.
fn went_direct<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let (host, who) = (case.host(), case.seen.client().map_or("the client", Dialect::title));
    let ignored = |weight, reason: &str| case.suspect(ProxyIgnored, weight, reason);
    let around = format!(
        "The error names {host} and not the proxy, so this call goes around the variables."
    );
    match case.ruling() {
        ruling if case.has(Clue::Ssh) => {
            vec![
                ignored(
                    if ruling.is_some() { 84 } else { 66 },
                    "SSH does not read the proxy variables.",
                ),
                unproxied(case, 45),
            ]
        }
        None if case.client() == Dialect::NodeFetchDefault => {
            vec![
                ignored(66, "Node's fetch reads no proxy variable unless it is told to."),
                unproxied(case, 62),
            ]
        }
        None => vec![
            unproxied(case, if case.has(Clue::Daemon) { 68 } else { 62 }),
            ignored(46, "If the variables are set, this call goes around them."),
        ],
        Some(Ruling::NotSwitchedOn) => {
            vec![ignored(86, "Node's fetch reads no proxy variable unless it is told to.")]
        }
        Some(Ruling::Unset) if case.client() == Dialect::Java => {
            vec![
                ignored(84, "Java reads no proxy variable, only its own properties."),
                unproxied(case, 60),
            ]
        }
        Some(Ruling::Unset | Ruling::Emptied(_)) => {
            let scheme = case.target.as_ref().map_or("https", |(to, _)| to.scheme());
            let reason = format!(
                "A proxy is set, but not under a name that {who} reads for {scheme} addresses."
            );
            vec![case.suspect(ProxyVarMismatch, 83, reason), unproxied(case, 58)]
        }
        Some(Ruling::Proxy(variable, _))
            if case.has(Clue::LowerCaseOnly)
                && case.vars.get(&variable.name.to_ascii_lowercase()).is_none() =>
        {
            let reason = format!(
                "The proxy is only in {}, and apt and yum read lower case alone.",
                variable.name
            );
            vec![case.suspect(ProxyVarMismatch, 83, reason), unproxied(case, 58)]
        }
        Some(Ruling::Bypassed(list, entry)) => {
            let reason = format!("`{entry}` in {} keeps {host} away from the proxy.", list.name);
            vec![case.suspect(BypassTooBroad, 72, reason)]
        }
        Some(_) if case.lacks_the_variables() => {
            vec![unproxied(case, 80), ignored(55, &around)]
        }
        Some(_) if case.target.is_none() => vec![ignored(62, &around), unproxied(case, 56)],
        Some(_) => vec![ignored(80, &around), unproxied(case, 58)],
    }
}

/// The request stalled or was cut, and the error does not say which way it went.
pub(super) fn unanswered<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    let (symptom, host) = (case.seen.symptom, case.host());
    let origin = |weight| {
        case.suspect(NotProxy, weight, format!("It may be that {host} is overloaded or starting."))
    };
    let mtu = if case.has(Clue::Mtu) {
        25
    } else if case.has(Clue::Vpn) {
        15
    } else {
        0
    };
    if case.is_inside() && case.should_use_the_proxy() {
        return vec![not_bypassed(case, 79), origin(42)];
    }
    match symptom {
        Symptom::HandshakeStalled => vec![
            case.suspect(
                MtuBlackHole,
                if case.is_cluster_api() { 48 } else { 59 } + mtu,
                "TCP connects, and the handshake's large packets never arrive.",
            ),
            if case.is_inside() { not_bypassed(case, 56) } else { unproxied(case, 45) },
            origin(52),
        ],
        Symptom::Closed if case.has(Clue::LongStream) => vec![
            case.suspect(IdleTimeout, 66, "A stream that had been open is cut off."),
            origin(42),
        ],
        Symptom::Closed if case.is_inside() && !case.has_proxy() => {
            vec![origin(50), not_bypassed(case, 49)]
        }
        Symptom::Closed if case.is_inside() => vec![origin(50)],
        Symptom::Closed if case.should_use_the_proxy() => {
            vec![
                case.suspect(ProxyDenied, 52, "Some proxies refuse a host by hanging up."),
                origin(42),
            ]
        }
        Symptom::Closed if case.target.is_some() => vec![unproxied(case, 50), origin(42)],
        _ if case.target.is_none() && !case.is_in_a_guest() => Vec::new(),
        _ if case.zone() == Some(Zone::Private) && !case.has_proxy() => {
            vec![captured(case, 52 + mtu), not_bypassed(case, 50), origin(48)]
        }
        _ if case.is_inside() => vec![origin(50)],
        _ if case.should_use_the_proxy() && !case.lacks_the_variables() => vec![
            case.suspect(ProxyUnreachable, 52, "The proxy may not be answering."),
            case.suspect(ProxyIgnored, 50, "The call may go around the variables."),
        ],
        _ if case.target.is_none() => vec![unproxied(case, 45), origin(44)],
        _ => went_direct(case)
            .into_iter()
            .map(|one| Suspect { weight: one.weight - 4, ..one })
            .collect(),
    }
}
