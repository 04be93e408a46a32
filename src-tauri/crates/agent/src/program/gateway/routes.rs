//! This machine's IPv4 routes.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

/// How the names of containers' bridges start: Docker's, CNI's, Podman's and nerdctl's.
pub(super) const BRIDGE_PREFIXES: [&str; 5] = ["docker", "br-", "cni", "podman", "nerdctl"];
/// Calico's and Cilium's pods have no bridge, so a redirect has no address to send them to.
const UNSUPPORTED_PREFIXES: [&str; 2] = ["cali", "cilium"];
/// A shorter prefix is a way to the internet, such as a VPN's 0.0.0.0/1.
const MIN_PREFIX: u8 = 8;

/// Each route's interface and destination, without the default routes.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Routes(Vec<(String, Ipv4Net)>);

impl Routes {
    pub(super) fn read() -> Self {
        Self::parse(&std::fs::read_to_string("/proc/net/route").unwrap_or_default())
    }

    fn parse(table: &str) -> Self {
        let address =
            |hex| u32::from_str_radix(hex, 16).ok().map(|bits| Ipv4Addr::from(bits.to_ne_bytes()));
        let route = |line| {
            let fields: Vec<_> = str::split_whitespace(line).collect();
            let [interface, destination, _, _, _, _, _, mask, ..] = fields[..] else { return None };
            let range = Ipv4Net::with_netmask(address(destination)?, address(mask)?).ok()?;
            (range.prefix_len() >= MIN_PREFIX).then(|| (interface.to_owned(), range))
        };
        Self(table.lines().filter_map(route).collect())
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Ipv4Net> {
        self.0.iter().map(|&(_, range)| range)
    }

    /// Those of the bridges, and flannel's to other nodes' pods.
    pub(super) fn container_ranges(&self) -> impl Iterator<Item = Ipv4Net> {
        let has_containers = |name: &str| {
            starts_with_any(name, &BRIDGE_PREFIXES) && !is_foreign(name)
                || name.starts_with("flannel")
                || starts_with_any(name, &UNSUPPORTED_PREFIXES)
        };
        self.0.iter().filter(move |(name, _)| has_containers(name)).map(|&(_, range)| range)
    }

    /// Bridges that are named like Docker's and are not, such as a router's `br-lan`.
    pub(super) fn foreign_bridges(&self) -> impl Iterator<Item = &str> {
        self.interfaces().filter(|name| is_foreign(name))
    }

    /// The bridges of Docker's user-defined networks, each with its MAC address.
    pub(super) fn docker_networks(&self) -> Vec<(String, String)> {
        let with_address = |name: &str| {
            let address = std::fs::read_to_string(format!("/sys/class/net/{name}/address")).ok()?;
            Some((name.to_owned(), address.trim().to_owned()))
        };
        let bridges = self.interfaces().filter(|name| name.starts_with("br-") && !is_foreign(name));
        bridges.filter_map(with_address).collect()
    }

    pub(super) fn unsupported_interface(&self) -> Option<&str> {
        self.interfaces().find(|name| starts_with_any(name, &UNSUPPORTED_PREFIXES))
    }

    fn interfaces(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn is_foreign(name: &str) -> bool {
    let is_network_id =
        |id: &str| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.strip_prefix("br-").is_some_and(|id| !is_network_id(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_to_the_internet_is_not_local_and_a_routers_bridge_has_no_containers() {
        let routes = Routes::parse(
            "Iface Destination Gateway Flags RefCnt Use Metric Mask\n\
             eth0 00000000 01001CAC 3 0 0 0 00000000\nwg0 00000080 00000000 1 0 0 0 00000080\n\
             br-lan 0001A8C0 00000000 1 0 0 0 00FFFFFF\nbr-0123456789ab 000012AC 00000000 1 0 0 0 0000FFFF\n",
        );
        let text = |ranges: Vec<Ipv4Net>| format!("{ranges:?}");
        assert_eq!(text(routes.ranges().collect()), "[192.168.1.0/24, 172.18.0.0/16]");
        assert_eq!(text(routes.container_ranges().collect()), "[172.18.0.0/16]");
        assert_eq!(routes.foreign_bridges().collect::<Vec<_>>(), ["br-lan"]);
    }
}
