//! Moves the laptop between networks. Addresses are static: a stand-in for DHCP and NetworkManager.

use crate::host::lock;
use crate::lab::{serve_dns, serve_web};
use crate::{Host, Lab};

/// A network that the laptop can join.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// Direct. The proxy's name does not resolve. 192.168.77.0/24, suffix `home.test`.
    Home,
    /// Only the proxy leads out, and public names do not resolve. 10.10.0.0/24, suffix `corp.test`.
    Office,
    /// A stand-in for a captive portal. 192.168.88.0/24, suffix `hotel.test`.
    Hotel,
    Offline,
}

/// What the VPN routes through `wg0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tunnel {
    /// The company's addresses only.
    Split,
    /// The company's addresses, and with them the VM's subnet.
    Capture,
    /// Everything that has no closer route, which leaves the VM reachable.
    Full,
}

struct Lease {
    interface: &'static str,
    address: &'static str,
    gateway: &'static str,
    resolver: Resolver,
}

struct Resolver {
    server: &'static str,
    search: &'static str,
}

const VPN_RESOLVER: Resolver = Resolver { server: "10.20.0.53", search: "corp.test home.test" };

impl Lab {
    /// Leaves the current network, which drops the VPN, and joins another.
    pub fn join(&self, network: Network) {
        self.prepare(network);
        self.laptop.stop("vpn");
        let left = std::mem::replace(&mut *lock(&self.network), network);
        let mut steps = String::new();
        if let Some(Lease { interface, .. }) = left.lease() {
            steps += &format!("address flush dev {interface}\nlink set {interface} down\n");
        }
        if let Some(Lease { interface, address, gateway, .. }) = network.lease() {
            steps += &format!("address add {address} dev {interface}\nlink set {interface} up\n");
            steps += &format!("route add default via {gateway}\n");
        }
        self.laptop.root_command("ip -batch -").input(&steps).run().succeeds();
        self.set_resolver(network.lease().map(|lease| lease.resolver));
    }

    /// Connects real WireGuard from home. Public names stop resolving, as in the office.
    pub fn connect_vpn(&self, tunnel: Tunnel) {
        assert_eq!(*lock(&self.network), Network::Home, "the VPN connects from home only");
        self.company.open();
        self.company.start_vpn_server();

        let subnets = match tunnel {
            Tunnel::Split => "10.0.0.0/8",
            Tunnel::Capture => "10.0.0.0/8 172.16.0.0/12 172.28.0.0/20",
            Tunnel::Full => "0.0.0.0/1 128.0.0.0/1",
        };
        start_wireguard(&self.laptop, subnets);
        self.set_resolver(Some(VPN_RESOLVER));
        self.laptop.await_listener("vpn", "10.20.0.80:80");
    }

    pub fn disconnect_vpn(&self) {
        self.laptop.stop("vpn");
        let lease = lock(&self.network).lease();
        self.set_resolver(lease.map(|lease| lease.resolver));
    }

    /// Starts what a network serves, the first time that it is needed.
    fn prepare(&self, network: Network) {
        match network {
            Network::Home => serve_dns(&self.home, "192.168.77.1"),
            Network::Office => self.company.open(),
            Network::Hotel => {
                serve_dns(&self.hotel, "192.168.88.1");
                serve_web(&self.hotel, "192.168.88.1");
            }
            Network::Offline => {}
        }
    }

    /// The VM asks the laptop, which asks the same server as its own programs do.
    fn set_resolver(&self, resolver: Option<Resolver>) {
        let mut conf = String::new();
        let mut forwarder =
            "dnsmasq --conf-file=/run/lab/dnsmasq.conf --listen-address=172.28.0.1".to_owned();
        if let Some(Resolver { server, search }) = resolver {
            conf = format!("search {search}\nnameserver {server}\n");
            forwarder += &format!(" --server={server}");
        }
        self.laptop.root_command("cat >/etc/resolv.conf").input(&conf).run().succeeds();
        self.laptop.start("dns", &forwarder);
        // Not by connecting: the VPN may have taken the forwarder's subnet.
        let bound = || self.laptop.root_command("ss -Hlun | grep -q 172.28.0.1:53").run().result();
        self.laptop.await_service("dns", bound);
    }
}

impl Network {
    fn lease(self) -> Option<Lease> {
        let (interface, address, gateway, server, search) = match self {
            Self::Home => {
                ("wlan0", "192.168.77.50/24", "192.168.77.1", "192.168.77.1", "home.test")
            }
            Self::Office => ("eth0", "10.10.0.50/24", "10.10.0.1", "10.20.0.53", "corp.test"),
            Self::Hotel => {
                ("wlan1", "192.168.88.50/24", "192.168.88.1", "192.168.88.1", "hotel.test")
            }
            Self::Offline => return None,
        };
        Some(Lease { interface, address, gateway, resolver: Resolver { server, search } })
    }
}

/// Brings up `wg0` in user space and hands `arguments` to the host's `vpn.sh`.
pub(crate) fn start_wireguard(host: &Host, arguments: &str) {
    host.start("vpn", "wireguard-go --foreground wg0");
    host.await_listener("vpn", "/run/wireguard/wg0.sock");
    host.administer(&format!("sh /run/lab/{}/vpn.sh {arguments}", host.name()));
}
