use std::net::IpAddr;

use clearway_os::network::{snapshot, source_address};

use crate::sandbox::{sandboxed, sh, write};

pub(crate) const HOME_NETWORK: &str = "
    ip link add eth0 type veth peer name router
    ip link set router up; ip link set eth0 up
    ip address add 192.168.77.50/24 dev eth0
    ip route add default via 192.168.77.1";

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

#[test]
fn finds_a_vpn_that_routes_by_policy_among_look_alikes() {
    sandboxed(async |_| {
        sh(HOME_NETWORK);
        sh("ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0
            ip tuntap add tap0 mode tap; ip link set tap0 up; ip address add 172.16.0.1/30 dev tap0
            ip tuntap add tun9 mode tun; ip address add 10.8.0.2/24 dev tun9
            wireguard-go office; ip link set office up; ip address add 10.99.0.2 peer 10.99.0.1 dev office
            ip route add 172.17.0.0/16 dev office table 51820; ip rule add table 51820");
        write("/etc/resolv.conf", "search home.test\nnameserver 192.168.77.1\n");

        let network = snapshot().await;
        assert_eq!(network.label(), "192.168.77.0/24, VPN office");
        let local: Vec<_> = network.local_links().map(|link| link.name.as_str()).collect();
        assert_eq!(local, ["docker0", "tap0"]);
        assert_eq!(network.gateways().collect::<Vec<_>>(), [ip("192.168.77.1")]);
        assert_eq!(network.dns_suffixes, ["home.test"]);
        let claims =
            network.routes.iter().filter(|route| route.destination.contains(&ip("172.17.0.2")));
        assert!(claims.into_iter().any(|route| route.interface == "office"));
        let source = source_address(ip("172.17.0.2")).unwrap();
        assert_eq!(network.interface_with(source).unwrap().name, "office");
    });
}

#[test]
fn a_new_container_leaves_the_network_equal_and_a_pulled_cable_does_not() {
    sandboxed(async |_| {
        assert_eq!(source_address(ip("192.168.77.1")), None);
        sh(HOME_NETWORK);
        let before = snapshot().await;
        sh(
            "ip link add veth1 type veth peer name veth2; ip link set veth1 up; ip link set veth2 up",
        );
        assert_eq!(snapshot().await, before);
        sh("ip link set router down");
        assert_eq!(snapshot().await.label(), "no network");
    });
}

#[test]
fn reads_multipath_and_ipv6_gateways() {
    sandboxed(async |_| {
        sh(HOME_NETWORK);
        sh("ip route replace default nexthop via 192.168.77.2 nexthop via 192.168.77.3
            ip route add 203.0.113.0/24 via inet6 fe80::4 dev eth0
            ip route add blackhole 198.51.100.0/24
            ip -6 route add default via fe80::1 dev eth0");
        let gateways: Vec<_> =
            snapshot().await.routes.iter().filter_map(|route| route.gateway).collect();
        assert_eq!(gateways, ["192.168.77.2", "192.168.77.3", "fe80::4", "fe80::1"].map(ip));
    });
}

#[test]
fn unusual_attributes_hide_no_link_or_route() {
    sandboxed(async |_| {
        sh(HOME_NETWORK);
        sh(r#"ip link set eth0 alias "$(printf 'caf\351')"
            ip route replace default via 192.168.77.1 metric 0 congctl reno mtu lock 1400
            ip route add 10.0.0.0/8 dev eth0 metric 70 table 70000"#);
        let network = snapshot().await;
        assert_eq!(network.gateways().collect::<Vec<_>>(), [ip("192.168.77.1")]);
        assert!(network.routes.iter().any(|route| route.metric == 70));
    });
}
