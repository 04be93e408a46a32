//! The kernel's links, addresses and routes.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;

use clearway_core::network::IpRoute;
use ipnet::IpNet;

use super::address;
use crate::linux::netlink::{self, attribute, short_records, u16_at, u32_at};
use crate::network::vpn::{Adapter, Device};

/// The sizes of `ifinfomsg`, `ifaddrmsg`, `rtmsg` and `rtnexthop`, after which attributes start.
const LINK: usize = 16;
const ADDRESS: usize = 8;
const ROUTE: usize = 12;
const NEXT_HOP: usize = 8;

/// Routes come from every table, since wg-quick, Tailscale and others keep theirs out of `main`.
pub(crate) async fn adapters_and_routes() -> io::Result<(Vec<Adapter>, Vec<IpRoute>)> {
    let links = netlink::dump(None, libc::RTM_GETLINK, &[0; LINK])?;
    let mut adapters: BTreeMap<_, _> = links.iter().filter_map(|link| adapter(link)).collect();
    for message in netlink::dump(None, libc::RTM_GETADDR, &[0; ADDRESS])? {
        if let Some(adapter) = u32_at(&message, 4).and_then(|index| adapters.get_mut(&index)) {
            adapter.addresses.extend(local_address(&message));
        }
    }
    let messages = netlink::dump(None, libc::RTM_GETROUTE, &[0; ROUTE])?;
    let routes = messages.iter().filter_map(|route| routes(route, &adapters)).flatten().collect();
    Ok((adapters.into_values().collect(), routes))
}

fn adapter(link: &[u8]) -> Option<(u32, Adapter)> {
    let (hardware, index, flags) = (u16_at(link, 2)?, u32_at(link, 4)?, u32_at(link, 8)?);
    let driver = attribute(link, LINK, libc::IFLA_LINKINFO)
        .and_then(|info| attribute(info, 0, libc::IFLA_INFO_KIND))
        .map(netlink::text);
    let device = match (driver.as_deref(), hardware) {
        (_, libc::ARPHRD_LOOPBACK) => Device::Loopback,
        (_, libc::ARPHRD_PPP) => Device::Ppp,
        (Some("tun"), libc::ARPHRD_ETHER) => Device::Tap,
        (
            Some("tun" | "wireguard" | "amneziawg" | "ovpn" | "ovpn-dco" | "xfrm" | "vti" | "vti6"),
            _,
        ) => Device::Tunnel,
        (Some(_), _) => Device::Virtual,
        (None, _) => Device::Other,
    };
    let has = |flag: i32| flags.cast_signed() & flag != 0;
    // An unplugged cable leads nowhere, but an idle bridge or tunnel still claims its addresses.
    let is_connected =
        has(libc::IFF_LOWER_UP) || matches!(driver.as_deref(), Some("bridge" | "tun"));
    let name = netlink::text(attribute(link, LINK, libc::IFLA_IFNAME)?);
    (has(libc::IFF_UP) && is_connected)
        .then_some((index, Adapter { name, device, addresses: Vec::new() }))
}

fn local_address(message: &[u8]) -> Option<IpNet> {
    // On a point-to-point link, IFA_ADDRESS is the peer's.
    let bytes = attribute(message, ADDRESS, libc::IFA_LOCAL)
        .or_else(|| attribute(message, ADDRESS, libc::IFA_ADDRESS))?;
    IpNet::new(address(bytes)?, *message.get(1)?).ok().filter(is_telling)
}

/// One for each next hop.
fn routes(message: &[u8], adapters: &BTreeMap<u32, Adapter>) -> Option<Vec<IpRoute>> {
    let &[family, prefix, _, _, _, _, _, kind] = message.first_chunk()?;
    let anywhere = match i32::from(family) {
        libc::AF_INET => IpAddr::from([0; 4]),
        libc::AF_INET6 => IpAddr::from([0_u8; 16]),
        _ => return None,
    };
    if kind != libc::RTN_UNICAST || u32_at(message, 8)? & libc::RTM_F_CLONED != 0 {
        return None;
    }
    let network = attribute(message, ROUTE, libc::RTA_DST).and_then(address).unwrap_or(anywhere);
    let destination = IpNet::new(network, prefix).ok().filter(is_telling)?;
    let number = |kind| u32_at(attribute(message, ROUTE, kind)?, 0);
    let route = |index: Option<u32>, gateway| {
        let interface = adapters.get(&index?)?.name.clone();
        Some(IpRoute {
            destination,
            interface,
            gateway,
            metric: number(libc::RTA_PRIORITY).unwrap_or(0),
        })
    };
    Some(match attribute(message, ROUTE, libc::RTA_MULTIPATH) {
        Some(hops) => short_records(hops)
            .filter_map(|hop| route(u32_at(hop, 4), gateway(hop, NEXT_HOP)))
            .collect(),
        None => vec![route(number(libc::RTA_OIF), gateway(message, ROUTE))?],
    })
}

fn gateway(message: &[u8], offset: usize) -> Option<IpAddr> {
    /// A gateway of the other address family, after two bytes that name it.
    const RTA_VIA: u16 = 18;
    let via = || attribute(message, offset, RTA_VIA)?.get(2..);
    address(attribute(message, offset, libc::RTA_GATEWAY).or_else(via)?)
}

/// Every interface has IPv6 link-local and multicast entries, in use or not.
fn is_telling(net: &IpNet) -> bool {
    !matches!(net.addr(), IpAddr::V6(ip) if ip.is_unicast_link_local() || ip.is_multicast())
}
