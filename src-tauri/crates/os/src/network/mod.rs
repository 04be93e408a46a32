//! The networks that this computer is on.

pub mod netstat;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub(crate) mod platform;
pub mod resolv_conf;
pub mod vpn;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use clearway_core::network::Network;

pub use self::platform::mtu;

/// What cannot be read is left out.
pub async fn snapshot() -> Network {
    let (resolver, wifi) = tokio::join!(platform::resolver(), platform::wifi());
    let (adapters, mut routes) = platform::adapters_and_routes().await.unwrap_or_else(|error| {
        tracing::warn!(%error, "cannot list the network interfaces");
        Default::default()
    });
    routes.sort_by_key(|route| (route.destination, route.metric, route.interface.clone()));
    routes.dedup();
    let mut interfaces: Vec<_> =
        adapters.into_iter().map(|adapter| adapter.classify(&routes)).collect();
    // Each container adds an idle port, which must not make the network look different.
    interfaces.retain(|interface| {
        !interface.addresses.is_empty() || routes.iter().any(|r| r.interface == interface.name)
    });
    interfaces.iter_mut().for_each(|interface| interface.addresses.sort());
    interfaces.sort_by(|a, b| a.name.cmp(&b.name));
    Network {
        interfaces,
        routes,
        dns_servers: resolver.servers,
        dns_suffixes: resolver.suffixes,
        wifi,
    }
}

/// If the OS's own program is slow, as just after a wake, what it printed last: nothing would look like another network.
#[cfg(not(target_os = "linux"))]
async fn printed_by(argv: &[&str]) -> String {
    use std::collections::BTreeMap;

    static LAST: tokio::sync::Mutex<BTreeMap<String, String>> =
        tokio::sync::Mutex::const_new(BTreeMap::new());
    let deadline = tokio::time::Instant::now() + std::time::Duration::from_secs(1);
    let output = crate::process::run(argv, &crate::env::current(), b"", deadline).await;
    let mut all = LAST.lock().await;
    let last = all.entry(argv.join(" ")).or_default();
    if let Ok(output) = output {
        *last = output.stdout;
    }
    last.clone()
}

/// The local address that a connection to `to` would have, by the kernel's own choice. Sends nothing.
pub fn source_address(to: IpAddr) -> Option<IpAddr> {
    let any: IpAddr =
        if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect((to, 443)).ok()?;
    Some(socket.local_addr().ok()?.ip()).filter(|address| !address.is_unspecified())
}
