//! The proxy settings that this computer already has, and which of them count.

mod config;
pub mod detect;
pub mod parse;

use std::fmt;

use clearway_core::problem::Problem;
use clearway_core::proxy::bypass::BypassList;
use clearway_core::proxy::upstream::Upstream;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::proxy::vars::Vars;
use clearway_core::relay;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::config::{ProxySetting, SettingKind, SourceConfig};

/// Desktops whose settings window writes GNOME's store.
const GNOME_FAMILY: [&str; 8] =
    ["gnome", "unity", "cinnamon", "mate", "budgie", "pantheon", "deepin", "ukui"];

/// In order of rank: the first that names a proxy is what `system` means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// The active connection's, which may be a VPN's own.
    Winhttp,
    WindowsPolicy,
    WindowsRegistry,
    Macos,
    Gnome,
    Kde,
    NetworkManager,
    LoginShell,
    EtcEnvironment,
    Caller,
    WindowsAutoDetect,
}

/// What the profile `system` stands for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SystemProxy {
    pub source: Option<Source>,
    pub upstream: Upstream,
    pub bypass: BypassList,
}

/// One proxy or PAC setting, with any password masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ProxyRow {
    pub source: Source,
    /// The variable or key that holds it.
    pub key: String,
    pub url: String,
    pub pac: bool,
    pub file: Option<String>,
    pub line: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct DetectedProxies(Vec<SourceConfig>);

impl Source {
    /// The store of the desktop that is running, if that desktop has one.
    pub fn of_desktop(vars: &Vars) -> Option<Self> {
        let (_, desktop) = vars.first(&["XDG_CURRENT_DESKTOP", "DESKTOP_SESSION"])?;
        let desktop = desktop.to_ascii_lowercase();
        if desktop.contains("kde") || desktop.contains("plasma") {
            return Some(Self::Kde);
        }
        GNOME_FAMILY.iter().any(|name| desktop.contains(name)).then_some(Self::Gnome)
    }
}

impl DetectedProxies {
    pub fn new(mut found: Vec<SourceConfig>) -> Self {
        found.sort_by_key(|found| (found.dormant, found.source));
        Self(found)
    }

    /// Without the values that name Clearway's own relay, which must never become its upstream.
    pub fn without_relay(mut self, port: u16) -> Self {
        let is_relay =
            |value: &ProxySetting| value.proxy().is_some_and(|proxy| relay::is_relay(&proxy, port));
        self.0.iter_mut().for_each(|found| found.values.retain(|value| !is_relay(value)));
        self
    }

    pub fn system(&self) -> SystemProxy {
        self.stating().find(|found| !found.dormant).map_or_else(SystemProxy::default, |found| {
            SystemProxy {
                source: Some(found.source),
                upstream: found.upstream(),
                bypass: found.bypass(),
            }
        })
    }

    pub fn proxies(&self) -> Vec<ProxyRow> {
        self.0.iter().flat_map(SourceConfig::rows).collect()
    }

    /// Every proxy that any source names or plainly means, each once, best source first.
    pub fn known_proxies(&self) -> Vec<ProxyUrl> {
        let mut seen = std::collections::HashSet::new();
        let proxies = self.0.iter().flat_map(|found| &found.values).filter_map(ProxySetting::proxy);
        proxies.filter(|proxy| seen.insert(proxy.clone())).collect()
    }

    /// The proxies that are mistyped, each with its place.
    pub fn malformed(&self) -> Vec<Problem> {
        let saved = self.0.iter().filter(|found| !found.dormant && found.source != Source::Caller);
        saved.flat_map(SourceConfig::malformed).collect()
    }

    /// What is malformed, then each source that disagrees with the one that counts.
    pub fn warnings(&self) -> Vec<Problem> {
        let mut warnings: Vec<_> = self.0.iter().flat_map(SourceConfig::problems).collect();
        let system = self.system();
        for found in self.stating() {
            let (source, upstream) = (found.source, found.upstream());
            let message = match system.source {
                Some(_) if agree(&system.upstream, &upstream) => continue,
                _ if source == Source::WindowsAutoDetect => continue,
                _ if found.dormant => {
                    format!("{source} has {upstream}, which is ignored while another desktop runs")
                }
                Some(winner) => format!(
                    "sources disagree: {winner} has {}, but {source} has {upstream}",
                    system.upstream
                ),
                None => continue,
            };
            warnings.push(Problem::new(message));
        }
        warnings
    }

