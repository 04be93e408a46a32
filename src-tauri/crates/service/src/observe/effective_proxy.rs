//! What tools are given for a profile: the proxy, and the list that goes around it.

use std::path::Path;

use clearway_core::network::Network;
use clearway_core::problem::Problem;
use clearway_core::proxy::bypass::{self, BypassList, LOOPBACK};
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::{PacSource, Upstream};
use clearway_core::proxy::url::{ProxyScheme, ProxyUrl};
use clearway_core::proxy::vars::Vars;
use clearway_core::relay;
use clearway_core::route::Remedy;
use clearway_core::settings::{Profile, ProfileProxy};
use clearway_core::shell::{Setting, ShellSettings};
use clearway_os::system_proxy::{Source, System};

use crate::store::persisted::{Memory, StopgapProxy};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Handout {
    /// Where the profile sends traffic.
    pub upstream: Upstream,
    /// What the relay sends direct.
    pub bypass: BypassList,
    pub shell: ShellSettings,
    /// The relay's address, if that is what tools are given.
    pub relay: Option<ProxyUrl>,
    /// Why variables cannot express the profile.
    pub problem: Option<Problem>,
    /// Names this network and profile, for a stopgap.
    pub occasion: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Circumstances<'a> {
    pub profile: &'a Profile,
    pub system: &'a System,
    pub network: &'a Network,
    /// What the user's start-up files set by themselves.
    pub login_shell: &'a Vars,
    /// The server of every route.
    pub servers: &'a [Endpoint],
    pub memory: &'a Memory,
    /// The relay's port and the file that shows it alive, if tools are to have it.
    pub relay: Option<(u16, &'a Path)>,
    /// The public roots and the company's, if the user has trusted one.
    pub ca_bundle: Option<&'a Path>,
}

impl Circumstances<'_> {
    pub fn handout(self) -> Handout {
        let mut handout = self.ways();
        handout.shell.ca_bundle = self.ca_bundle.map(Path::to_owned);
        handout
    }

    fn ways(self) -> Handout {
        let upstream = upstream(self.profile, self.system);
        let occasion = format!("{}; {}", self.network.place(), self.profile.proxy);
        let by_profile = self.proxies(&upstream);
        let stopgap = self.memory.stopgap.as_ref().filter(|stopgap| {
            // Copying the user's own proxy to every name is right on any network.
            let is_copy = matches!(stopgap.proxy, StopgapProxy::CopyOf(_));
            stopgap.occasion == occasion || is_copy && by_profile == Ok(ShellSettings::default())
        });
        let upstream = match stopgap.map(|stopgap| &stopgap.proxy) {
            Some(StopgapProxy::Direct) => Upstream::Direct,
            Some(StopgapProxy::Url(proxy)) => Upstream::single(proxy.clone()),
            Some(StopgapProxy::CopyOf(_)) | None => upstream,
        };
        let remembered = self.memory.bypassed.iter().filter_map(|host| host.parse().ok());
        let lists = self.bypass_lists(self.profile.proxy == ProfileProxy::System);
        let bypass =
            BypassList(lists.into_iter().flat_map(|list| list.0).chain(remembered).collect());
        let handout = Handout { upstream, bypass, occasion, ..Handout::default() };
        if let Some((port, pid_file)) = self.relay {
            let relay = Some(relay::address(port));
            // The relay applies the profile's list, so NO_PROXY is the same on every network.
            let bypass = self.no_proxy(&self.own_lists());
            let while_alive = Some(pid_file.to_owned());
            let shell =
                ShellSettings { bypass, while_alive, ..fixed(relay.as_ref(), relay.as_ref()) };
            return Handout { shell, relay, ..handout };
        }

        let proxies = stopgap.map_or(by_profile, |stopgap| Ok(stopgap.proxy.settings()));
        let problem = proxies.as_ref().err().map(|what| {
            Problem::new(format!(
                "profile `{}` needs {what}, which variables cannot express, so yours are left alone; the relay can do it",
                self.profile.name
            ))
        });
        let of_system = self.profile.proxy == ProfileProxy::System && !self.follows_the_shell();
        let bypass = self.no_proxy(&self.bypass_lists(of_system));
        Handout {
            shell: ShellSettings { bypass, ..proxies.unwrap_or_default() },
            problem,
            ..handout
        }
    }

    fn proxies(self, upstream: &Upstream) -> Result<ShellSettings, &'static str> {
        let has_password = |proxy: &Option<ProxyUrl>| {
            proxy.as_ref().is_some_and(|proxy| proxy.credentials.is_some())
        };
        match upstream {
            _ if self.follows_the_shell() => Ok(ShellSettings::default()),
            Upstream::Direct => Ok(StopgapProxy::Direct.settings()),
            Upstream::Pac(_) => Err("a PAC file"),
            Upstream::Fixed { http, https }
                if self.profile.user.is_some() || has_password(http) || has_password(https) =>
            {
                Err("a sign-in")
            }
            Upstream::Fixed { http, https } => Ok(fixed(http.as_ref(), https.as_ref())),
        }
    }

    /// Shells have the system's proxy already, or it has none.
    fn follows_the_shell(self) -> bool {
        self.profile.proxy == ProfileProxy::System
            && matches!(self.system.source, None | Some(Source::LoginShell | Source::Caller))
    }

    fn own_lists(self) -> Vec<BypassList> {
        self.login_shell.bypass_lists().map(|(_, list)| BypassList::parse(list)).collect()
    }

    fn bypass_lists(self, of_system: bool) -> Vec<BypassList> {
        let system = of_system.then(|| self.system.bypass.clone());
        self.own_lists().into_iter().chain(system).chain([self.profile.bypass.clone()]).collect()
    }

    /// Addresses are listed by themselves too, since many clients read no range.
    fn no_proxy(self, lists: &[BypassList]) -> Vec<String> {
        let is_covered =
            |server: &Endpoint| lists.iter().any(|list| list.matching(server).is_some());
        let servers = self.servers.iter().filter(|server| {
            self.network.hosts(server)
                || self.memory.bypassed.contains(&server.host)
                || server.ip().is_some() && is_covered(server)
        });
        let vm_ranges = self.network.local_links().flat_map(|link| &link.addresses);
        let vm_ranges = vm_ranges.filter(|range| range.addr().is_ipv4());
        bypass::unique(
            LOOPBACK
                .map(str::to_owned)
                .into_iter()
                .chain(lists.iter().flat_map(BypassList::portable))
                .chain(servers.map(|server| server.host.clone()))
                .chain(vm_ranges.map(|range| range.trunc().to_string())),
        )
    }
}

