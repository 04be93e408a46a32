//! What a fix does about the routes that need one.

use clearway_core::ca_cert::Root;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::{Remedy, Route, State};
use clearway_targets::guest::Mend;

use crate::observe::effective_proxy::Handout;
use crate::store::persisted::{Memory, Stopgap, StopgapProxy};

/// The best remedy of each troubled route, each once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fixing {
    pub titles: Vec<String>,
    /// Whether shells are to get their variables.
    pub shell: bool,
    /// Each is a [`Remedy::Repoint`].
    pub repoints: Vec<Remedy>,
    /// By route id.
    pub mends: Vec<(String, Mend)>,
    /// What shells and tools are to trust.
    pub roots: Vec<Root>,
    bypassed: Vec<String>,
    unbypassed: Vec<String>,
    stopgap: Option<Stopgap>,
}

impl Fixing {
    /// Shells have one proxy, so where routes differ on it the first decides. `fleeting` gives the proxy
    /// in a variable that other terminals lack, which has to be written out rather than copied.
    pub fn of<'a>(
        routes: impl IntoIterator<Item = &'a Route>,
        handout: &Handout,
        fleeting: impl Fn(&str) -> Option<ProxyUrl>,
    ) -> Self {
        let troubled = routes.into_iter().filter(|r| matches!(r.state, State::Fail | State::Warn));
        let best = troubled
            .filter_map(|route| Some((route, route.fixes.iter().find(|fix| fix.automatic)?)));
        let (mut fixing, mut has_proxy) = (Self::default(), false);
        for (route, fix) in best {
            match &fix.remedy {
                Some(Remedy::Engine(mend)) => fixing.mend(route, mend, handout),
                Some(Remedy::Trust(root)) => {
                    fixing.shell = true;
                    fixing.roots.extend((!fixing.roots.contains(root)).then(|| root.clone()));
                }
                Some(Remedy::Bypass { host }) => {
                    fixing.shell = true;
                    fixing.bypassed.push(host.clone());
                }
                Some(Remedy::Unbypass { host }) => {
                    fixing.shell = true;
                    fixing.unbypassed.push(host.clone());
                }
                Some(repoint @ Remedy::Repoint { cluster, .. }) if !fixing.repoints(cluster) => {
                    fixing.repoints.push(repoint.clone());
                }
                Some(Remedy::Repoint { .. }) | None => continue,
                Some(_) if has_proxy => continue,
                Some(remedy) => {
                    (fixing.shell, has_proxy) = (true, true);
                    let occasion = handout.occasion.clone();
                    let written_out = match remedy {
                        Remedy::CopyProxy { variable } => {
                            handout.lacks(remedy).and(fleeting(variable))
                        }
                        _ => None,
                    };
                    let lacking =
                        written_out.map(StopgapProxy::Url).or_else(|| handout.lacks(remedy));
                    fixing.stopgap = lacking.map(|proxy| Stopgap { occasion, proxy });
                }
            }
            if !fixing.titles.contains(&fix.title) {
                fixing.titles.push(fix.title.clone());
            }
        }
        fixing
    }

    /// Records what later rewrites of the shell's variables have to keep.
    pub fn remember(&self, memory: &mut Memory) {
        memory.bypassed.extend(self.bypassed.iter().cloned());
        memory.bypassed.retain(|host| !self.unbypassed.contains(host));
        memory.stopgap = self.stopgap.clone().or(memory.stopgap.take());
        self.roots.iter().for_each(|root| memory.trust(root));
    }

    /// An engine that is given the relay goes where that goes, so the relay has to take the way that works.
    fn mend(&mut self, route: &Route, mend: &Mend, handout: &Handout) {
        self.mends.push((route.id.clone(), mend.clone()));
        match mend {
            Mend::Bypass(host) => self.bypassed.push(host.clone()),
            Mend::Proxy(proxy) if handout.relay.is_some() && self.stopgap.is_none() => {
                let lacking =
                    handout.lacks(&proxy.clone().map_or(Remedy::NoProxy, Remedy::UseProxy));
                self.stopgap =
                    lacking.map(|proxy| Stopgap { occasion: handout.occasion.clone(), proxy });
            }
            _ => {}
        }
    }

    fn repoints(&self, name: &str) -> bool {
        let is_it =
            |known: &Remedy| matches!(known, Remedy::Repoint { cluster, .. } if cluster == name);
        self.repoints.iter().any(is_it)
    }
}

#[cfg(test)]
mod tests {
    use clearway_core::route::RouteKind;

    use super::*;

    fn route(state: State, remedies: Vec<Remedy>) -> Route {
        let fixes = remedies.into_iter().map(Into::into).collect();
        Route { state, fixes, ..Route::untested("id".into(), RouteKind::Web, "", "".into(), "") }
    }

    #[test]
    fn each_route_gets_its_best_remedy_and_shells_get_one_proxy() {
        let bypass = |host: &str| Remedy::Bypass { host: host.into() };
        let routes = [
            route(State::Fail, vec![bypass("a"), bypass("second best")]),
            route(State::Fail, vec![Remedy::NoProxy]),
            route(State::Fail, vec![Remedy::UseProxy("p:1".parse().unwrap())]),
            route(State::Ok, vec![bypass("works")]),
        ];
        let fixing = Fixing::of(&routes, &Handout::default(), |_| None);
        assert_eq!(fixing.titles, ["Add a to NO_PROXY", "Connect directly"]);

        let mut memory = Memory::default();
        fixing.remember(&mut memory);
        assert_eq!(memory.bypassed, ["a".to_owned()].into());
        assert_eq!(memory.stopgap.unwrap().proxy, StopgapProxy::Direct);
    }
}
