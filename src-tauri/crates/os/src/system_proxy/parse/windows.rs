//! Windows's proxy settings, as WinHTTP and the registry both give them.

use serde::Deserialize;

use crate::system_proxy::SettingKind::{Both, Bypass, Http, Https, PacUrl};
use crate::system_proxy::{ProxySetting, SettingKind, Source, SourceConfig};

/// The proxy values under the registry key `Internet Settings`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct InternetSettings {
    pub proxy_enable: u32,
    pub proxy_server: String,
    pub proxy_override: String,
    #[serde(rename = "AutoConfigURL")]
    pub auto_config_url: String,
}

impl InternetSettings {
    pub fn to_config(&self, source: Source) -> SourceConfig {
        let mut values = Vec::new();
        if !self.auto_config_url.trim().is_empty() {
            values.push(ProxySetting::new("AutoConfigURL", PacUrl, &self.auto_config_url));
        }
        // A server stays in the registry when the proxy is switched off.
        if self.proxy_enable != 0 {
            let mut servers: Vec<_> = entries(&self.proxy_server).filter_map(server).collect();
            servers.sort_by_key(|(kind, _)| *kind == Both);
            values.extend(
                servers.iter().map(|(kind, url)| ProxySetting::new("ProxyServer", *kind, url)),
            );
            // `<-loopback>` only takes back Windows's own exemption of loopback.
            let ignored: Vec<_> =
                entries(&self.proxy_override).filter(|entry| *entry != "<-loopback>").collect();
            values.push(ProxySetting::new("ProxyOverride", Bypass, &ignored.join(",")));
        }
        SourceConfig::new(source, values)
    }
}

/// "Automatically detect settings" is on in every new Windows, so it ranks below any setting that someone made.
pub fn auto_detect() -> SourceConfig {
    SourceConfig::new(Source::WindowsAutoDetect, vec![ProxySetting::new("AutoDetect", PacUrl, "")])
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ';' || c.is_whitespace()).filter(|entry| !entry.is_empty())
}

/// `https=` names the origin's scheme. The proxy itself still speaks plain HTTP.
fn server(entry: &str) -> Option<(SettingKind, String)> {
    let (origin, address) = entry.split_once('=').unwrap_or(("", entry));
    let (kind, scheme) = match origin.to_lowercase().as_str() {
        "" => (Both, "http"),
        "http" => (Http, "http"),
        "https" => (Https, "http"),
        "socks" => (Both, "socks5"),
        _ => return None,
    };
    let url =
        if address.contains("://") { address.to_owned() } else { format!("{scheme}://{address}") };
    (!address.is_empty()).then_some((kind, url))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn config(values: serde_json::Value) -> SourceConfig {
        serde_json::from_value::<InternetSettings>(values)
            .unwrap()
            .to_config(Source::WindowsRegistry)
    }

    #[test]
    fn every_form_of_server_is_read() {
        let cases = [
            ("proxy.corp.test:8080", "http://proxy.corp.test:8080"),
            (
                "socks=s:1080;http=a:80 https=b:81;ftp=c:21",
                "http://a:80 for http, http://b:81 for https",
            ),
            ("HTTP=http://a:3128;socks=s", "http://a:3128 for http, socks5://s:1080 for https"),
            ("http=;", "direct"),
        ];
        for (server, expected) in cases {
            assert_eq!(
                config(json!({ "ProxyEnable": 1, "ProxyServer": server })).upstream().to_string(),
                expected
            );
        }
    }

    #[test]
    fn a_script_comes_first_and_a_server_that_is_switched_off_does_not_count() {
        let both =
            json!({ "ProxyEnable": 1, "ProxyServer": "p:1", "AutoConfigURL": "http://w/p.pac" });
        assert_eq!(config(both).upstream().to_string(), "PAC http://w/p.pac");
        assert_eq!(
            config(json!({ "ProxyEnable": 0, "ProxyServer": "p:1" })).upstream().to_string(),
            "direct"
        );
    }

    #[test]
    fn the_bypass_list_is_translated() {
        let list = "10.*;*.corp.test <local>;<-loopback>";
        let config =
            config(json!({ "ProxyEnable": 1, "ProxyServer": "p:1", "ProxyOverride": list }));
        assert_eq!(config.bypass().portable(), ["10.0.0.0/8", "corp.test", ".corp.test"]);
        assert!(config.bypass().matching(&"intranet:80".parse().unwrap()).is_some());
        assert_eq!(config.problems(), []);
    }
}
