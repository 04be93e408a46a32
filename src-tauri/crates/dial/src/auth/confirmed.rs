//! The proxies that an account may answer, and where a password may go to them in clear text.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use clearway_core::proxy::Endpoint;
use serde::{Deserialize, Serialize};

use super::legacy::LegacyState;
use crate::ScriptId;

/// A cloud proxy has another address in each region. Past this, a new one is asked about on a new network.
const MAX_ADDRESSES: usize = 256;

/// What has named the proxy of a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProxySource {
    /// The user: it is written in the profile, or in the URL that holds the password.
    User,
    /// The system's settings, which a network or a VPN may change.
    System,
    /// A PAC file that the user or the system's settings name.
    Pac { script: ScriptId },
    /// A PAC file that the network itself has named, as anyone on a network can.
    Wpad { script: ScriptId },
}

/// Proxies that the user accepts for an account.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Confirmation {
    /// Each with the addresses that its name has now.
    pub proxies: BTreeMap<Endpoint, Vec<IpAddr>>,
    /// PAC scripts that are accepted whole, since a script may put a proxy's name together as it runs.
    pub scripts: BTreeSet<ScriptId>,
    /// The network on which they were accepted, unless none of their names resolved there.
    pub network: Option<String>,
}

impl Confirmation {
    /// Accepts a proxy's name, and vouches for neither the current network nor the address it has there.
    pub fn by_name(proxy: Endpoint) -> Self {
        Self { proxies: [(proxy, Vec::new())].into(), ..Self::default() }
    }
}

/// A proxy as one connection has found it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct ProxyPeer {
    pub(super) proxy: Endpoint,
    pub(super) source: ProxySource,
    pub(super) address: IpAddr,
    /// `None` if the connection leaves by a network that Clearway has not seen yet.
    pub(super) network: Option<String>,
    /// Whether nobody on the local network can pose as the proxy: it is behind a VPN, on loopback, or has TLS.
    pub(super) is_protected: bool,
    /// Whether it is behind a VPN, or on a network that the user has described or used with release 0.1.0.
    pub(super) is_on_known_network: bool,
}

/// All that is known of one account's proxies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ConfirmedProxies {
    proxies: BTreeMap<Endpoint, ProxyRecord>,
    scripts: BTreeSet<ScriptId>,
    /// Those on which the account was confirmed or has worked.
    networks: BTreeSet<String>,
    /// Whether a proxy that the user did not write has been confirmed or has worked.
    has_unwritten_proxy: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ProxyRecord {
    addresses: BTreeSet<IpAddr>,
    /// Whether it has offered NTLM or Negotiate.
    is_strong: bool,
    took_clear_password: bool,
}

impl ConfirmedProxies {
    pub(super) fn covers(&self, peer: &ProxyPeer, legacy: &LegacyState) -> bool {
        let is_listed = self.proxies.contains_key(&peer.proxy);
        let is_inherited = || legacy.was_strong(&peer.proxy) || self.inherits(peer, legacy);
        match peer.source {
            ProxySource::User => true,
            ProxySource::System => is_listed || is_inherited(),
            ProxySource::Pac { script } => {
                is_listed || self.scripts.contains(&script) || is_inherited()
            }
            ProxySource::Wpad { script } => {
                self.knows_network(peer) && (is_listed || self.scripts.contains(&script))
            }
        }
    }

    /// Whether the proxy has ever offered NTLM or Negotiate.
    pub(super) fn is_strong(&self, proxy: &Endpoint, legacy: &LegacyState) -> bool {
        self.proxies.get(proxy).is_some_and(|own| own.is_strong) || legacy.was_strong(proxy)
    }

    /// Whether Basic or SOCKS5 would be a step down, which is what an impostor would ask for.
    pub(super) fn is_downgrade(&self, peer: &ProxyPeer, legacy: &LegacyState) -> bool {
        let own = self.proxies.get(&peer.proxy);
        if self.is_strong(&peer.proxy, legacy) {
            return true;
        }
        let has_worked = own.is_some_and(|own| own.took_clear_password)
            || peer.source == ProxySource::User && legacy.was_used();
        !has_worked && (self.proxies.values().any(|one| one.is_strong) || legacy.knew_strong())
    }

