//! Windows: the active connection's settings by WinHTTP, the machine's by policy, and the user's in the registry.

use clearway_core::proxy::Vars;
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

pub async fn sources(paths: &Paths, vars: &Vars, original: OriginalText<'_>) -> Vec<SourceConfig> {
    let now = system_settings::read(INTERNET_SETTINGS, paths, vars)
        .await
        .ok()
        .flatten()
        .unwrap_or_default();
    let own = original(INTERNET_SETTINGS.as_ref(), now.clone());
    let (active, uses_wpad) = active_connection();
    let (source, stored): (_, Result<InternetSettings, _>) =
        if registry::values(POLICY).get("ProxySettingsPerUser") == Some(&Json::from(0)) {
            (Source::WindowsPolicy, serde_json::from_value(registry::values(MACHINE).into()))
        } else {
            (Source::WindowsRegistry, serde_json::from_str(&own))
        };
    // WinHTTP repeats what we have written, unless a VPN's connection has settings of its own.
    let is_ours = own != now
        && serde_json::from_str(&now).is_ok_and(|now: InternetSettings| {
            now.proxy_server == active.proxy_server || active == InternetSettings::default()
        });
    let active = (!is_ours).then(|| active.to_config(Source::Winhttp));
    let stored = stored.ok().map(|stored| stored.to_config(source));
    [active, stored, uses_wpad.then(auto_detect)].into_iter().flatten().collect()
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
