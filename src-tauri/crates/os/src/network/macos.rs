//! macOS: interfaces from `getifaddrs`, routes from `sysctl`, and DNS from the dynamic store.

use std::collections::BTreeMap;
use std::io;

use clearway_core::network::IpRoute;
use if_addrs::IfAddr;
use ipnet::IpNet;
use route_manager::{Route, RouteKind, RouteManager};

use crate::macos;
use crate::network::resolv_conf::DnsConfig;
use crate::network::ssid;
use crate::network::vpn::{Adapter, Device};

/// A split VPN's domains are only in its own service's entry.
pub(super) async fn dns_config() -> DnsConfig {
    let read = |key: String| {
        let entry = macos::value(&key);
        let texts =
            |name| entry[name].as_array().into_iter().flatten().filter_map(|text| text.as_str());
        let suffixes = texts("SearchDomains")
            .chain(texts("SupplementalMatchDomains"))
            .chain(entry["DomainName"].as_str());
        let servers = texts("ServerAddresses").filter_map(|server| server.parse().ok()).collect();
        DnsConfig { servers, suffixes: suffixes.map(str::to_owned).collect() }
    };
    macos::keys("^State:/Network/(Global|Service/[^/]+)/DNS$")
        .into_iter()
        .map(read)
        .fold(DnsConfig::default(), DnsConfig::merged)
}

pub(super) async fn wifi() -> Option<String> {
    let key = macos::keys("^State:/Network/Interface/[^/]+/AirPort$").into_iter().next()?;
    ssid::from_command(&["/usr/sbin/ipconfig", "getsummary", key.split('/').nth(3)?]).await
}

/// Its VMs have user-mode networks, in which a tunnel's MTU does not matter.
pub fn mtu(_: &str) -> Option<u32> {
    None
}

pub(super) async fn adapters_and_routes() -> io::Result<(Vec<Adapter>, Vec<IpRoute>)> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    let interfaces = if_addrs::get_if_addrs()?;
    for interface in &interfaces {
        let length = match &interface.addr {
            IfAddr::V4(own) => own.prefixlen,
            IfAddr::V6(own) => own.prefixlen,
        };
        let own = IpNet::new(interface.ip(), length);
        by_name.entry(interface.name.clone()).or_default().extend(own);
    }
    let adapter = |(name, addresses): (String, Vec<_>)| Adapter {
        device: Device::on_macos(&name, &addresses),
        name,
        addresses,
    };
    let convert = |route: &Route| {
        // A route that is on the link may name the interface's own address as its gateway.
        let gateway = route.gateway().filter(|&ip| interfaces.iter().all(|own| own.ip() != ip));
        Some(IpRoute {
            destination: IpNet::new(route.destination(), route.prefix()).ok()?,
            interface: route.if_name()?.clone(),
            gateway,
            // A scoped route serves only the programs that ask for its interface.
            metric: route.if_scope().into(),
        })
    };
    let mut table = RouteManager::new()?.list()?;
    // Each idle `utun` has an IPv6 default route of its own.
    table.retain(|route| route.destination().is_ipv4() && route.kind() == RouteKind::Unicast);
    let routes = table.iter().filter_map(convert).collect();
    Ok((by_name.into_iter().map(adapter).collect(), routes))
}
