//! Gathers all that a decision rests on.

pub(crate) mod choice;
pub(crate) mod effective_proxy;
mod observation;
mod reach;
mod terminal;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::PoisonError;
use std::time::Duration;

use clearway_core::clients::dialect::Dialect;
use clearway_core::network::Network;
use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::vars::Vars;
use clearway_core::settings::Target;
use clearway_core::shell::unshadowed;
use clearway_os::process::{self, Process};
use clearway_os::system_proxy::detect;
use clearway_os::system_proxy::{DetectedProxies, Source, SourceConfig};
use clearway_os::{env, network};
use clearway_probe::kube::server_url;
use clearway_targets::UserEnv;
use clearway_targets::kubeconfig::{self, Kubeconfig};
use tokio::time::timeout;

pub use self::observation::Snapshot;
pub(crate) use self::reach::Reach;
pub(crate) use self::terminal::{ASKING, Terminal};
use crate::App;
use crate::engine::{RunMode, places, unwritten};
use crate::observe::choice::worth_reaching;
use crate::program::sibling;
use crate::store::Stored;
use crate::store::persisted::PersistedState;

/// The names under which Rancher Desktop runs.
const RANCHER_DESKTOP: [&str; 2] = ["rancher-desktop", "Rancher Desktop"];
/// A proxy on this network answers well within this, and waiting for it saves a switch to the wrong profile.
const BACKGROUND_REACH: Duration = Duration::from_millis(150);

/// The computer as it is now.
#[derive(Debug, Clone, PartialEq)]
pub struct Facts {
    pub network: Network,
    pub detected: DetectedProxies,
    pub kubeconfig: Kubeconfig,
    pub(crate) stored: Stored,
    /// The API servers that NO_PROXY may have to name.
    pub(crate) servers: BTreeSet<Endpoint>,
    pub(crate) reached: BTreeSet<Endpoint>,
    /// What the user's start-up files set by themselves.
    pub(crate) login_shell: Vars,
    pub(crate) login_shell_problem: Option<Problem>,
    /// The variables that say where the user's tools and their files are.
    pub(crate) vars: Vars,
    pub(crate) user: UserEnv,
    pub(crate) rancher_desktop: Option<Process>,
    pub(crate) curl: Dialect,
    /// The profiles' users whose password has no attempt left.
    pub(crate) rejected: BTreeSet<String>,
    pub(crate) relay_pid_file: PathBuf,
    /// Succeeds while the relay listens.
    pub(crate) liveness_check: Vec<String>,
}

impl App {
    /// Waits for a slow login shell, as it must before anything is written.
    pub async fn observe(&self) -> Snapshot {
        let reach = if self.face == RunMode::Background { BACKGROUND_REACH } else { self.timeout };
        Snapshot::of(self.gather(Some(Duration::MAX), reach).await)
    }

    /// Leaves most of the timeout to the probes. The caller's variables stand in for a slow login shell's.
    pub async fn glance(&self) -> Snapshot {
        Snapshot::of(self.gather(Some(self.timeout / 3), self.timeout / 3).await)
    }

    /// Starts no login shell, for a command that has no use for its variables.
    pub async fn peek(&self) -> Snapshot {
        Snapshot::of(self.gather(None, Duration::ZERO).await)
    }

    /// Whether this command runs from a start-up file, in a shell that Clearway has started.
    pub(crate) fn is_being_asked(&self) -> bool {
        self.face == RunMode::Command && self.vars.get(ASKING).is_some()
    }

    /// Whether that shell is to show the user's own variables, with none of ours.
    pub fn must_stay_out(&self) -> bool {
        self.is_being_asked() && self.vars.get(env::HOOK) == Some("off")
    }

    /// The servers of every kubeconfig that any of the user's terminals is known to use. While one
    /// is broken, those that were there before stay.
    fn servers(
        &self,
        own: &Kubeconfig,
        login_shell: &Vars,
        memory: &PersistedState,
    ) -> BTreeSet<Endpoint> {
        let files = |vars: &Vars| kubeconfig::files(vars, &self.paths.home);
        let usual = [files(login_shell), files(&Vars::default())].into_iter().flatten();
        let others = usual
            .chain(memory.kubeconfigs.iter().cloned())
            .filter(|file| !own.files.contains(file));
        let others: Vec<_> = others.map(|file| kubeconfig::merge(vec![file])).collect();
        let all = || others.iter().chain([own]);
        let mut known = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        if all().all(|one| one.problems.is_empty()) {
            known.clear();
        }
        let urls =
            all().flat_map(|one| &one.clusters).filter_map(|cluster| server_url(cluster).ok());
        known.extend(urls.filter_map(|url| Endpoint::of(&url)));
        known.clone()
    }

    /// A distro has no background service to ask.
    fn liveness_check(&self, port: u16) -> Vec<String> {
        if self.face == RunMode::Distro {
            return Vec::new();
        }
        let [program, state] =
            [&sibling("clearway"), &self.paths.state].map(|path| path.display().to_string());
        vec![program, "listens".to_owned(), state, port.to_string()]
    }

    async fn gather(&self, for_shell: Option<Duration>, for_reach: Duration) -> Facts {
        let stored = self.store.read();
        let whereabouts = async {
            let network = network::snapshot().await.without_link_local();
            let wanted = worth_reaching(&stored.settings.profiles, &network);
            (self.reach.of(&wanted, &network, for_reach).await, network)
        };
        let unwritten = unwritten(&self.journal, Target::System);
        let ((reached, network), login_shell, mut found, curl) = tokio::join!(
            whereabouts,
            async {
                timeout(for_shell.filter(|_| !self.is_being_asked())?, self.terminal.own())
                    .await
                    .ok()
            },
            detect::sources(&self.paths, &self.vars, &unwritten),
            self.terminal.curl(),
        );
        let inherited = unshadowed(&self.vars);
        let login_shell_problem = login_shell.as_ref().and_then(|read| read.clone().err());
        let login_shell = login_shell.and_then(Result::ok);
        found.extend(login_shell.iter().map(|vars| {
            let locate = |name: &str| env::locate(&self.paths, vars, name);
            SourceConfig::from_vars(Source::LoginShell, vars).located(locate)
        }));
        found.push(SourceConfig::from_vars(Source::Caller, &inherited));

        let login_shell = login_shell.unwrap_or(inherited);
        let vars = if self.face == RunMode::Command { &self.vars } else { &login_shell }.clone();
        self.stores.use_vars(&vars);
        let kubeconfig = kubeconfig::load(&vars, &self.paths.home);
        let users = stored.settings.profiles.iter().filter_map(|profile| profile.user.clone());
        self.dialer.accounts().check_passwords_on(stored.settings.probes.web_endpoint());
        Facts {
            rejected: users.filter(|user| self.dialer.accounts().is_spent(user)).collect(),
            relay_pid_file: crate::relay::pid_file(&self.paths),
            liveness_check: self.liveness_check(stored.relay_port()),
            servers: self.servers(&kubeconfig, &login_shell, &stored.memory),
            kubeconfig,
            user: UserEnv { dirs: places(&self.paths, &vars), vars: vars.clone() },
            rancher_desktop: process::find(&RANCHER_DESKTOP).into_iter().next(),
            detected: stored
                .relay_ports()
                .fold(DetectedProxies::new(found), DetectedProxies::without_relay),
            network,
            stored,
            reached,
            login_shell,
            login_shell_problem,
            vars,
            curl,
        }
    }
}
