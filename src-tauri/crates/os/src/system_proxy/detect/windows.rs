//! Windows: the active connection's settings by WinHTTP, the machine's by policy, and the user's in the registry.

use std::path::PathBuf;

use clearway_core::proxy::vars::Vars;
use serde_json::Value as Json;
use windows_sys::Win32::Foundation::GlobalFree;
use windows_sys::Win32::Networking::WinHttp::{
    WINHTTP_CURRENT_USER_IE_PROXY_CONFIG, WinHttpGetIEProxyConfigForCurrentUser,
};

use crate::paths::Paths;
use crate::system_proxy::parse::windows::{InternetSettings, auto_detect};
use crate::system_proxy::{Source, SourceConfig};
use crate::system_settings::names::INTERNET_SETTINGS;
use crate::system_settings::{self, OriginalText};
use crate::windows::{read_wide, registry};

const POLICY: &str = r"HKLM\Software\Policies\Microsoft\Windows\CurrentVersion\Internet Settings";
const MACHINE: &str = r"HKLM\Software\Microsoft\Windows\CurrentVersion\Internet Settings";

/// What each store that exists here holds.
pub async fn sources(paths: &Paths, vars: &Vars, unwritten: OriginalText<'_>) -> Vec<SourceConfig> {
    let now = system_settings::read(INTERNET_SETTINGS, paths, vars)
        .await
        .ok()
        .flatten()
        .unwrap_or_default();
    let own = unwritten(INTERNET_SETTINGS.as_ref(), now.clone());
    let (active, detects) = active_connection();
    let stored = match registry::values(POLICY)
        .get("ProxySettingsPerUser")
        .is_some_and(|per_user| per_user == 0)
    {
        true => serde_json::from_value(Json::from(registry::values(MACHINE)))
            .map(|one: InternetSettings| one.found(Source::WindowsPolicy)),
        false => serde_json::from_str(&own)
            .map(|one: InternetSettings| one.found(Source::WindowsRegistry)),
    };
    // WinHTTP repeats what we have written, unless a VPN's connection has settings of its own.
    let is_ours = own != now
        && serde_json::from_str(&now).is_ok_and(|now: InternetSettings| {
            now.proxy_server == active.proxy_server || active == InternetSettings::default()
        });
    let active = (!is_ours).then(|| active.found(Source::Winhttp));
    active.into_iter().chain(stored.ok()).chain(detects.then(auto_detect)).collect()
}

/// None is in a file.
pub(crate) fn files(_: &Paths, _: &Vars) -> Vec<PathBuf> {
    Vec::new()
}

/// Also says whether WPAD is on.
fn active_connection() -> (InternetSettings, bool) {
    let mut config = WINHTTP_CURRENT_USER_IE_PROXY_CONFIG::default();
    // SAFETY: on success each text is null or ours, and is read once before it is freed.
    unsafe {
        if WinHttpGetIEProxyConfigForCurrentUser(&mut config) == 0 {
            return Default::default();
        }
        let [auto_config_url, proxy_server, proxy_override] =
            [config.lpszAutoConfigUrl, config.lpszProxy, config.lpszProxyBypass].map(|text| {
                let copy = read_wide(text);
                GlobalFree(text.cast());
                copy
            });
        let proxy_enable = u32::from(!proxy_server.is_empty());
        (
            InternetSettings { proxy_enable, proxy_server, proxy_override, auto_config_url },
            config.fAutoDetect != 0,
        )
    }
}