impl Handout {
    /// The proxies that shells are given.
    pub fn proxies(&self) -> Vec<ProxyUrl> {
        let given = |setting: &Setting| match setting {
            Setting::Set(proxy) => Some(proxy.clone()),
            _ => None,
        };
        [&self.shell.https_proxy, &self.shell.http_proxy].into_iter().filter_map(given).collect()
    }

    /// What a remedy asks of shells beyond what this gives them anyway.
    pub fn lacks(&self, remedy: &Remedy) -> Option<StopgapProxy> {
        let (http, https) = (&self.shell.http_proxy, &self.shell.https_proxy);
        let is_relayed = |proxy: &ProxyUrl| {
            self.relay
                .iter()
                .chain(&self.upstream.proxies())
                .any(|own| own.without_credentials() == *proxy)
        };
        let wanted = match remedy {
            Remedy::UseProxy(proxy) if self.relay.is_some() && is_relayed(proxy) => return None,
            Remedy::NoProxy if self.relay.is_some() && self.upstream == Upstream::Direct => {
                return None;
            }
            Remedy::CopyProxy { .. } if self.proxies().len() == 2 => return None,
            Remedy::CopyProxy { variable } => StopgapProxy::CopyOf(variable.clone()),
            Remedy::UseProxy(proxy) => StopgapProxy::Url(proxy.clone()),
            Remedy::NoProxy => StopgapProxy::Direct,
            _ => return None,
        };
        let settings = wanted.settings();
        ((&settings.http_proxy, &settings.https_proxy) != (http, https)).then_some(wanted)
    }
}

/// Where a profile sends traffic.
pub fn upstream(profile: &Profile, system: &System) -> Upstream {
    match &profile.proxy {
        ProfileProxy::Direct => Upstream::Direct,
        ProfileProxy::System => system.upstream.clone(),
        ProfileProxy::Url(proxy) => Upstream::single(proxy.clone()),
        ProfileProxy::Pac(address) => Upstream::Pac(PacSource::At(address.clone())),
    }
}

