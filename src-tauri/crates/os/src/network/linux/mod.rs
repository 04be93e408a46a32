//! Linux: DNS from `resolv.conf` and systemd-resolved, Wi-Fi from nl80211 or NetworkManager.

mod tables;

use std::net::IpAddr;
use std::path::Path;

use rustix::net::netlink::GENERIC;

pub(super) use self::tables::adapters_and_routes;
use crate::linux::netlink::{self, attribute, u16_at, u32_at};
use crate::linux::{bus, network_manager};
use crate::network::resolv_conf::Resolver;

pub(crate) const RESOLV_CONF: &str = "/etc/resolv.conf";
/// Where a local cache lists the servers behind it.
pub(crate) const BEHIND_STUB: [&str; 2] =
    ["/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"];
pub(crate) const RESOLVED: &str = "org.freedesktop.resolve1";

pub(super) async fn resolver() -> Resolver {
    let read = |path| Resolver::parse(&crate::read_text(Path::new(path)).unwrap_or_default());
    let mut resolver = read(RESOLV_CONF);
    if resolver.is_stub() {
        resolver = BEHIND_STUB.map(read).into_iter().fold(resolver, Resolver::merged);
    }
    resolver.merged(resolved().await.unwrap_or_default())
}

/// A split-DNS VPN's servers and routing domains are in no file.
async fn resolved() -> Option<Resolver> {
    let manager = bus::ask(async |bus| {
        bus::properties(&bus, RESOLVED, "/org/freedesktop/resolve1", &format!("{RESOLVED}.Manager"))
            .await
    })
    .await?;
    let servers: Vec<(i32, i32, Vec<u8>)> = manager.get("DNS")?;
    let domains: Vec<(i32, String, bool)> = manager.get("Domains")?;
    Some(Resolver {
        servers: servers.iter().filter_map(|(_, _, bytes)| address(bytes)).collect(),
        suffixes: domains.into_iter().map(|(_, domain, _)| domain).collect(),
    })
}

pub(super) async fn wifi() -> Option<String> {
    match nl80211_ssid() {
        Some(ssid) => Some(ssid),
        None => network_manager::wifi().await,
    }
}

fn nl80211_ssid() -> Option<String> {
    const GET_INTERFACE: u8 = 5;
    const ATTR_IFTYPE: u16 = 5;
    const ATTR_SSID: u16 = 52;
    const IFTYPE_STATION: u32 = 2;
    let dump = |family, command| netlink::dump(Some(GENERIC), family, &[command, 1, 0, 0]).ok();
    let families = dump(libc::GENL_ID_CTRL as u16, libc::CTRL_CMD_GETFAMILY as u8)?;
    let family = families.iter().find(|family| {
        attribute(family, 4, libc::CTRL_ATTR_FAMILY_NAME as u16) == Some(b"nl80211\0")
    })?;
    let id = u16_at(attribute(family, 4, libc::CTRL_ATTR_FAMILY_ID as u16)?, 0)?;
    dump(id, GET_INTERFACE)?.iter().find_map(|interface| {
        let is_station = u32_at(attribute(interface, 4, ATTR_IFTYPE)?, 0)? == IFTYPE_STATION;
        attribute(interface, 4, ATTR_SSID).filter(|_| is_station).map(netlink::text)
    })
}

fn address(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// The largest packet that an interface sends.
pub fn mtu(interface: &str) -> Option<u32> {
    let folder = Path::new("/sys/class/net").join(interface);
    crate::read_text(&folder.join("mtu"))?.trim().parse().ok()
}
