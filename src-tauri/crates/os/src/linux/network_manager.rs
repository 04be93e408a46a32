//! What NetworkManager says of the active connections.

use std::collections::HashMap;

use zbus::Connection;
use zbus::zvariant::{OwnedObjectPath, OwnedValue};

use super::bus::{self, Properties};
use crate::system_proxy::SettingKind::{PacScript, PacUrl};
use crate::system_proxy::{ProxySetting, Source, SourceConfig};

pub(crate) const SERVICE: &str = "org.freedesktop.NetworkManager";
const PROXY_METHOD_AUTO: i32 = 1;

/// It knows only PAC files. A VPN's comes first, then that of the connection with the default route.
pub(crate) async fn proxy() -> Option<SourceConfig> {
    bus::query(async |bus| {
        let mut connections = active(&bus).await?;
        connections.sort_by_key(|connection| {
            let kind = connection.get::<String>("Type").unwrap_or_default();
            (!matches!(kind.as_str(), "vpn" | "wireguard"), connection.get("Default") != Some(true))
        });
        let mut settings = Vec::new();
        for connection in connections {
            settings.extend(pac(&bus, &connection).await);
        }
        Ok(SourceConfig::new(Source::NetworkManager, settings))
    })
    .await
}

pub(crate) async fn wifi() -> Option<String> {
    bus::query(async |bus| {
        let is_wifi =
            |c: &&Properties| c.get::<String>("Type").as_deref() == Some("802-11-wireless");
        let connections = active(&bus).await?;
        let point = connections.iter().filter(is_wifi).find_map(|c| c.get("SpecificObject"));
        let Some::<OwnedObjectPath>(point) = point else { return Ok(None) };
        let ssid = object(&bus, &point, ".AccessPoint").await?.get::<Vec<u8>>("Ssid");
        Ok(ssid.map(|ssid| String::from_utf8_lossy(&ssid).into_owned()))
    })
    .await?
}

async fn active(bus: &Connection) -> zbus::Result<Vec<Properties>> {
    const ACTIVATED: u32 = 2;
    let manager = object(bus, "/org/freedesktop/NetworkManager", "").await?;
    let mut connections = Vec::new();
    for path in manager.get::<Vec<OwnedObjectPath>>("ActiveConnections").unwrap_or_default() {
        // One may go away while we ask.
        connections.extend(object(bus, &path, ".Connection.Active").await.ok());
    }
    connections.retain(|connection| connection.get("State") == Some(ACTIVATED));
    Ok(connections)
}

async fn pac(bus: &Connection, active: &Properties) -> Option<ProxySetting> {
    let path: OwnedObjectPath = active.get("Connection")?;
    let interface = format!("{SERVICE}.Settings.Connection");
    let reply = bus.call_method(Some(SERVICE), &path, Some(&*interface), "GetSettings", &()).await;
    let mut settings: HashMap<String, HashMap<String, OwnedValue>> =
        reply.ok()?.body().deserialize().ok()?;
    let proxy = Properties(settings.remove("proxy")?);
    let name: String = active.get("Id")?;
    let text = |key| proxy.get::<String>(key).filter(|text| !text.is_empty());
    (proxy.get("method") == Some(PROXY_METHOD_AUTO)).then(|| match text("pac-script") {
        Some(script) => ProxySetting::new(&name, PacScript, &script),
        None => ProxySetting::new(&name, PacUrl, &text("pac-url").unwrap_or_default()),
    })
}

async fn object(bus: &Connection, path: &str, interface: &str) -> zbus::Result<Properties> {
    bus::properties(bus, SERVICE, path, &format!("{SERVICE}{interface}")).await
}
