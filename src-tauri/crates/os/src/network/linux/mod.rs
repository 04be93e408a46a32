//! Linux: DNS from `resolv.conf` and systemd-resolved, Wi-Fi from nl80211 or NetworkManager.

mod tables;

use std::path::Path;

use netlink_packet_core::{NLM_F_DUMP, parse_ip, parse_u16, parse_u32};
use netlink_sys::protocols::NETLINK_GENERIC;

pub(super) use self::tables::adapters_and_routes;
use crate::linux::netlink::{self, attribute};
use crate::linux::{bus, network_manager};
use crate::network::resolv_conf::DnsConfig;

pub(crate) const RESOLV_CONF: &str = "/etc/resolv.conf";
/// Where a local cache lists the servers behind it.
pub(crate) const UPSTREAM_RESOLV_CONFS: [&str; 2] =
    ["/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"];
pub(crate) const RESOLVED: &str = "org.freedesktop.resolve1";

pub(super) async fn dns_config() -> DnsConfig {
    let read = |path| DnsConfig::parse(&crate::read_text(Path::new(path)).unwrap_or_default());
    let mut dns_config = read(RESOLV_CONF);
    if dns_config.is_stub() {
        dns_config =
            UPSTREAM_RESOLV_CONFS.map(read).into_iter().fold(dns_config, DnsConfig::merged);
    }
    dns_config.merged(resolved().await.unwrap_or_default())
}

/// A split-DNS VPN's servers and routing domains are in no file.
async fn resolved() -> Option<DnsConfig> {
    let (path, interface) = ("/org/freedesktop/resolve1", format!("{RESOLVED}.Manager"));
    let manager =
        bus::query(async |bus| bus::properties(&bus, RESOLVED, path, &interface).await).await?;
    let servers: Vec<(i32, i32, Vec<u8>)> = manager.get("DNS")?;
    let domains: Vec<(i32, String, bool)> = manager.get("Domains")?;
    Some(DnsConfig {
        servers: servers.iter().filter_map(|(_, _, bytes)| parse_ip(bytes).ok()).collect(),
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
    // Each message starts with four bytes: the command, its version and padding.
    let dump = |family, command| {
        netlink::request(NETLINK_GENERIC, family, NLM_F_DUMP, &[command, 1, 0, 0]).ok()
    };
    let families = dump(libc::GENL_ID_CTRL as u16, libc::CTRL_CMD_GETFAMILY as u8)?;
    let family = families.iter().filter_map(|message| message.get(4..)).find(|family| {
        attribute(family, libc::CTRL_ATTR_FAMILY_NAME as u16) == Some(b"nl80211\0")
    })?;
    let id = parse_u16(attribute(family, libc::CTRL_ATTR_FAMILY_ID as u16)?).ok()?;
    dump(id, GET_INTERFACE)?.iter().filter_map(|message| message.get(4..)).find_map(|interface| {
        let is_station = parse_u32(attribute(interface, ATTR_IFTYPE)?).ok()? == IFTYPE_STATION;
        attribute(interface, ATTR_SSID).filter(|_| is_station).map(netlink::text)
    })
}

/// The largest packet that an interface sends.
pub fn mtu(interface: &str) -> Option<u32> {
    let folder = Path::new("/sys/class/net").join(interface);
    crate::read_text(&folder.join("mtu"))?.trim().parse().ok()
}