impl StopgapProxy {
    fn settings(&self) -> ShellSettings {
        match self {
            Self::Direct => fixed(None, None),
            Self::Url(proxy) => fixed(Some(proxy), Some(proxy)),
            Self::CopyOf(variable) => ShellSettings {
                http_proxy: Setting::CopyOf(variable.clone()),
                https_proxy: Setting::CopyOf(variable.clone()),
                ..ShellSettings::default()
            },
        }
    }
}

/// ALL_PROXY is where clients look for SOCKS; left over from elsewhere, it breaks those that lack it.
fn fixed(http: Option<&ProxyUrl>, https: Option<&ProxyUrl>) -> ShellSettings {
    let setting = |proxy: Option<&ProxyUrl>| proxy.cloned().map_or(Setting::Unset, Setting::Set);
    let socks =
        https.filter(|proxy| matches!(proxy.scheme, ProxyScheme::Socks5 | ProxyScheme::Socks5h));
    ShellSettings {
        http_proxy: setting(http),
        https_proxy: setting(https),
        all_proxy: setting(socks),
        ..ShellSettings::default()
    }
}

#[cfg(test)]
mod tests {
    use clearway_core::network::samples::{home, office};
    use clearway_core::settings::Settings;

    use super::*;
    use crate::store::persisted::Stopgap;

    /// With the relay if `table` switches it on.
    fn handout(table: &str, network: &Network, servers: &[&str], memory: &Memory) -> Handout {
        let settings = Settings::parse(&format!("[[profile]]\nname = 'p'\n{table}")).unwrap();
        let servers: Vec<_> = servers.iter().map(|host| Endpoint::new(host, 443)).collect();
        let login_shell = &[("no_proxy", "*.own.test")].into_iter().collect();
        let (profile, system) = (&settings.profiles[0], &System::default());
        let relay = settings.relay.enabled.then_some((7429, Path::new("pid")));
        Circumstances {
            profile,
            system,
            network,
            login_shell,
            servers: &servers,
            memory,
            relay,
            ca_bundle: None,
        }
        .handout()
    }

    #[test]
    fn no_proxy_lists_what_is_found_now() {
        let memory =
            Memory { bypassed: ["wiki".into(), "gone".into()].into(), ..Memory::default() };
        let servers = ["172.28.0.2", "10.1.1.1", "198.51.100.7", "wiki"];
        let table = "proxy = 'p:1'\nbypass = ['10.*']";
        assert_eq!(
            handout(table, &office(), &servers, &memory).shell.bypass.join(","),
            "localhost,127.0.0.1,::1,own.test,.own.test,10.0.0.0/8,172.28.0.2,10.1.1.1,wiki,172.28.0.0/20"
        );
    }

    #[test]
    fn what_variables_cannot_express_leaves_them_alone() {
        for table in ["pac = '/p.pac'", "proxy = 'p:1'\nuser = 'u'", "proxy = 'http://u:pw@p:1'"] {
            let handout = handout(table, &office(), &[], &Memory::default());
            assert_eq!(handout.shell.https_proxy, Setting::Keep, "{table}");
            assert!(handout.problem.is_some(), "{table}");
        }
    }

    #[test]
    fn with_the_relay_shells_get_the_same_for_every_profile() {
        let relayed = |table: &str, network| {
            handout(
                &format!("{table}\n[relay]\nenabled = true"),
                &network,
                &["10.1.1.1"],
                &Memory::default(),
            )
        };
        let work = relayed("pac = '/p.pac'\nuser = 'u'\nbypass = ['10.*']", office());
        assert_eq!(work.shell, relayed("proxy = 'direct'", home()).shell);
        assert_eq!(
            (work.proxies()[0].to_string().as_str(), work.problem),
            ("http://127.0.0.1:7429", None)
        );
        assert!(work.bypass.matching(&Endpoint::new("10.1.1.1", 443)).is_some());
    }

    #[test]
    fn a_stopgap_holds_only_where_it_was_made() {
        let plain = handout("proxy = 'p:1'", &home(), &[], &Memory::default());
        assert_eq!(plain.lacks(&Remedy::UseProxy("p:1".parse().unwrap())), None);
        let proxy = plain.lacks(&Remedy::NoProxy).unwrap();
        let stopgap = Some(Stopgap { occasion: plain.occasion, proxy });
        let memory = Memory { stopgap, ..Memory::default() };
        let proxies = |network| handout("proxy = 'p:1'", &network, &[], &memory).proxies().len();
        assert_eq!((proxies(home()), proxies(office())), (0, 2));
    }
}
