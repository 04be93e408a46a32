//! macOS's proxy settings, as its dynamic store gives them.

use std::collections::BTreeMap;

use clearway_core::proxy::endpoint::Endpoint;
use serde_json::Value as Json;

use crate::system_proxy::{ProxySetting, SettingKind, Source, SourceConfig};

/// Each protocol's prefix in the keys, its URL scheme, its keyword in a PAC result and what it serves.
const PROTOCOLS: [(&str, &str, &str, SettingKind); 3] = [
    ("HTTPS", "http", "PROXY", SettingKind::Https),
    ("HTTP", "http", "PROXY", SettingKind::Http),
    ("SOCKS", "socks5", "SOCKS5", SettingKind::Both),
];

/// Reads the dictionary of `SCDynamicStoreCopyProxies`.
pub fn parse(proxies: &Json) -> SourceConfig {
    let mut settings: Vec<_> = script(proxies).into_iter().collect();
    let supplements = proxies["__SUPPLEMENTAL__"].as_array().map_or(&[][..], Vec::as_slice);
    if settings.is_empty() {
        settings.extend(
            by_domain(proxies, supplements)
                .map(|text| ProxySetting::new("__SUPPLEMENTAL__", SettingKind::PacScript, &text)),
        );
    }
    settings.extend(servers(proxies).map(|(protocol, scheme, kind, endpoint)| {
        ProxySetting::new(&format!("{protocol}Proxy"), kind, &format!("{scheme}://{endpoint}"))
    }));
    let listed =
        proxies["ExceptionsList"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let list: Vec<_> =
        listed.chain(is_on(proxies, "ExcludeSimpleHostnames").then_some("<local>")).collect();
    settings.push(ProxySetting::new("ExceptionsList", SettingKind::Bypass, &list.join(",")));

    let scoped = proxies["__SCOPED__"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, own)| (name.as_str(), own));
    for (scope, own) in scoped.chain(supplements.iter().map(|own| (domain(own), own))) {
        let value = |(protocol, scheme, _, endpoint)| {
            ProxySetting::new(
                &format!("{protocol}Proxy for {scope}"),
                SettingKind::Scoped,
                &format!("{scheme}://{endpoint}"),
            )
        };
        settings.extend(servers(own).map(value));
    }
    SourceConfig::new(Source::Macos, settings)
}

/// The arguments for `networksetup` that take each service from `now` to `wanted`, in order.
pub fn networksetup_calls(
    now: &BTreeMap<String, Json>,
    wanted: &BTreeMap<String, Json>,
) -> Vec<Vec<String>> {
    let mut calls = Vec::new();
    for (service, keys) in wanted {
        let differs = |key: &str| now.get(service).map(|own| &own[key]) != Some(&keys[key]);
        let mut call = |verb: &str, arguments: Vec<String>| {
            calls.push([vec![format!("-set{verb}"), service.clone()], arguments].concat())
        };
        let state = |key: &str| vec![if is_on(keys, key) { "on" } else { "off" }.to_owned()];
        for (protocol, verb) in [("HTTP", "webproxy"), ("HTTPS", "securewebproxy")] {
            let [host, port, enable] =
                ["Proxy", "Port", "Enable"].map(|end| format!("{protocol}{end}"));
            let server_changes = differs(&host) || differs(&port);
            if server_changes {
                call(
                    verb,
                    vec![
                        keys[&host].as_str().unwrap_or_default().to_owned(),
                        keys[&port].as_u64().unwrap_or(0).to_string(),
                    ],
                );
            }
            // Setting a server switches it on.
            if server_changes || differs(&enable) {
                call(&format!("{verb}state"), state(&enable));
            }
        }
        for (key, verb) in [
            ("ProxyAutoConfigEnable", "autoproxystate"),
            ("ProxyAutoDiscoveryEnable", "proxyautodiscovery"),
        ] {
            if differs(key) {
                call(verb, state(key));
            }
        }
        if differs("ExceptionsList") {
            let list =
                keys["ExceptionsList"].as_array().into_iter().flatten().filter_map(Json::as_str);
            let list: Vec<_> = list.map(str::to_owned).collect();
            call(
                "proxybypassdomains",
                if list.is_empty() { vec!["Empty".to_owned()] } else { list },
            );
        }
    }
    calls
}

