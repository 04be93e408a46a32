//! What a fix does about the routes that need one.

use clearway_core::ca_cert::CaCert;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::{FixKind, Route, RouteState};
use clearway_targets::guest::EngineFix;

use crate::observe::effective_proxy::EffectiveProxy;
use crate::store::persisted::{OverrideProxy, PersistedState, ProxyOverride};

/// The best remedy of each troubled route, each once.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct FixSet {
    pub titles: Vec<String>,
    /// Whether shells are to get their variables.
    pub shell: bool,
    /// Each is a [`FixKind::Repoint`].
    pub repoints: Vec<FixKind>,
    /// By route id.
    pub mends: Vec<(String, EngineFix)>,
    /// What shells and tools are to trust.
    pub roots: Vec<CaCert>,
    bypassed: Vec<String>,
    unbypassed: Vec<String>,
    stopgap: Option<ProxyOverride>,
}

impl FixSet {
    /// Shells have one proxy, so where routes differ on it the first decides. `fleeting` gives the proxy
    /// in a variable that other terminals lack, which has to be written out rather than copied.
    pub(crate) fn of<'a>(
        routes: impl IntoIterator<Item = &'a Route>,
        effective: &EffectiveProxy,
        fleeting: impl Fn(&str) -> Option<ProxyUrl>,
    ) -> Self {
        let troubled =
            routes.into_iter().filter(|r| matches!(r.state, RouteState::Fail | RouteState::Warn));
        let best = troubled
            .filter_map(|route| Some((route, route.fixes.iter().find(|fix| fix.automatic)?)));
        let (mut fixing, mut has_proxy) = (Self::default(), false);
        for (route, fix) in best {
            match &fix.kind {
                Some(FixKind::Engine(mend)) => fixing.mend(route, mend, effective),
                Some(FixKind::Trust(root)) => {
                    fixing.shell = true;
                    fixing.roots.extend((!fixing.roots.contains(root)).then(|| root.clone()));
                }
                Some(FixKind::Bypass { host }) => {
                    fixing.shell = true;
                    fixing.bypassed.push(host.clone());
                }
                Some(FixKind::Unbypass { host }) => {
                    fixing.shell = true;
                    fixing.unbypassed.push(host.clone());
                }
                Some(repoint @ FixKind::Repoint { cluster, .. }) if !fixing.repoints(cluster) => {
                    fixing.repoints.push(repoint.clone());
                }
                Some(FixKind::Repoint { .. }) | None => continue,
                Some(_) if has_proxy => continue,
                Some(kind) => {
                    (fixing.shell, has_proxy) = (true, true);
                    let occasion = effective.occasion.clone();
                    let written_out = match kind {
                        FixKind::CopyProxy { variable } => {
                            effective.lacks(kind).and(fleeting(variable))
                        }
                        _ => None,
                    };
                    let lacking =
                        written_out.map(OverrideProxy::Url).or_else(|| effective.lacks(kind));
                    fixing.stopgap = lacking.map(|proxy| ProxyOverride { occasion, proxy });
                }
            }
            if !fixing.titles.contains(&fix.title) {
                fixing.titles.push(fix.title.clone());
            }
        }
        fixing
    }

    /// Records what later rewrites of the shell's variables have to keep.
    pub(crate) fn remember(&self, memory: &mut PersistedState) {
        memory.bypassed.extend(self.bypassed.iter().cloned());
        memory.bypassed.retain(|host| !self.unbypassed.contains(host));
        memory.stopgap = self.stopgap.clone().or(memory.stopgap.take());
        self.roots.iter().for_each(|root| memory.trust(root));
    }

    /// An engine that is given the relay goes where that goes, so the relay has to take the way that works.
    fn mend(&mut self, route: &Route, mend: &EngineFix, effective: &EffectiveProxy) {
        self.mends.push((route.id.clone(), mend.clone()));
        match mend {
            EngineFix::Bypass(host) => self.bypassed.push(host.clone()),
            EngineFix::Proxy(proxy) if effective.relay.is_some() && self.stopgap.is_none() => {
                let lacking =
                    effective.lacks(&proxy.clone().map_or(FixKind::NoProxy, FixKind::UseProxy));
                self.stopgap = lacking
                    .map(|proxy| ProxyOverride { occasion: effective.occasion.clone(), proxy });
            }
            _ => {}
        }
    }

    fn repoints(&self, name: &str) -> bool {
        let is_it =
            |known: &FixKind| matches!(known, FixKind::Repoint { cluster, .. } if cluster == name);
        self.repoints.iter().any(is_it)
    }
}

#[cfg(test)]
mod tests {
    use clearway_core::route::RouteKind;

    use super::*;

    fn route(state: RouteState, fix_kinds: Vec<FixKind>) -> Route {
        let fixes = fix_kinds.into_iter().map(Into::into).collect();
        Route { state, fixes, ..Route::untested("id".into(), RouteKind::Web, "", "".into(), "") }
    }

    #[test]
    fn each_route_gets_its_best_remedy_and_shells_get_one_proxy() {
        let bypass = |host: &str| FixKind::Bypass { host: host.into() };
        let routes = [
            route(RouteState::Fail, vec![bypass("a"), bypass("second best")]),
            route(RouteState::Fail, vec![FixKind::NoProxy]),
            route(RouteState::Fail, vec![FixKind::UseProxy("p:1".parse().unwrap())]),
            route(RouteState::Ok, vec![bypass("works")]),
        ];
        let fixing = FixSet::of(&routes, &EffectiveProxy::default(), |_| None);
        assert_eq!(fixing.titles, ["Add a to NO_PROXY", "Connect directly"]);

        let mut memory = PersistedState::default();
        fixing.remember(&mut memory);
        assert_eq!(memory.bypassed, ["a".to_owned()].into());
        assert_eq!(memory.stopgap.unwrap().proxy, OverrideProxy::Direct);
    }
}
