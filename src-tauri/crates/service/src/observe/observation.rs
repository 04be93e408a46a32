//! The facts, and what follows from them without any I/O.

use std::collections::BTreeSet;
use std::ops::Deref;

use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::Upstream;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::proxy::vars::Vars;
use clearway_core::settings::{Profile, Settings, Target};
use clearway_core::shell::unshadowed;
use clearway_probe::kube::server_url;
use clearway_targets::kubeconfig::Cluster;

use super::Facts;
use crate::Error;
use crate::api::status::{Mode, Status};
use crate::observe::choice::{NetworkContext, ProfileChoice, choose, pickable};
use crate::observe::effective_proxy::{EffectiveProxy, ProxyInputs};
use crate::store::Stored;
use crate::store::persisted::{OverrideProxy, PersistedState, ProxyOverride};

#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    facts: Facts,
    pub choice: ProfileChoice,
    pub effective: EffectiveProxy,
}

impl Snapshot {
    pub(crate) fn of(facts: Facts) -> Self {
        let Stored { settings, memory, .. } = &facts.stored;
        let choice =
            choose(&settings.profiles, facts.stored.forwarding_mode(), facts.whereabouts());
        let routes = settings.routes.iter().filter_map(|route| Endpoint::of(&route.url));
        let servers = facts.servers.iter().cloned().chain(routes);
        let servers: Vec<_> = servers.chain([settings.probes.web_endpoint()]).collect();
        let bundle = clearway_targets::trust::bundle_path(&facts.user.dirs);
        let circumstances = ProxyInputs {
            ca_bundle: (!memory.roots.is_empty() && memory.mode != Mode::Off).then_some(&bundle),
            profile: &choice.profile,
            system: &facts.detected.system(),
            network: &facts.network,
            login_shell: &facts.login_shell,
            servers: &servers,
            memory,
            relay: (settings.relay.enabled && memory.mode != Mode::Off)
                .then_some((facts.relay_port(), &facts.relay_pid_file)),
        };
        let mut effective = circumstances.effective();
        if effective.relay.is_some() {
            effective.shell.liveness_check.clone_from(&facts.liveness_check);
        }
        Self { effective, choice, facts }
    }

    /// How things would stand with other settings or another memory.
    pub(crate) fn supposing(&self, change: impl FnOnce(&mut Stored)) -> Self {
        let mut facts = self.facts.clone();
        change(&mut facts.stored);
        Self::of(facts)
    }

    pub(crate) fn having_reached(&self, reached: BTreeSet<Endpoint>) -> Self {
        Self::of(Facts { reached, ..self.facts.clone() })
    }

    /// Whether what was found out about the routes under `other` still holds.
    pub(crate) fn has_the_routes_of(&self, other: &Self) -> bool {
        let (a, b) = (&self.facts, &other.facts);
        (&self.choice, &self.effective) == (&other.choice, &other.effective)
            && (&a.network, &a.detected, a.settings()) == (&b.network, &b.detected, b.settings())
            && a.kubeconfig == b.kubeconfig
            && (&a.rancher_desktop, &a.rejected) == (&b.rancher_desktop, &b.rejected)
    }

    /// Why the settings cannot be used, if they cannot.
    pub fn broken(&self) -> Option<&Problem> {
        self.stored.broken.as_ref()
    }

    pub fn is_off(&self) -> bool {
        self.memory().mode == Mode::Off
    }

    /// The profile's variables on top of `vars`. While Clearway is off, the user's own.
    pub fn applied_to(&self, vars: &Vars) -> Vars {
        if self.is_off() {
            return unshadowed(vars);
        }
        let mut vars = unshadowed(vars);
        // `system` may stand for the login shell's proxy, which a script or a service does not inherit.
        if vars.proxies().next().is_none() {
            self.login_shell.proxies().for_each(|(name, value)| vars.set(name, value));
        }
        self.effective.shell.applied_to(&vars)
    }