/// The keys of a service that Clearway may change, with a missing one at what that means.
pub fn changeable(proxies: &Json) -> Json {
    let numbers = [
        "HTTPEnable",
        "HTTPPort",
        "HTTPSEnable",
        "HTTPSPort",
        "ProxyAutoConfigEnable",
        "ProxyAutoDiscoveryEnable",
    ];
    let numbers = numbers.map(|key| (key, Json::from(0)));
    let others = [
        ("HTTPProxy", Json::from("")),
        ("HTTPSProxy", "".into()),
        ("ExceptionsList", Json::Array(Vec::new())),
    ];
    numbers
        .into_iter()
        .chain(others)
        .map(|(key, missing)| (key, proxies.get(key).cloned().unwrap_or(missing)))
        .collect()
}

fn is_on(proxies: &Json, key: &str) -> bool {
    proxies[key] == 1 || proxies[key] == true
}

fn domain(supplement: &Json) -> &str {
    supplement["__MATCH_DOMAIN__"].as_str().unwrap_or_default()
}

fn script(proxies: &Json) -> Option<ProxySetting> {
    let text = |key| {
        proxies[key]
            .as_str()
            .filter(|text| !text.is_empty() && is_on(proxies, "ProxyAutoConfigEnable"))
    };
    let value = |key, kind| text(key).map(|text| ProxySetting::new(key, kind, text));
    // With discovery on, configd puts the network's own answer in place of the URL.
    if is_on(proxies, "ProxyAutoDiscoveryEnable") {
        let not_found_yet =
            || ProxySetting::new("ProxyAutoDiscoveryEnable", SettingKind::PacUrl, "");
        return value("ProxyAutoConfigURLString", SettingKind::DiscoveredPacUrl)
            .or(Some(not_found_yet()));
    }
    value("ProxyAutoConfigJavaScript", SettingKind::PacScript)
        .or(value("ProxyAutoConfigURLString", SettingKind::PacUrl))
}

fn servers(
    proxies: &Json,
) -> impl Iterator<Item = (&'static str, &'static str, SettingKind, Endpoint)> {
    PROTOCOLS.into_iter().filter_map(|(protocol, scheme, _, kind)| {
        let host = proxies[format!("{protocol}Proxy")].as_str().filter(|host| !host.is_empty())?;
        let port =
            proxies[format!("{protocol}Port")].as_u64().and_then(|port| u16::try_from(port).ok());
        let endpoint =
            Endpoint::new(host, port.unwrap_or(if kind == SettingKind::Both { 1080 } else { 80 }));
        is_on(proxies, &format!("{protocol}Enable")).then_some((protocol, scheme, kind, endpoint))
    })
}

/// A split VPN's proxy is for some domains only, which only a script can say.
fn by_domain(proxies: &Json, supplements: &[Json]) -> Option<String> {
    let pac_result = |own: &Json| {
        let best = |wanted: SettingKind| {
            let (protocol, .., endpoint) =
                servers(own).find(|(_, _, kind, _)| [wanted, SettingKind::Both].contains(kind))?;
            Some(format!("{} {endpoint}", PROTOCOLS.iter().find(|known| known.0 == protocol)?.2))
        };
        let [secure, plain] = [SettingKind::Https, SettingKind::Http]
            .map(|kind| Json::from(best(kind).unwrap_or("DIRECT".into())));
        format!("return url.startsWith('https:') ? {secure} : {plain};")
    };
    let rule = |own: &Json| {
        let [name, below] = [domain(own).to_owned(), format!(".{}", domain(own))].map(Json::from);
        format!(
            "  if ({name} == '' || host == {name} || dnsDomainIs(host, {below})) {}\n",
            pac_result(own)
        )
    };
    let rules: String =
        supplements.iter().filter(|own| servers(own).next().is_some()).map(rule).collect();
    (!rules.is_empty()).then(|| {
        format!("function FindProxyForURL(url, host) {{\n{rules}  {}\n}}\n", pac_result(proxies))
    })
}