    /// False where a known name has a new address on a new network, as a hostile DNS server would give it.
    pub(super) fn is_familiar(&self, peer: &ProxyPeer) -> bool {
        let addresses = self.proxies.get(&peer.proxy).map(|proxy| &proxy.addresses);
        let is_where_it_was = match addresses.filter(|addresses| !addresses.is_empty()) {
            Some(known) => known.contains(&peer.address),
            None => peer.source == ProxySource::User || self.networks.is_empty(),
        };
        peer.is_protected || self.knows_network(peer) || is_where_it_was
    }

    /// Whether one of these proxies has none of the addresses that it has had before.
    pub(super) fn has_moved(&self, confirmation: &Confirmation) -> bool {
        confirmation.proxies.iter().any(|(endpoint, addresses)| {
            let known = self.proxies.get(endpoint).map(|proxy| &proxy.addresses);
            known.is_some_and(|known| {
                !known.is_empty() && !addresses.iter().any(|address| known.contains(address))
            })
        })
    }

    pub(super) fn add(&mut self, confirmation: &Confirmation) {
        for (endpoint, addresses) in &confirmation.proxies {
            self.proxies.entry(endpoint.clone()).or_default().addresses.extend(addresses);
        }
        self.scripts.extend(&confirmation.scripts);
        self.networks.extend(confirmation.network.clone());
        self.has_unwritten_proxy |= !confirmation.scripts.is_empty();
    }

    /// Whether [`Self::note_strong`] would change anything. An impostor must not switch Basic off for good.
    pub(super) fn is_newly_strong(&self, peer: &ProxyPeer) -> bool {
        self.is_familiar(peer) && !self.proxies.get(&peer.proxy).is_some_and(|p| p.is_strong)
    }

    pub(super) fn note_strong(&mut self, peer: &ProxyPeer) {
        self.proxies.entry(peer.proxy.clone()).or_default().is_strong = true;
    }

    /// Remembers a proxy that has taken the password. An impostor accepts any password, so only a familiar one counts.
    pub(super) fn note_success(&mut self, peer: &ProxyPeer, in_clear: bool, legacy: &LegacyState) {
        if !self.is_familiar(peer) {
            return;
        }
        if let ProxySource::Pac { script } = peer.source
            && self.inherits(peer, legacy)
            && !self.proxies.contains_key(&peer.proxy)
        {
            self.scripts.insert(script);
        }
        self.has_unwritten_proxy |= peer.source != ProxySource::User;
        self.networks.extend(peer.network.clone());
        let proxy = self.proxies.entry(peer.proxy.clone()).or_default();
        proxy.took_clear_password |= in_clear;
        if proxy.addresses.len() < MAX_ADDRESSES {
            proxy.addresses.insert(peer.address);
        }
    }

    /// Release 0.1.0 kept no list of the proxies that took Basic, so the first on a known network is taken for it.
    fn inherits(&self, peer: &ProxyPeer, legacy: &LegacyState) -> bool {
        peer.is_on_known_network && legacy.knew_only_basic() && !self.has_unwritten_proxy
    }

