//! GNOME's proxy settings.

use std::collections::HashMap;

use clearway_core::Secret;
use clearway_core::proxy::{Credentials, ProxyUrl};
use sysproxy::Sysproxy;

use crate::system_proxy::SettingKind::{Both, Bypass, Https, PacUrl};
use crate::system_proxy::{ProxySetting, Source, SourceConfig};

pub const SCHEMA: &str = "org.gnome.system.proxy";

/// Keys such as `mode` and `http.host`, with their values as GVariant text.
struct Keys<'a>(HashMap<String, &'a str>);

/// Reads what `gsettings list-recursively` prints for [`SCHEMA`].
pub fn parse(listing: &str) -> SourceConfig {
    let keys = Keys(listing.lines().filter_map(key_and_value).collect());
    let settings = match keys.text("mode").as_str() {
        "auto" => vec![ProxySetting::new("autoconfig-url", PacUrl, &keys.text("autoconfig-url"))],
        "manual" => keys.manual(),
        _ => Vec::new(),
    };
    SourceConfig::new(Source::Gnome, settings)
}

/// The settings as `sysproxy` takes them, if it would write them exactly: one proxy for http and https,
/// and a bypass list. It trims, splits at commas and escapes nothing.
pub fn simple_case(listing: &str) -> Option<Sysproxy> {
    let keys = Keys(listing.lines().filter_map(key_and_value).collect());
    let (host, ignored) = (keys.text("http.host"), strings(keys.raw("ignore-hosts")));
    let is_plain = |text: &String| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic() && !r#"'"\,"#.contains(c))
    };
    let is_simple = keys.text("mode") == "manual"
        && keys.raw("http.host") == keys.raw("https.host")
        && keys.raw("http.port") == keys.raw("https.port")
        && !ignored.is_empty()
        && ignored.iter().chain([&host]).all(is_plain);
    let port = keys.raw("http.port").parse().ok()?;
    is_simple.then(|| Sysproxy { enable: true, host, port, bypass: ignored.join(",") })
}

/// Whether this line of a listing holds one of the keys of [`simple_case`].
pub fn is_in_simple_case(line: &str) -> bool {
    let keys = ["mode", "ignore-hosts", "http.host", "http.port", "https.host", "https.port"];
    key_and_value(line).is_some_and(|(key, _)| keys.contains(&key.as_str()))
}

fn key_and_value(line: &str) -> Option<(String, &str)> {
    let (child, rest) = line.strip_prefix(SCHEMA)?.split_once(' ')?;
    let (key, value) = rest.split_once(' ')?;
    Some((format!("{child}.{key}").trim_start_matches('.').to_owned(), value))
}

impl Keys<'_> {
    /// The schema's rule: http stands in for https, and SOCKS for both.
    fn manual(&self) -> Vec<ProxySetting> {
        let children =
            [("https", "http", Https), ("http", "http", Both), ("socks", "socks5", Both)];
        let proxies = children.into_iter().filter_map(|(child, scheme, kind)| {
            Some(ProxySetting::new(child, kind, &self.proxy(child, scheme)?))
        });
        let ignored = strings(self.raw("ignore-hosts")).join(",");
        proxies.chain([ProxySetting::new("ignore-hosts", Bypass, &ignored)]).collect()
    }

    fn proxy(&self, child: &str, scheme: &str) -> Option<String> {
        let address = self.address(child)?;
        let url = format!("{scheme}://{address}");
        let uses_auth =
            self.raw("http.use-authentication") == "true" && self.address("http") == Some(address);
        let user = self.text("http.authentication-user");
        match url.parse() {
            Ok(proxy) if uses_auth && !user.is_empty() => {
                let password = Secret::new(self.text("http.authentication-password"));
                let credentials = Some(Credentials { user, password });
                Some(ProxyUrl { credentials, ..proxy }.expose())
            }
            _ => Some(url),
        }
    }

    fn address(&self, child: &str) -> Option<String> {
        let (host, port) =
            (self.text(&format!("{child}.host")), self.raw(&format!("{child}.port")));
        match host.trim().trim_end_matches('/') {
            host if host.is_empty() || port == "0" => None,
            host if host.parse::<std::net::Ipv6Addr>().is_ok() => Some(format!("[{host}]:{port}")),
            host => Some(format!("{host}:{port}")),
        }
    }

    fn raw(&self, key: &str) -> &str {
        self.0.get(key).copied().unwrap_or_default()
    }

    fn text(&self, key: &str) -> String {
        strings(self.raw(key)).pop().unwrap_or_default()
    }
}

