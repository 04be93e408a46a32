//! KDE's proxy settings, in `kioslaverc`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clearway_core::Problem;
use clearway_core::proxy::Vars;

use crate::system_proxy::SettingKind::{Both, Bypass, Http, Https, PacUrl};
use crate::system_proxy::{ProxySetting, SettingKind, Source, SourceConfig};

const PROXIES: [(&str, SettingKind); 3] =
    [("httpsProxy", Https), ("httpProxy", Http), ("socksProxy", Both)];
const PAC: &str = "Proxy Config Script";
const EXCEPTIONS: &str = "NoProxyFor";

struct KeyValue<'a> {
    text: &'a str,
    file: &'a Path,
    line: usize,
    /// An administrator has marked it `[$i]`, so later files cannot change it.
    locked: bool,
}

/// Reads the layers of `kioslaverc`, the system's first and the user's last.
pub fn parse(files: &[(PathBuf, String)], vars: &Vars) -> SourceConfig {
    let entries = entries(files);
    let text = |key: &str| entries.get(key).map_or("", |entry| entry.text);
    let error = |key: &str, message: &str| {
        let entry = entries.get(key)?;
        let problem = Problem::new(format!("{key} in KDE {message}"));
        Some(problem.in_file(entry.file).at_line(entry.line))
    };
    let mut config = SourceConfig::new(Source::Kde, Vec::new());
    match text("ProxyType") {
        "" | "0" => {}
        "2" if text(PAC).is_empty() => config.errors.extend(error(
            "ProxyType",
            "selects a PAC file, but its URL is empty. Set it in System Settings.",
        )),
        "2" => config.settings.push(ProxySetting::new(PAC, PacUrl, text(PAC))),
        "3" => config.settings.push(ProxySetting::new("ProxyType", PacUrl, "")),
        proxy_type @ ("1" | "4") => {
            let value =
                |key| if proxy_type == "4" { named_variable(text(key), vars) } else { text(key) };
            config.settings.extend(PROXIES.into_iter().filter_map(|(key, kind)| {
                Some(ProxySetting::new(key, kind, &url(value(key), key == "socksProxy")?))
            }));
            if matches!(text("ReversedException"), "true" | "1") {
                let message = "sends only the listed hosts to the proxy. NO_PROXY cannot do that, so Clearway ignores the list.";
                config.errors.extend(error("ReversedException", message));
            } else {
                config.settings.push(ProxySetting::new(EXCEPTIONS, Bypass, value(EXCEPTIONS)));
            }
        }
        _ => config.errors.extend(error("ProxyType", "is not a number from 0 to 4")),
    }
    config.located(|key| entries.get(key).map(|entry| (entry.file.to_owned(), entry.line)))
}

fn entries(files: &[(PathBuf, String)]) -> HashMap<&str, KeyValue<'_>> {
    let mut entries = HashMap::<_, KeyValue>::new();
    for (file, text) in files {
        let mut group = "";
        for (line, text) in (1..).zip(text.lines().map(str::trim)) {
            if text.starts_with('[') {
                group = text;
            } else if group.trim_end_matches("[$i]") == "[Proxy Settings]"
                && let Some((key, text)) = text.split_once('=')
            {
                let (key, flags) = key.split_once("[$").unwrap_or((key, ""));
                let locked = flags.contains('i') || group.ends_with("[$i]");
                if !entries.get(key.trim()).is_some_and(|entry| entry.locked) {
                    entries.insert(key.trim(), KeyValue { text: text.trim(), file, line, locked });
                }
            }
        }
    }
    entries
}

fn named_variable<'v>(names: &str, vars: &'v Vars) -> &'v str {
    names.split(',').find_map(|name| vars.get(name.trim())).unwrap_or_default()
}

/// KDE writes a space before the port, and leaves stubs such as `//:` or ` 0` for an empty field.
fn url(text: &str, is_socks: bool) -> Option<String> {
    let (host, port) = match text.rsplit_once(' ') {
        Some((host, port)) if port.parse::<u32>().is_ok() => {
            (host.trim_end_matches([' ', '/']), port)
        }
        _ => (text, "0"),
    };
    let address = if port == "0" { host.to_owned() } else { format!("{host}:{port}") };
    let bare = address.split_once("//").map_or(address.as_str(), |(_, bare)| bare);
    if matches!(bare, "" | "0") || bare.starts_with(':') || host.ends_with(':') {
        return None;
    }
    let lacks_version = bare == address || address.starts_with("socks://");
    Some(if is_socks && lacks_version { format!("socks5://{bare}") } else { address })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(layers: &[&str]) -> SourceConfig {
        let layer = |text| (PathBuf::from("kioslaverc"), format!("[Proxy Settings]\n{text}"));
        let vars = Vars::from_iter([("MY_PROXY", "http://env:1")]);
        parse(&layers.iter().map(layer).collect::<Vec<_>>(), &vars)
    }

    #[test]
    fn reads_every_proxy_type() {
        for (text, upstream) in [
            ("ProxyType=0\nhttpProxy=http://p 8080", "direct"),
            (
                "ProxyType=1\nhttpProxy=http://p/ 8080\nhttpsProxy=//:\nsocksProxy= 0",
                "http://p:8080",
            ),
            ("ProxyType = 1\r\nhttpsProxy[$e]=p:81\r\nhttpProxy=http:// 0", "http://p:81"),
            ("ProxyType=1\nsocksProxy=socks://s 1080", "socks5://s:1080"),
            ("ProxyType=2\nProxy Config Script=file:///a.pac", "PAC file:///a.pac"),
            ("ProxyType=3", "PAC by auto-discovery"),
            ("ProxyType=4\nhttpProxy=UNSET,MY_PROXY", "http://env:1"),
            ("[Other]\nProxyType=3", "direct"),
        ] {
            let config = read(&[text]);
            assert_eq!(
                (config.upstream().to_string(), config.problems()),
                (upstream.into(), vec![])
            );
        }
    }

    #[test]
    fn the_user_overrides_the_system_unless_locked() {
        let config = read(&["ProxyType[$i]=1\nhttpProxy=a 1", "ProxyType=0\nhttpProxy=b 2"]);
        assert_eq!(config.upstream().to_string(), "http://b:2");
    }

    #[test]
    fn a_reversed_list_is_not_a_bypass_list() {
        let text = "ProxyType=1\nhttpProxy=p 1\nNoProxyFor=a.test, b.test";
        assert_eq!(read(&[text]).bypass().0.len(), 2);
        assert_eq!(read(&[text, "ReversedException=true"]).bypass().0.len(), 0);
    }

    #[test]
    fn a_mistake_has_its_line() {
        for (text, line) in
            [("ProxyType=9", 2), ("ProxyType=2", 2), ("ProxyType=1\nhttpProxy=p 99999", 3)]
        {
            assert_eq!(read(&[text]).problems()[0].line, Some(line), "{text}");
        }
    }
}
