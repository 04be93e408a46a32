//! What Clearway remembers between runs, besides the settings and the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clearway_core::ca_cert::CaCert;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::cause::Cause;
use clearway_core::route::{Route, RouteKind, RouteState};
use clearway_core::settings::Target;
use serde::{Deserialize, Serialize};

use crate::api::status::Mode;
use crate::store::ports::Ports;

/// The format of the stored form. A field that is added with a default needs no new one.
pub(crate) const VERSION: u32 = 1;
/// Enough for a year of travel.
const MAX_PLACES: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PersistedState {
    pub version: u32,
    pub mode: Mode,
    /// What switching back on returns to.
    pub before_off: Mode,
    /// Hosts that a fix has put in NO_PROXY.
    pub bypassed: BTreeSet<String>,
    pub stopgap: Option<ProxyOverride>,
    /// Targets that something else kept overwriting.
    pub paused: BTreeSet<Target>,
    /// By route id.
    pub worked: BTreeMap<String, Worked>,
    /// The networks that have been seen, oldest first.
    pub places: Vec<String>,
    /// Kubeconfigs that a terminal has named, whose local servers belong in NO_PROXY too.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub kubeconfigs: BTreeSet<PathBuf>,
    /// By network, the proxies found by WPAD that the user lets the relay sign in to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub confirmed: BTreeMap<String, BTreeSet<Endpoint>>,
    /// The links on which engines have been given the relay. It has to listen there before they start.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub relay_links: BTreeSet<String>,
    /// What tools are to trust besides the public roots.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<CaCert>,
    #[serde(skip_serializing_if = "Ports::is_empty")]
    pub ports: Ports,
    /// Whether the relay's address is to stay out of the tools until the background service starts again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    #[serde(skip_serializing_if = "Withdrawn::is_empty")]
    pub withdrawn: Withdrawn,
}

/// Where the relay's address has been taken out, for `clearway start` to put it back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Withdrawn {
    pub targets: BTreeSet<Target>,
    /// The engines' titles, such as `Docker in build`.
    pub engines: BTreeSet<String>,
    /// Those that Clearway has restarted since.
    pub restarted: BTreeSet<String>,
}

impl Withdrawn {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A fix that gives shells another proxy than the profile's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProxyOverride {
    /// The network and profile for which it was made; it holds for no other.
    pub occasion: String,
    pub proxy: OverrideProxy,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OverrideProxy {
    Direct,
    Url(ProxyUrl),
    /// The user's own value of this variable.
    CopyOf(String),
}

/// Where a cluster has been seen to answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Worked {
    OnlyAtWork,
    Elsewhere,
}

impl Default for PersistedState {
    fn default() -> Self {
        Self {
            version: VERSION,
            mode: Mode::Auto,
            before_off: Mode::Auto,
            bypassed: BTreeSet::new(),
            stopgap: None,
            paused: BTreeSet::new(),
            worked: BTreeMap::new(),
            places: Vec::new(),
            kubeconfigs: BTreeSet::new(),
            confirmed: BTreeMap::new(),
            relay_links: BTreeSet::new(),
            roots: Vec::new(),
            ports: Ports::default(),
            stopped: false,
            withdrawn: Withdrawn::default(),
        }
    }
}

impl PersistedState {
    pub(crate) fn pick(&mut self, mode: Mode) {
        let earlier = std::mem::replace(&mut self.mode, mode);
        if earlier != Mode::Off {
            self.before_off = earlier;
        }
        self.stopgap = None;
        self.paused.clear();
        self.stopped = false;
    }

    pub(crate) fn switch_on(&mut self) {
        if self.mode == Mode::Off {
            self.pick(self.before_off.clone());
        }
    }

    pub(crate) fn forget_fixes_to(&mut self, target: Target) {
        self.paused.remove(&target);
        self.withdrawn.targets.remove(&target);
        if target == Target::Trust {
            self.roots.clear();
        }
        if target == Target::Shell {
            self.bypassed.clear();
            self.kubeconfigs.clear();
            self.stopgap = None;
        }
    }

    pub(crate) fn trust(&mut self, root: &CaCert) {
        if !self.roots.contains(root) {
            self.roots.push(root.clone());
        }
    }

    pub(crate) fn confirmed_at(&self, place: &str) -> BTreeSet<Endpoint> {
        self.confirmed.get(place).cloned().unwrap_or_default()
    }

    pub(crate) fn note_place(&mut self, place: &str) {
        if !self.places.iter().any(|known| known == place) {
            self.places.push(place.to_owned());
            self.places.drain(..self.places.len().saturating_sub(MAX_PLACES));
        }
    }

    /// `at_work` is whether a VPN is up or the profile has a proxy.
    pub(crate) fn note_result(&mut self, route: &Route, at_work: bool) {
        if route.kind == RouteKind::KubeApi && route.state == RouteState::Ok {
            let here = if at_work { Worked::OnlyAtWork } else { Worked::Elsewhere };
            let worked = self.worked.entry(route.id.clone()).or_insert(here);
            *worked = here.max(*worked);
        }
    }

    /// A remote cluster that has only ever answered at work is not broken when it is silent at home.
    pub(crate) fn excuse(&self, route: Route, at_work: bool) -> Route {
        let silent = route.state == RouteState::Fail
            && matches!(route.cause, None | Some(Cause::ProxyUnreachable))
            && route.fix_kinds().next().is_none();
        if at_work || !silent || self.worked.get(&route.id) != Some(&Worked::OnlyAtWork) {
            return route;
        }
        let summary = "Needs VPN: it has only ever answered on a company network.".to_owned();
        Route { state: RouteState::Skipped, cause: None, summary, fixes: Vec::new(), ..route }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::status::samples::route;

    #[test]
    fn the_first_stored_format_opens_whole() {
        let stored = serde_json::json!({
            "version": 1,
            "mode": { "kind": "off" },
            "before_off": { "kind": "pinned", "profile": "vpn" },
            "bypassed": ["wiki.corp.test"],
            "stopgap": { "occasion": "here", "proxy": { "url": "http://proxy:3128" } },
            "paused": ["shell"],
            "worked": { "kube:prod": "only-at-work" },
            "places": ["10.10.0.0/24"],
        });
        let memory: PersistedState = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::json!(memory), stored);
    }

    #[test]
    fn switching_off_twice_still_returns_to_the_pick() {
        let mut memory = PersistedState::default();
        for mode in [Mode::Pinned("vpn".into()), Mode::Off, Mode::Off] {
            memory.pick(mode);
        }
        assert_eq!(memory.before_off, Mode::Pinned("vpn".into()));
    }

    #[test]
    fn a_cluster_needs_the_vpn_until_it_answers_without() {
        let cluster = |state| Route { kind: RouteKind::KubeApi, ..route("prod", state, None) };
        let judged = |memory: &PersistedState, at_work| {
            memory.excuse(cluster(RouteState::Fail), at_work).state
        };
        let mut memory = PersistedState::default();
        assert_eq!(judged(&memory, false), RouteState::Fail);
        memory.note_result(&cluster(RouteState::Ok), true);
        assert_eq!(
            (judged(&memory, false), judged(&memory, true)),
            (RouteState::Skipped, RouteState::Fail)
        );
        memory.note_result(&cluster(RouteState::Ok), false);
        memory.note_result(&cluster(RouteState::Ok), true);
        assert_eq!(judged(&memory, false), RouteState::Fail);
    }
}