#[cfg(test)]
mod tests {
    use clearway_core::proxy::upstream::{PacSource, Upstream};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_scoped_setting_is_shown_and_does_not_overwrite_the_main_one() {
        let config = parse(&json!({
            "ExceptionsList": ["*.local", "169.254/16"], "ExcludeSimpleHostnames": 1,
            "HTTPEnable": 0, "HTTPProxy": "old", "HTTPSEnable": 1, "HTTPSProxy": "proxy.corp.test", "HTTPSPort": 8080,
            "__SCOPED__": { "utun4": { "HTTPSEnable": 1, "HTTPSProxy": "vpn.corp.test", "HTTPSPort": 1 }, "en0": { "HTTPSEnable": 0 } },
        }));
        assert_eq!(
            config.upstream(),
            Upstream::Fixed { http: None, https: "proxy.corp.test:8080".parse().ok() }
        );
        assert_eq!(config.bypass().portable(), ["local", ".local", "169.254.0.0/16"]);
        assert_eq!(config.rows().last().unwrap().key, "HTTPSProxy for utun4");
    }

    #[test]
    fn an_inline_script_beats_its_address_and_counts_only_while_switched_on() {
        let with = |on| json!({ "ProxyAutoConfigEnable": on, "ProxyAutoConfigJavaScript": "js", "ProxyAutoConfigURLString": "http://w/" });
        assert_eq!(parse(&with(1)).upstream(), Upstream::Pac(PacSource::Script("js".into())));
        assert_eq!(parse(&with(0)).upstream(), Upstream::Direct);
    }

    #[test]
    fn a_url_that_discovery_has_filled_in_is_the_networks_choice() {
        let url = "http://wpad/wpad.dat";
        let with = |on| json!({ "ProxyAutoDiscoveryEnable": on, "ProxyAutoConfigEnable": 1, "ProxyAutoConfigURLString": url });
        assert_eq!(parse(&with(1)).upstream(), Upstream::Pac(PacSource::Discovered(url.into())));
        assert_eq!(parse(&with(0)).upstream(), Upstream::Pac(PacSource::At(url.into())));
    }

    #[test]
    fn a_vpns_proxy_for_its_domains_becomes_a_script() {
        let vpn = json!({ "__MATCH_DOMAIN__": "corp.test", "HTTPSEnable": 1, "HTTPSProxy": "p", "HTTPSPort": 1 });
        let Upstream::Pac(PacSource::Script(text)) =
            parse(&json!({ "__SUPPLEMENTAL__": [vpn] })).upstream()
        else {
            panic!("no script")
        };
        assert!(text.contains(r#"dnsDomainIs(host, ".corp.test")) return url.startsWith('https:') ? "PROXY p:1" : "DIRECT";"#), "{text}");
    }

    #[test]
    fn going_back_restores_a_server_that_was_switched_off() {
        let service = |keys| BTreeMap::from([("Wi-Fi".to_owned(), changeable(&keys))]);
        let ours = service(
            json!({ "HTTPEnable": 1, "HTTPProxy": "127.0.0.1", "HTTPPort": 7429, "ExceptionsList": ["localhost"] }),
        );
        let theirs =
            service(json!({ "HTTPProxy": "old", "HTTPPort": 8, "ProxyAutoConfigEnable": 1 }));
        let calls: Vec<_> =
            networksetup_calls(&ours, &theirs).iter().map(|call| call.join(" ")).collect();
        assert_eq!(
            calls,
            [
                "-setwebproxy Wi-Fi old 8",
                "-setwebproxystate Wi-Fi off",
                "-setautoproxystate Wi-Fi on",
                "-setproxybypassdomains Wi-Fi Empty"
            ]
        );
        assert!(networksetup_calls(&ours, &ours).is_empty());
    }
}
