//! Windows: registry keys as JSON with only the values that concern proxies, and single values under `Run`.

use std::ptr::{null, null_mut};

use clearway_core::proxy::Vars;
use clearway_core::shell::is_managed_variable;
use serde_json::{Map, Value as Json};
use sysproxy::Sysproxy;
use windows_sys::Win32::Networking::WinInet::{
    INTERNET_OPTION_REFRESH, INTERNET_OPTION_SETTINGS_CHANGED, InternetSetOptionW,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
};

use super::{Result, run_sysproxy};
use crate::paths::Paths;
use crate::system_settings::names::{ENVIRONMENT, INTERNET_SETTINGS, RUN};
use crate::windows::{registry, wide};

const PROXY_VALUES: [&str; 4] = ["ProxyEnable", "ProxyServer", "ProxyOverride", "AutoConfigURL"];
/// For each window that the broadcast reaches.
const BROADCAST_MILLIS: u32 = 1000;

pub fn network_services() -> Vec<String> {
    Vec::new()
}

pub async fn read(name: &str, _: &Paths, _: &Vars) -> Result<Option<String>> {
    Ok(match run_value_name(name) {
        Some(entry) => registry::text(RUN, entry),
        None => Some(format!("{:#}\n", Json::from(managed_values(name)))),
    })
}

pub(super) async fn set(name: &str, wanted: Option<&str>, _: &Paths, _: &Vars) -> Result<()> {
    if let Some(entry) = run_value_name(name) {
        return Ok(registry::set(RUN, entry, wanted.map(Json::from).as_ref())?);
    }
    let wanted: Map<_, _> =
        serde_json::from_str(wanted.unwrap_or("{}")).map_err(std::io::Error::from)?;
    let now = managed_values(name);
    let mut changed: Vec<_> =
        now.keys().chain(wanted.keys()).filter(|&key| now.get(key) != wanted.get(key)).collect();
    // `sysproxy` does not create the key.
    if name == INTERNET_SETTINGS
        && registry::open(name).is_ok()
        && let Some(proxy) = simple_case(&wanted)
    {
        run_sysproxy(move || proxy.set_system_proxy()).await?;
        changed.retain(|key| *key == "AutoConfigURL");
    }
    for key in changed {
        registry::set(name, key, wanted.get(key))?;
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

fn run_value_name(name: &str) -> Option<&str> {
    name.strip_prefix(RUN)?.strip_prefix('\\')
}

/// The registry ignores the case of names, so each has one spelling here.
fn managed_values(key: &str) -> Map<String, Json> {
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

/// One proxy for every scheme. `sysproxy` always writes these three values, so all must be wanted.
fn simple_case(wanted: &Map<String, Json>) -> Option<Sysproxy> {
    let server = wanted.get("ProxyServer")?.as_str()?;
    let bypass = wanted.get("ProxyOverride")?.as_str()?.to_owned();
    let (host, port) = server.rsplit_once(':')?;
    let port: u16 = port.parse().ok()?;
    let is_simple = *wanted.get("ProxyEnable")? == 1
        && !host.contains('=')
        && server == format!("{host}:{port}");
    is_simple.then(|| Sysproxy { enable: true, host: host.to_owned(), port, bypass })
}
