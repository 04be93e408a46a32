//! Where container engines run: VMs, nodes, and this computer itself.

mod error;
mod guest_info;
mod proxy_config;

use std::net::Ipv4Addr;

use clearway_core::network::Network;
pub use clearway_core::route::EngineFix;
use ipnet::{IpNet, Ipv4Net};

pub use self::error::{DiscoveryError, FixError};
pub use self::guest_info::{ContainerEngine, EngineKind, GuestInfo, Init};
pub use self::proxy_config::{EngineProxy, GuestProxyConfig, HostAccess, HostAddress};

/// Where a free range is looked for. Companies favour 10/8, and homes the low end of 192.168/16.
const CANDIDATE_RANGES: [(Ipv4Addr, u8); 3] = [
    (Ipv4Addr::new(192, 168, 208, 0), 20),
    (Ipv4Addr::new(172, 16, 0, 0), 12),
    (Ipv4Addr::new(198, 18, 0, 0), 15),
];

/// A /24 that neither this computer nor the guest has a route to, short of a route to everything.
pub fn free_range(network: &Network, guest: Option<&GuestInfo>) -> Option<Ipv4Net> {
    let own = network.routes.iter().map(|route| route.destination);
    let guests =
        guest.into_iter().flat_map(|guest| &guest.ranges).map(|(_, range)| (*range).into());
    let taken: Vec<IpNet> = own.chain(guests).filter(|range| range.prefix_len() >= 8).collect();
    let candidates =
        CANDIDATE_RANGES.iter().filter_map(|&(start, length)| Ipv4Net::new(start, length).ok());
    candidates.filter_map(|candidates| candidates.subnets(24).ok()).flatten().find(|&range| {
        let range = IpNet::from(range);
        !taken.iter().any(|other| other.contains(&range) || range.contains(other))
    })
}

#[cfg(test)]
mod tests {
    use clearway_core::network::IpRoute;

    use super::*;

    #[test]
    fn a_free_range_avoids_what_a_vpn_or_the_guest_routes() {
        let route = |to: &str| IpRoute {
            destination: to.parse().unwrap(),
            interface: "wg0".into(),
            gateway: None,
            metric: 0,
        };
        let routes =
            ["0.0.0.0/1", "128.0.0.0/1", "192.168.0.0/16", "172.16.0.7/32"].map(route).into();
        let ranges = vec![("docker0".to_owned(), "172.16.1.0/24".parse().unwrap())];
        let free = free_range(
            &Network { routes, ..Network::default() },
            Some(&GuestInfo { ranges, ..GuestInfo::default() }),
        );
        assert_eq!(free, "172.16.2.0/24".parse().ok());
    }
}