    /// A store that is switched off says nothing, since that is how every store starts out.
    fn stating(&self) -> impl Iterator<Item = &SourceConfig> {
        self.0.iter().filter(|found| found.upstream() != Upstream::Direct)
    }
}

/// Credentials, and a scheme that only one side covers, are no disagreement.
fn agree(one: &Upstream, other: &Upstream) -> bool {
    let same = |a: &Option<ProxyUrl>, b: &Option<ProxyUrl>| match (a, b) {
        (Some(a), Some(b)) => Some(a.without_credentials() == b.without_credentials()),
        _ => None,
    };
    match (one, other) {
        (Upstream::Fixed { http: a, https: b }, Upstream::Fixed { http: c, https: d }) => {
            match (same(a, c), same(b, d)) {
                (None, None) => same(a, d).or(same(b, c)).unwrap_or(true),
                (http, https) => http.unwrap_or(true) && https.unwrap_or(true),
            }
        }
        _ => one == other,
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Winhttp => "Windows's active connection",
            Self::WindowsPolicy => "Windows's machine policy",
            Self::WindowsRegistry => "Windows's registry",
            Self::WindowsAutoDetect => "Windows's automatic detection",
            Self::Macos => "macOS",
            Self::Gnome => "GNOME",
            Self::Kde => "KDE",
            Self::NetworkManager => "NetworkManager",
            Self::LoginShell => "the login shell",
            Self::EtcEnvironment => "/etc/environment",
            Self::Caller => "this environment",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Source::*;
    use super::*;

    fn found(source: Source, proxy: &str) -> SourceConfig {
        SourceConfig::from_vars(source, &Vars::from_iter([("https_proxy", proxy)]))
    }

    fn warnings(found: Vec<SourceConfig>) -> Vec<String> {
        DetectedProxies::new(found).warnings().iter().map(Problem::to_string).collect()
    }

    #[test]
    fn the_best_source_that_names_a_proxy_counts() {
        let detected = DetectedProxies::new(vec![
            found(Caller, "http://c:1"),
            found(EtcEnvironment, "http://e:1"),
            found(LoginShell, "http://l:1"),
            found(Gnome, ""),
        ]);
        assert_eq!(detected.system().source, Some(LoginShell));
        assert_eq!(detected.known_proxies().len(), 3);
    }

    #[test]
    fn another_desktops_store_is_shown_but_does_not_count() {
        let left_over = SourceConfig { dormant: true, ..found(Gnome, "http://g:1") };
        let detected = DetectedProxies::new(vec![left_over.clone(), found(Kde, "")]);
        assert_eq!((detected.system(), detected.proxies().len()), (SystemProxy::default(), 1));
        assert_eq!(
            warnings(vec![left_over, found(Kde, "http://k:1")]),
            ["GNOME has http://g:1, which is ignored while another desktop runs"]
        );
    }

    #[test]
    fn only_a_different_proxy_is_a_disagreement() {
        let sources = vec![
            found(Gnome, "http://p:1"),
            found(LoginShell, "al:hunter2@P:1/"),
            SourceConfig::from_vars(
                Caller,
                &Vars::from_iter([("http_proxy", "http://al:hunter2@q:1")]),
            ),
        ];
        assert_eq!(
            warnings(sources),
            ["sources disagree: GNOME has http://p:1, but this environment has http://al:****@q:1"]
        );
    }

    #[test]
    fn knows_which_store_a_desktop_uses() {
        for (desktop, store) in [
            ("ubuntu:GNOME", Some(Gnome)),
            ("X-Cinnamon", Some(Gnome)),
            ("KDE", Some(Kde)),
            ("i3", None),
        ] {
            let vars = Vars::from_iter([("XDG_CURRENT_DESKTOP", desktop)]);
            assert_eq!(Source::of_desktop(&vars), store, "{desktop}");
        }
    }
}
