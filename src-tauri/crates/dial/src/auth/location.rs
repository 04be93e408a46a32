//! The network that this computer is on, which decides where a password may go in clear text.

use clearway_core::network::{InterfaceKind, Network};

use super::confirmed::ProxyPeer;
use crate::connection::HopConnection;
use crate::request::DialRequest;

/// The networks that this computer was last seen on.
#[derive(Default)]
pub(crate) struct NetworkIdentity {
    network: Network,
    name: String,
    /// Whether the user has described this network in a profile, or has used it with release 0.1.0.
    is_known: bool,
}

impl NetworkIdentity {
    pub(crate) fn of(network: &Network, is_known: bool) -> Self {
        Self { network: network.clone(), name: network.label(), is_known }
    }

    /// Describes the proxy at the other end of `conn`.
    pub(super) fn peer(&self, conn: &HopConnection, dial: DialRequest<'_>) -> ProxyPeer {
        let (own, address) = conn.ends;
        // Just after a change of network, a connection may leave from an address that is not listed yet.
        let interface = self.network.interface_with(own);
        let is_on_vpn = interface.is_some_and(|interface| interface.kind == InterfaceKind::Vpn);
        let is_located = interface.is_some() || address.is_loopback();
        ProxyPeer {
            proxy: dial.first_hop().clone(),
            source: dial.source,
            address,
            network: is_located.then(|| self.name.clone()),
            is_protected: address.is_loopback() || dial.has_proxy_tls() || is_on_vpn,
            is_on_known_network: is_on_vpn || is_located && self.is_known,
        }
    }
}
