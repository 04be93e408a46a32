//! The faults that lie between a guest and this computer's own way out.

use std::net::IpAddr;

use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::attempt::{Failure, FailureKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};
use clearway_targets::guest::{EngineFix, GuestInfo};
use ipnet::{IpNet, Ipv4Net};

use super::{ClientCall, Diagnosis, Evidence};

/// How the engine's first hop, its proxy or else the registry, looks from a shell in its guest.
#[derive(Debug, Clone, Default)]
pub struct GuestView {
    pub guest_info: GuestInfo,
    /// Whether the guest's loopback is another than this computer's.
    pub has_own_loopback: bool,
    /// The hop's address, as this computer resolves it.
    pub address: Option<IpAddr>,
    /// Whether the guest resolves its name. `None` if that was not tried, or cannot be there.
    pub resolves: Option<bool>,
    /// Whether the guest gets a TCP connection to `address`.
    pub connects: Option<bool>,
    /// The VPN by which this computer reaches `address`, and its MTU.
    pub tunnel: Option<(String, Option<u32>)>,
    pub is_on_a_vpn: bool,
    /// The relay, if it is on and gets through. A guest that uses it needs no DNS or route of its own.
    pub relay: Option<ProxyUrl>,
}

pub(super) fn loopback(
    call: &ClientCall,
    evidence: &Evidence,
    failure: &Failure,
) -> Option<Diagnosis> {
    let guest_view =
        evidence.guest_view.as_ref().filter(|guest_view| guest_view.has_own_loopback)?;
    let way = call.decision.way()?;
    let proxy = way.proxy().filter(|proxy| proxy.endpoint.is_loopback())?;
    let answers_here = evidence.from_here.as_ref()?.proxy_responded();
    (failure.fault == FailureKind::Refused && answers_here).then(|| {
        let summary = format!(
            "{} looks for its proxy at {}, which is the VM itself. The proxy runs on this computer.",
            call.client, proxy.endpoint
        );
        let proxy = guest_view.relay.clone().unwrap_or(proxy.clone());
        Diagnosis::fail(Cause::ProxyLoopback, summary).fixed_by([FixKind::UseProxy(proxy)])
    })
}

/// Why a hop that this computer reaches is out of the guest's reach.
pub(super) fn cut_off(
    call: &ClientCall,
    evidence: &Evidence,
    failure: &Failure,
) -> Option<Diagnosis> {
    let guest_view = evidence.guest_view.as_ref()?;
    let hop = match call.decision.way()? {
        ProxyChoice::Direct => call.host(),
        ProxyChoice::Proxy(proxy) => proxy.endpoint.host,
    };
    let by_relay = |cause, summary, by_hand: String| {
        let fixes = guest_view.relay.clone().map(|relay| FixKind::UseProxy(relay).into());
        let or_relay = if fixes.is_none() {
            " Or switch on Clearway's relay, and fix this route."
        } else {
            ""
        };
        Diagnosis::fail(cause, summary)
            .fixed_by(fixes.into_iter().chain([Fix::advice(by_hand + or_relay)]))
    };
    if guest_view.is_on_a_vpn
        && (failure.fault == FailureKind::NameNotFound || guest_view.resolves == Some(false))
    {
        let summary =
            format!("This computer finds {hop} through the VPN's DNS, and the VM does not.");
        let by_hand =
            "Have the VM ask this computer's DNS (`dnsTunneling` in WSL, `hostResolver` in Lima).";
        return Some(by_relay(Cause::VpnDnsMissing, summary, by_hand.to_owned()));
    }
    let address = guest_view.address.filter(|_| {
        matches!(failure.fault, FailureKind::TimedOut | FailureKind::NoRoute | FailureKind::Refused)
    })?;
    if let Some((interface, range)) =
        guest_view.guest_info.range_with(address).filter(|_| !evidence.first_hop_is_local)
    {
        return Some(overlap(&hop, address, (interface, (*range).into()), evidence.free_range));
    }
    let (vpn, tunnel_mtu) = guest_view.tunnel.as_ref()?;
    if guest_view.connects == Some(false) {
        let summary = format!("The VPN ({vpn}) lets this computer reach {hop}, but not the VM.");
        let by_hand = "Give the VM user-mode or mirrored networking.".to_owned();
        return Some(by_relay(Cause::VpnRouteConflict, summary, by_hand));
    }
    let (own, tunnel) = guest_view.guest_info.mtu.zip(*tunnel_mtu)?;
    let (uplink, _) = guest_view.guest_info.uplink.as_ref()?;
    (guest_view.connects? && failure.fault == FailureKind::TimedOut && own > tunnel).then(|| {
        let summary = format!(
            "The VM connects to {hop}, but large packets are lost: its MTU is {own}, and the VPN ({vpn}) carries {tunnel}."
        );
        by_relay(Cause::MtuBlackHole, summary, format!("In the VM, run `ip link set {uplink} mtu {tunnel}`."))
    })
}

/// `host` is a company's server, and a local bridge has its address too.
pub(super) fn overlap(
    host: &str,
    address: IpAddr,
    (interface, range): (&str, IpNet),
    free: Option<Ipv4Net>,
) -> Diagnosis {
    let summary =
        format!("{host} is at {address}, which the local range {range} on {interface} hides.");
    let to = free.map_or("a range that your company does not use".to_owned(), |free| {
        format!("{free}, which is free")
    });
    let advice = Fix::advice(match interface {
        "docker0" => {
            format!("Set `bip` in Docker's daemon.json to an address in {to}, and restart Docker.")
        }
        _ if interface.starts_with("br-") => {
            format!(
                "Make that Docker network again in {to}; `default-address-pools` in daemon.json moves future ones."
            )
        }
        _ => format!("Move {interface} to {to}."),
    });
    let moved = free
        .filter(|_| interface == "docker0")
        .map(|free| FixKind::Engine(EngineFix::Bridge(free)).into());
    Diagnosis::fail(Cause::SubnetOverlap, summary).fixed_by(moved.into_iter().chain([advice]))
}
