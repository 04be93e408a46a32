//! The fixes that change a container engine.

use ipnet::Ipv4Net;

use crate::CaCert;
use crate::proxy::ProxyUrl;

/// A change to an engine or its guest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EngineFix {
    /// Give the engine this proxy or none. With the relay on, it gets the relay either way.
    Proxy(Option<ProxyUrl>),
    /// Point it at the relay, which connects to this host directly.
    Bypass(String),
    /// Remove the proxy from the guest's other services.
    Leak,
    Trust(CaCert),
    /// Move Docker's default bridge.
    Bridge(Ipv4Net),
}