    fn knows_network(&self, peer: &ProxyPeer) -> bool {
        peer.network.as_ref().is_some_and(|network| self.networks.contains(network))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFFICE: &str = "10.10.0.0/24";

    fn pac(text: &str) -> ProxySource {
        ProxySource::Pac { script: ScriptId::of(text) }
    }

    fn at_the_office(proxy: &str, source: ProxySource) -> ProxyPeer {
        let (proxy, address) = (proxy.parse().unwrap(), "10.20.0.8".parse().unwrap());
        ProxyPeer {
            proxy,
            source,
            address,
            network: Some(OFFICE.into()),
            is_protected: false,
            is_on_known_network: true,
        }
    }

    fn in_a_cafe(proxy: &str, source: ProxySource) -> ProxyPeer {
        let (address, network) = ("192.168.50.2".parse().unwrap(), Some("Cafe".into()));
        ProxyPeer { address, network, is_on_known_network: false, ..at_the_office(proxy, source) }
    }

    fn after_login() -> ConfirmedProxies {
        let mut confirmed = ConfirmedProxies::default();
        confirmed.add(&Confirmation {
            proxies: [("a:1".parse().unwrap(), vec!["10.20.0.8".parse().unwrap()])].into(),
            scripts: [ScriptId::of("ours")].into(),
            network: Some(OFFICE.into()),
        });
        confirmed
    }

    #[test]
    fn an_account_answers_what_was_written_or_confirmed() {
        let wpad = |text| ProxySource::Wpad { script: ScriptId::of(text) };
        for (peer, is_covered) in [
            (in_a_cafe("b:1", ProxySource::User), true),
            (at_the_office("a:1", pac("edited")), true),
            (at_the_office("b:1", pac("ours")), true),
            (at_the_office("b:1", pac("theirs")), false),
            (at_the_office("a:2", ProxySource::System), false),
            (at_the_office("a:1", wpad("ours")), true),
            (in_a_cafe("a:1", wpad("ours")), false),
        ] {
            assert_eq!(
                after_login().covers(&peer, &LegacyState::default()),
                is_covered,
                "{peer:?}"
            );
        }
    }

    #[test]
    fn a_known_name_at_a_new_address_on_a_new_network_is_not_familiar() {
        let (confirmed, cafe) = (after_login(), in_a_cafe("a:1", ProxySource::User));
        let office = at_the_office("a:1", ProxySource::User);
        assert!(!confirmed.is_familiar(&cafe));
        assert!(!confirmed.is_familiar(&ProxyPeer { network: None, ..cafe.clone() }));
        assert!(!confirmed.is_familiar(&in_a_cafe("b:1", pac("ours"))));
        assert!(confirmed.is_familiar(&ProxyPeer { is_protected: true, ..cafe.clone() }));
        assert!(confirmed.is_familiar(&ProxyPeer { address: office.address, ..cafe.clone() }));
        assert!(confirmed.is_familiar(&ProxyPeer { address: cafe.address, ..office }));

        let mut fooled = after_login();
        fooled.note_success(&cafe, false, &LegacyState::default());
        assert!(!fooled.is_familiar(&cafe) && !fooled.is_newly_strong(&cafe));
    }

    #[test]
    fn confirming_by_name_adds_no_address_and_no_network() {
        let mut confirmed = after_login();
        confirmed.add(&Confirmation::by_name("a:1".parse().unwrap()));
        assert_eq!(confirmed, after_login());
        assert!(!confirmed.is_familiar(&in_a_cafe("a:1", ProxySource::User)));

        confirmed.add(&Confirmation::by_name("b:1".parse().unwrap()));
        let cafe = in_a_cafe("b:1", ProxySource::System);
        assert!(confirmed.covers(&cafe, &LegacyState::default()) && !confirmed.is_familiar(&cafe));
    }

    #[test]
    fn one_strong_proxy_holds_basic_back_from_all_but_those_that_have_taken_it() {
        let [a, b, c] = ["a:1", "b:1", "c:1"].map(|proxy| at_the_office(proxy, ProxySource::User));
        let (mut confirmed, legacy) = (after_login(), LegacyState::default());
        assert!(!confirmed.is_downgrade(&c, &legacy));
        confirmed.note_success(&b, true, &legacy);
        confirmed.note_strong(&a);
        assert_eq!([a, b, c].map(|one| confirmed.is_downgrade(&one, &legacy)), [true, false, true]);
    }

    #[test]
    fn an_upgraded_account_keeps_its_strong_proxies_or_else_its_first_pac_file() {
        let legacy = LegacyState::sample(&["a:1"]);
        let covers =
            |proxy| ConfirmedProxies::default().covers(&at_the_office(proxy, pac("x")), &legacy);
        assert_eq!((covers("a:1"), covers("b:1")), (true, false));

        let (mut confirmed, legacy) = (ConfirmedProxies::default(), LegacyState::sample(&[]));
        for source in [pac("theirs"), ProxySource::System] {
            assert!(!confirmed.covers(&in_a_cafe("c:1", source), &legacy));
        }
        assert!(confirmed.covers(&at_the_office("a:1", pac("ours")), &legacy));
        confirmed.note_success(&at_the_office("a:1", pac("ours")), true, &legacy);
        assert!(confirmed.covers(&at_the_office("b:1", pac("ours")), &legacy));
        assert!(!confirmed.covers(&at_the_office("c:1", pac("theirs")), &legacy));
    }
}
