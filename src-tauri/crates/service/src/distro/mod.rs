//! WSL distros, in which people work as on a computer of their own.
//!
//! Clearway's Linux program runs in there as an agent. It probes and plans, and writes nothing: its
//! plans go through this computer's journal.

mod agent;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clearway_core::ca_cert::CaCert;
use clearway_core::problem::Problem;
use clearway_core::route::{Route, RouteKind};
use clearway_core::settings::Target;
use clearway_edit::{Origin, Plan};
use clearway_os::process;
use clearway_probe::{engine_hosts, shell};
use clearway_targets::leftovers::{Pattern, RecoveryHints};
use clearway_targets::runtimes::Distro;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub use self::agent::{answer, await_relay, forward};
use crate::action::Step;
use crate::engine_hosts::SLACK;
use crate::program::sibling;
use crate::{Action, App, Snapshot};

/// Those that mean nothing in a distro, or that this computer looks after there by itself.
const NOT_INSIDE: [Target; 5] =
    [Target::Engines, Target::System, Target::Launchd, Target::Vscode, Target::DockerClient];

/// All that an agent is told. It holds no password.
#[derive(Clone, Serialize, Deserialize)]
struct Brief {
    wish: Wish,
    patience: Duration,
    targets: Vec<Target>,
    relay: Option<u16>,
    /// The account that the relay signs in with, in any profile.
    user: Option<String>,
    /// Without the relay. `None` leaves the distro's own variables alone.
    proxy: Option<String>,
    bypass: Vec<String>,
    bypassed: BTreeSet<String>,
    roots: Vec<CaCert>,
    /// This computer's `clearway`, which a terminal there runs to say that the distro has started.
    host_program: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Wish {
    Routes,
    /// Plans for the targets that are switched on.
    Keep,
    /// Those, and shells in any case, which is how a root is given to them.
    Trust,
    /// Plans for the failing routes with these ids.
    Fix(Vec<String>),
    /// How Clearway's part of each file there is known, after damage to the journal.
    Patterns(RecoveryHints),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    routes: Vec<Route>,
    pub(crate) plans: Vec<Plan>,
    #[serde(default)]
    patterns: Vec<Pattern>,
    /// The hosts that a fix keeps away from the proxy.
    bypassed: BTreeSet<String>,
    left_alone: Vec<Problem>,
}

pub(crate) fn linux_program() -> PathBuf {
    let own = sibling("clearway");
    if cfg!(target_os = "linux") { own } else { own.with_file_name("clearway-linux") }
}

impl App {
    pub(crate) async fn find_distros(&self, snapshot: &Snapshot) -> Vec<Distro> {
        engine_hosts::distros(&snapshot.user, Instant::now() + self.timeout * SLACK).await
    }

    pub(crate) async fn distro_routes(
        &self,
        snapshot: &Snapshot,
        distro: &Distro,
        patience: Duration,
    ) -> Vec<Route> {
        let adopted = |route: Route| Route {
            id: format!("{}:{}", distro.id, route.id),
            title: route.title.replacen(" →", &format!(" in {} →", distro.name), 1),
            ..route
        };
        // The agent has to have its verdicts before we stop listening.
        match ask(snapshot, distro, &Wish::Routes, patience * 2 / 3, patience).await {
            Ok(answer) => answer.routes.into_iter().map(adopted).collect(),
            Err(why) => vec![adopted(Route::untested(
                "kube".to_owned(),
                RouteKind::KubeApi,
                &distro.name,
                "kubectl → its clusters".to_owned(),
                format!("Not tested: {why}."),
            ))],
        }
    }