    /// The status before any route is tested.
    pub fn summary(&self) -> Status {
        Status {
            mode: self.memory().mode.clone(),
            profile: if self.is_off() { "off" } else { &self.choice.profile.name }.to_owned(),
            reason: self.choice.reason.clone(),
            proxy: self.effective.upstream.to_string(),
            profiles: pickable(&self.settings().profiles).map(|profile| profile.name).collect(),
            network: self.network.label(),
            vpns: self.network.vpns().map(|vpn| vpn.name.clone()).collect(),
            problems: self.problems(),
            first_run: self.stored.first_run,
            locked: self.settings().locked.clone(),
            ..Status::default()
        }
    }

    /// What is malformed or contradictory among the proxy settings that this computer has.
    pub fn warnings(&self) -> Vec<Problem> {
        self.login_shell_problem.iter().cloned().chain(self.detected.warnings()).collect()
    }

    pub fn check_settings(&self) -> Result<(), Error> {
        self.broken().map_or(Ok(()), |problem| Err(problem.clone().into()))
    }

    /// Whether Clearway keeps this target up to date at present.
    pub(crate) fn keeps(&self, target: Target) -> bool {
        let is_on = self.settings().is_on(target)
            || target == Target::Trust && !self.memory().roots.is_empty();
        !self.is_off() && is_on && !self.memory().paused.contains(&target)
    }

    pub(crate) fn is_at_work(&self) -> bool {
        self.network.vpns().next().is_some() || self.effective.upstream != Upstream::Direct
    }

    /// Every proxy that this computer knows of, the profile's first.
    pub(crate) fn known_proxies(&self) -> Vec<ProxyUrl> {
        let mut proxies = self.effective.upstream.proxies();
        proxies.extend(self.detected.known_proxies());
        proxies.extend(self.effective.relay.clone());
        proxies
    }

    fn problems(&self) -> Vec<Problem> {
        let paused = self.memory().paused.iter().map(|target| {
            Problem::new(format!(
                "`{}` is paused, since something else keeps overwriting it or its change did not hold; `clearway apply` resumes",
                target.id()
            ))
        });
        let unexpressed = self.effective.problem.clone().filter(|_| self.keeps(Target::Shell));
        let Profile { name, user, .. } = &self.choice.profile;
        let rejected = user.as_ref().filter(|&user| self.rejected.contains(user)).map(|user| {
            Problem::new(format!(
                "{user}'s password failed twice, so it is no longer sent; sign in again (`clearway login {name}`)"
            ))
        });
        let is_stale = |stopgap: &&ProxyOverride| {
            stopgap.occasion != self.effective.occasion
                && !matches!(stopgap.proxy, OverrideProxy::CopyOf(_))
        };
        let stopgap = self.memory().stopgap.as_ref().filter(|_| !self.keeps(Target::Shell));
        let stale = stopgap.filter(is_stale).map(|_| {
            Problem::new(
                "terminals still have the proxy setting from a fix made on another network; undo it, or switch the `shell` target on to have them follow",
            )
        });
        let singles = [
            self.broken().cloned(),
            self.login_shell_problem.clone(),
            unexpressed,
            rejected,
            stale,
            self.stop_problem(),
        ];
        singles.into_iter().flatten().chain(paused).chain(self.detected.malformed()).collect()
    }

    /// The service puts back by itself only the targets that are switched on.
    fn stop_problem(&self) -> Option<Problem> {
        let PersistedState { stopped, withdrawn, .. } = self.memory();
        let has_lost_fixes = withdrawn.targets.iter().any(|&target| !self.settings().is_on(target));
        (self.effective.relay.is_some() && (*stopped || has_lost_fixes)).then(|| {
            Problem::new("the relay's address was taken out of your tools when Clearway stopped; `clearway start` puts it back")
        })
    }
}

impl Facts {
    pub(crate) fn settings(&self) -> &Settings {
        &self.stored.settings
    }

    pub(crate) fn memory(&self) -> &PersistedState {
        &self.stored.memory
    }

    pub(crate) fn relay_port(&self) -> u16 {
        self.stored.relay_port()
    }

    pub(crate) fn whereabouts(&self) -> NetworkContext<'_> {
        NetworkContext { network: &self.network, reached: &self.reached }
    }

    /// As far as its address shows.
    pub fn is_local(&self, cluster: &Cluster) -> bool {
        let server = server_url(cluster).ok().and_then(|url| Endpoint::of(&url));
        server.is_some_and(|server| self.network.is_local_host(&server))
    }
}

impl Deref for Snapshot {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}
