//! macOS: interfaces from `getifaddrs`, routes from `netstat`, and DNS from the dynamic store.

use std::collections::BTreeMap;
use std::io;

use clearway_core::network::IpRoute;
use if_addrs::IfAddr;
use ipnet::IpNet;

use super::printed_by;
use crate::macos;
use crate::network::netstat;
use crate::network::resolv_conf::Resolver;
use crate::network::vpn::{Adapter, Device};

/// A split VPN's domains are only in its own service's entry.
pub(super) async fn resolver() -> Resolver {
    let read = |key: String| {
        let entry = macos::value(&key);
        let texts =
            |name| entry[name].as_array().into_iter().flatten().filter_map(|text| text.as_str());
        let suffixes = texts("SearchDomains")
            .chain(texts("SupplementalMatchDomains"))
            .chain(entry["DomainName"].as_str());
        let servers = texts("ServerAddresses").filter_map(|server| server.parse().ok()).collect();
        Resolver { servers, suffixes: suffixes.map(str::to_owned).collect() }
    };
    macos::keys("^State:/Network/(Global|Service/[^/]+)/DNS$")
        .into_iter()
        .map(read)
        .fold(Resolver::default(), Resolver::merged)
}

pub(super) async fn wifi() -> Option<String> {
    let key = macos::keys("^State:/Network/Interface/[^/]+/AirPort$").into_iter().next()?;
    netstat::ssid(&printed_by(&["/usr/sbin/ipconfig", "getsummary", key.split('/').nth(3)?]).await)
}

/// Its VMs have user-mode networks, in which a tunnel's MTU does not matter.
pub fn mtu(_: &str) -> Option<u32> {
    None
}

pub(super) async fn adapters_and_routes() -> io::Result<(Vec<Adapter>, Vec<IpRoute>)> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for interface in if_addrs::get_if_addrs()? {
        let length = match &interface.addr {
            IfAddr::V4(own) => own.prefixlen,
            IfAddr::V6(own) => own.prefixlen,
        };
        let own = IpNet::new(interface.ip(), length);
        by_name.entry(interface.name).or_default().extend(own);
    }
    let adapter = |(name, addresses): (String, Vec<_>)| Adapter {
        device: Device::on_macos(&name, &addresses),
        name,
        addresses,
    };
    let routes =
        netstat::bsd_routes(&printed_by(&["/usr/sbin/netstat", "-rn", "-f", "inet"]).await);
    Ok((by_name.into_iter().map(adapter).collect(), routes))
}