    /// What all of them ask for together, and why some could not be asked.
    pub(crate) async fn distro_plans(
        &self,
        snapshot: &Snapshot,
        distros: &[Distro],
        wish: &Wish,
    ) -> (Answer, Vec<Problem>) {
        let (mut all, mut problems) = (Answer::default(), Vec::new());
        let has_work = *wish != Wish::Keep
            || snapshot.keeps(Target::Trust)
            || !snapshot.kept_in_distros().is_empty();
        let asking = distros.iter().filter(|_| has_work).map(|distro| async move {
            let own = |id: &String| Some(id.strip_prefix(&format!("{}:", distro.id))?.to_owned());
            let wish = if let Wish::Fix(ids) = wish {
                &Wish::Fix(ids.iter().filter_map(own).collect())
            } else {
                wish
            };
            (distro, ask(snapshot, distro, wish, self.timeout, self.timeout * SLACK).await)
        });
        for (distro, answer) in join_all(asking).await {
            match answer {
                Ok(answer) => {
                    all.plans.extend(answer.plans.into_iter().map(|plan| distro.adopt(plan)));
                    all.bypassed.extend(answer.bypassed);
                    let named = |why| {
                        Problem::new(format!("{} is not wholly up to date: {why}", distro.name))
                    };
                    problems.extend(answer.left_alone.into_iter().map(named));
                }
                Err(why) => problems
                    .push(Problem::new(format!("{} is not kept up to date: {why}", distro.name))),
            }
        }
        (all, problems)
    }

    pub(crate) async fn distro_patterns(
        &self,
        snapshot: &Snapshot,
        distro: &Distro,
        given: &RecoveryHints,
    ) -> Result<Vec<Pattern>, String> {
        // A distro may be searched more than once, and copies alone cannot tell a change from its undo.
        let wish = Wish::Patterns(RecoveryHints { kept: Vec::new(), ..given.clone() });
        let answer = ask(snapshot, distro, &wish, self.timeout, self.timeout * SLACK).await?;
        let adopted = |mut pattern: Pattern| {
            pattern.edit =
                distro.adopt(Plan::new("", pattern.target, vec![pattern.edit])).edits.pop()?;
            Some(pattern)
        };
        Ok(answer.patterns.into_iter().filter_map(adopted).collect())
    }

    pub(crate) async fn with_distros(
        &self,
        action: Action,
        snapshot: &Snapshot,
        wish: Wish,
        origin: Origin,
    ) -> Action {
        let (Answer { plans, bypassed, .. }, problems) =
            self.distro_plans(snapshot, &self.find_distros(snapshot).await, &wish).await;
        let action = plans
            .into_iter()
            .map(|plan| Step::Apply(plan, origin))
            .fold(action.noting(problems), Action::then);
        if bypassed.is_subset(&snapshot.memory().bypassed) {
            action
        } else {
            action.remember(move |memory| memory.bypassed.extend(bypassed.clone()))
        }
    }
}

impl Snapshot {
    fn kept_in_distros(&self) -> Vec<Target> {
        Target::tools()
            .filter(|target| self.keeps(*target) && !NOT_INSIDE.contains(target))
            .collect()
    }
}

async fn ask(
    snapshot: &Snapshot,
    distro: &Distro,
    wish: &Wish,
    patience: Duration,
    in_all: Duration,
) -> Result<Answer, String> {
    let proxy = snapshot
        .expressible()
        .ok()
        .map(|(http, https)| https.or(http).map_or("direct".to_owned(), |proxy| proxy.to_string()));
    let brief = Brief {
        wish: wish.clone(),
        patience,
        targets: snapshot.kept_in_distros(),
        relay: snapshot.proxy_config().relay,
        user: snapshot
            .effective
            .relay
            .as_ref()
            .and(snapshot.settings().profiles.iter().find_map(|one| one.user.clone())),
        proxy,
        bypass: snapshot.effective.shell.bypass_entries(),
        bypassed: snapshot.memory().bypassed.clone(),
        roots: snapshot
            .memory()
            .roots
            .iter()
            .filter(|_| snapshot.keeps(Target::Trust))
            .cloned()
            .collect(),
        host_program: sibling("clearway"),
    };
    let (argv, input) = (
        distro.agent(&linux_program(), &["answer"]),
        serde_json::to_vec(&brief).map_err(|error| error.to_string())?,
    );
    let output =
        process::run(&argv, &shell::for_runtimes(&snapshot.vars), &input, Instant::now() + in_all)
            .await;
    let printed = output
        .map_err(|error| error.to_string())?
        .into_stdout()
        .map_err(|why| format!("Clearway's Linux program does not run there ({why})"))?;
    serde_json::from_str(&printed)
        .map_err(|_| "the Clearway in there is from another release".to_owned())
}