/// Every quoted string in a GVariant's text form.
fn strings(text: &str) -> Vec<String> {
    let mut chars = text.chars();
    let mut strings = Vec::new();
    while let Some(quote) = chars.find(|c| matches!(c, '\'' | '"')) {
        let mut string = String::new();
        while let Some(c) = chars.next().filter(|&c| c != quote) {
            string.extend(if c == '\\' { unescape(&mut chars) } else { Some(c) });
        }
        strings.push(string);
    }
    strings
}

fn unescape(chars: &mut std::str::Chars) -> Option<char> {
    let digits = match chars.next()? {
        'u' => 4,
        'U' => 8,
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        other => return Some(other),
    };
    char::from_u32(u32::from_str_radix(&chars.take(digits).collect::<String>(), 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: &[&str]) -> SourceConfig {
        parse(&lines.iter().map(|line| format!("{SCHEMA}{line}\n")).collect::<String>())
    }

    #[test]
    fn follows_the_mode_and_the_schemas_fallbacks() {
        let [host, port] = [".http host 'p'", ".http port 8080"];
        let manual = " mode 'manual'";
        for (lines, upstream) in [
            (vec![" mode 'none'", host, port], "direct"),
            (vec![" mode 'auto'", " autoconfig-url ''", host, port], "PAC by auto-discovery"),
            (vec![manual, host, port, ".https host 'q'", ".https port 0"], "http://p:8080"),
            (vec![manual, ".socks host '::1'", ".socks port 9"], "socks5://[::1]:9"),
            (vec![manual, " ignore-hosts @as []"], "direct"),
        ] {
            let config = read(&lines);
            assert_eq!(
                (config.upstream().to_string(), config.problems()),
                (upstream.into(), vec![])
            );
        }
    }

    #[test]
    fn a_url_typed_into_the_host_field_is_reported_and_understood() {
        let config = read(&[" mode 'manual'", ".http host 'http://p/'", ".http port 8080"]);
        assert_eq!(config.upstream().to_string(), "http://p:8080");
        assert!(config.problems()[0].message.contains("doubled"));
    }

    #[test]
    fn only_what_sysproxy_would_write_exactly_is_the_simple_case() {
        let simple = [
            " mode 'manual'",
            " ignore-hosts ['a', 'b']",
            ".http host 'P'",
            ".https host 'P'",
            ".http port 1",
            ".https port 1",
        ];
        let listing = simple.map(|line| format!("{SCHEMA}{line}\n")).concat();
        let proxy = simple_case(&listing).unwrap();
        assert_eq!((&*proxy.host, proxy.port, &*proxy.bypass), ("P", 1, "a,b"));
        assert!(listing.lines().all(is_in_simple_case));
        for (from, to) in [
            ("'manual'", "'none'"),
            ("https port 1", "https port 2"),
            ("['a', 'b']", "@as []"),
            ("'a'", "'a,c'"),
            ("'a'", "' a'"),
            ("'P'", "\"it's\""),
        ] {
            assert!(simple_case(&listing.replace(from, to)).is_none(), "{to}");
        }
    }

    #[test]
    fn reads_both_kinds_of_quotes() {
        assert_eq!(strings(r#"['a\\b', "it's", '\u00e9\'']"#), ["a\\b", "it's", "é'"]);
    }
}
