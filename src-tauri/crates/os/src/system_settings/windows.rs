//! Windows: registry keys as JSON with only the values that concern proxies, and single values under `Run`.

use std::ptr::{null, null_mut};

use clearway_core::proxy::vars::Vars;
use clearway_core::shell::is_managed_variable;
use serde_json::{Map, Value as Json};
use sysproxy::Sysproxy;
use windows_sys::Win32::Networking::WinInet::{
    INTERNET_OPTION_REFRESH, INTERNET_OPTION_SETTINGS_CHANGED, InternetSetOptionW,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
};

use super::{SystemSettingsError, by_sysproxy};
use crate::paths::Paths;
use crate::system_proxy::parse::windows::InternetSettings;
use crate::system_settings::names::{ENVIRONMENT, INTERNET_SETTINGS, RUN};
use crate::windows::{registry, wide};

const PROXY_VALUES: [&str; 4] = ["ProxyEnable", "ProxyServer", "ProxyOverride", "AutoConfigURL"];
/// For each window that the broadcast reaches.
const BROADCAST_MILLIS: u32 = 1000;

pub fn network_services() -> Vec<String> {
    Vec::new()
}

pub(super) async fn read(
    name: &str,
    _: &Paths,
    _: &Vars,
) -> Result<Option<String>, SystemSettingsError> {
    Ok(match login_entry(name) {
        Some(entry) => registry::text(RUN, entry),
        None => Some(format!("{:#}\n", Json::from(shown(name)))),
    })
}

pub(super) async fn write(
    name: &str,
    wanted: Option<&str>,
    _: &Paths,
    _: &Vars,
) -> Result<(), SystemSettingsError> {
    if let Some(entry) = login_entry(name) {
        return Ok(registry::set(RUN, entry, wanted.map(Json::from).as_ref())?);
    }
    let text = wanted.unwrap_or("{}");
    if let Some(proxy) =
        serde_json::from_str(text).ok().filter(|_| name == INTERNET_SETTINGS).and_then(single_proxy)
    {
        by_sysproxy(move || proxy.set_system_proxy()).await;
    }
    let (now, wanted): (_, Map<_, _>) =
        (shown(name), serde_json::from_str(text).map_err(std::io::Error::from)?);
    for value in
        now.keys().chain(wanted.keys()).filter(|&value| now.get(value) != wanted.get(value))
    {
        registry::set(name, value, wanted.get(value))?;
    }
    let topic = wide("Environment");
    // SAFETY: `topic` outlives the call, which waits for its receivers, and the other pointers may be null.
    unsafe {
        if name == ENVIRONMENT {
            SendMessageTimeoutW(
                HWND_BROADCAST,
                WM_SETTINGCHANGE,
                0,
                topic.as_ptr() as isize,
                SMTO_ABORTIFHUNG,
                BROADCAST_MILLIS,
                null_mut(),
            );
        } else {
            InternetSetOptionW(null(), INTERNET_OPTION_SETTINGS_CHANGED, null(), 0);
            InternetSetOptionW(null(), INTERNET_OPTION_REFRESH, null(), 0);
        }
    }
    Ok(())
}

fn login_entry(name: &str) -> Option<&str> {
    name.strip_prefix(RUN)?.strip_prefix('\\')
}

/// The registry ignores the case of names, so each has one spelling here.
fn shown(key: &str) -> Map<String, Json> {
    let spelled = |name: String| match key {
        ENVIRONMENT => Some(name.to_uppercase()).filter(|name| is_managed_variable(name)),
        _ => PROXY_VALUES
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(&name))
            .map(str::to_owned),
    };
    registry::values(key)
        .into_iter()
        .filter_map(|(name, value)| Some((spelled(name)?, value)))
        .collect()
}

fn single_proxy(settings: InternetSettings) -> Option<Sysproxy> {
    let (host, port) =
        settings.proxy_server.rsplit_once(':').filter(|(host, _)| !host.contains('='))?;
    let proxy = Sysproxy {
        enable: true,
        host: host.to_owned(),
        port: port.parse().ok()?,
        bypass: settings.proxy_override,
    };
    (settings.proxy_enable == 1).then_some(proxy)
}
