//! macOS: the settings in force, from the dynamic store.

use clearway_core::proxy::Vars;
use serde_json::Value as Json;

use crate::macos;
use crate::paths::Paths;
use crate::system_proxy::SourceConfig;
use crate::system_proxy::parse::macos::parse;
use crate::system_settings::names::NETWORK_SERVICES;
use crate::system_settings::{self, OriginalText};

pub async fn sources(paths: &Paths, vars: &Vars, original: OriginalText<'_>) -> Vec<SourceConfig> {
    let now = system_settings::read(NETWORK_SERVICES, paths, vars)
        .await
        .ok()
        .flatten()
        .unwrap_or_default();
    let own = original(NETWORK_SERVICES.as_ref(), now.clone());
    let mut proxies = macos::proxies();
    if own != now
        && let Some(id) = macos::value("State:/Network/Global/IPv4")["PrimaryService"].as_str()
    {
        let service = format!("Setup:/Network/Service/{id}");
        let name = &macos::value(&service)["UserDefinedName"];
        let own: Json = serde_json::from_str(&own).unwrap_or_default();
        // A script's address stays stored while it is switched off.
        let stored = macos::value(&format!("{service}/Proxies"));
        if let Some(proxies) = proxies.as_object_mut()
            && let Some(displaced) = own[name.as_str().unwrap_or_default()].as_object()
        {
            proxies.extend(stored.as_object().cloned().unwrap_or_default());
            proxies.extend(displaced.clone());
        }
    }
    vec![parse(&proxies)]
}
