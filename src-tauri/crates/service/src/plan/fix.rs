//! One-off edits, which switch no target on.

use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::{FixKind, Route, RouteState};
use clearway_core::settings::Target;
use clearway_core::unique;
use clearway_edit::Origin;
use clearway_probe::kube;
use clearway_targets::guest::EngineFix;
use tokio::time::Instant;

use super::kubeconfig_plan;
use crate::action::Step;
use crate::distro::Wish;
use crate::plan::fix_set::FixSet;
use crate::{Action, App, Error, Snapshot};

impl App {
    /// Plans the best fix of the routes that `wanted` names by id or name, or of all that are not muted.
    pub async fn plan_fix(
        &self,
        snapshot: &Snapshot,
        routes: &[Route],
        wanted: Option<&str>,
    ) -> Result<Action, Error> {
        snapshot.check_input()?;
        let is_wanted = |route: &&Route| wanted.map_or(!route.muted, |name| route.is_called(name));
        let chosen: Vec<_> = routes.iter().filter(is_wanted).collect();
        if let (Some(name), []) = (wanted, &chosen[..]) {
            return Err(Error::unknown("route", name, routes.iter().map(|route| &route.id)));
        }
        let is_a_distros = |route: &&&Route| {
            route.id.starts_with("wsl-") && route.fixes.iter().any(|fix| fix.automatic)
        };
        let in_distros: Vec<_> = chosen.iter().filter(is_a_distros).copied().collect();
        let fixing =
            FixSet::of(chosen, &snapshot.effective, |name| snapshot.only_in_this_terminal(name));
        let theirs = in_distros
            .iter()
            .filter_map(|route| Some(route.fixes.iter().find(|fix| fix.automatic)?.title.clone()));
        let mut action =
            Action::new(unique(fixing.titles.iter().cloned().chain(theirs)).join("; "));
        if !in_distros.is_empty() {
            let ids = in_distros.iter().map(|route| route.id.clone()).collect();
            action = self.with_distros(action, snapshot, Wish::Fix(ids), Origin::User).await;
        }
        if let Some(plan) = kubeconfig_plan(snapshot, &fixing.repoints)? {
            action = action.then(Step::Apply(plan, Origin::User));
        }
        let fixed = snapshot.supposing(|stored| fixing.remember(&mut stored.memory));
        if !fixing.roots.is_empty() {
            action = self.with_roots(action, &fixed, &fixing.roots).await;
        }
        if fixing.shell {
            let mut plan = self.shell_plan(&fixed);
            plan.title.clone_from(&action.title);
            let lasts = (!snapshot.keeps(Target::Shell)).then_some(
                "This stays as it is on every network, until you undo it or switch the `shell` target on.",
            );
            action = self.with_relay(action, &fixed, Origin::User);
            action = self
                .with_shell(action, &fixed, plan, Origin::User)
                .noting(lasts)
                .noting(routes.iter().filter_map(restart));
        }
        if !fixing.mends.is_empty() {
            let engine_hosts = self.find_sites(snapshot).await;
            for (route, mend) in &fixing.mends {
                let (engine_host, engine) =
                    snapshot.engine_of(&engine_hosts, route).ok_or(Error::Expired)?;
                let is_leak = *mend == EngineFix::Leak;
                let own = snapshot
                    .proxy_mendings(std::slice::from_ref(engine_host))
                    .into_iter()
                    .filter(|_| is_leak);
                let mendings = own.chain([(engine_host, engine, mend.clone())]).collect();
                action = self.with_mendings(action, &fixed, mendings, !is_leak);
            }
        }
        match action.shortfall() {
            Some(problem) if action.steps.is_empty() => Err(problem.into()),
            _ => Ok(action.remember(move |memory| fixing.remember(memory))),
        }
    }

    /// Plans to point a local cluster at 127.0.0.1. Without `verify`, any cluster, and on the user's word.
    pub async fn plan_localhost(
        &self,
        snapshot: &Snapshot,
        name: &str,
        verify: bool,
    ) -> Result<Action, Error> {
        snapshot.check_input()?;
        let names = snapshot.kubeconfig.clusters.iter().map(|cluster| &cluster.name);
        let cluster = snapshot.kubeconfig.cluster(name);
        let cluster = cluster.ok_or_else(|| Error::unknown("cluster", name, names))?;
        let entry = match verify {
            false => kube::unverified_on_localhost(cluster)?,
            true if !snapshot.is_local(cluster) => return Err(Error::Remote(name.to_owned())),
            true => {
                let ctx =
                    self.probe_context(snapshot, &snapshot.vars, Instant::now() + self.timeout);
                let entry = kube::verified_on_localhost(cluster, &ctx).await?;
                entry.ok_or_else(|| Error::NotOnLocalhost(name.to_owned()))?
            }
        };
        let (server, tls_server_name) = (entry.server, entry.tls_server_name);
        let kind = FixKind::Repoint { cluster: name.to_owned(), server, tls_server_name };
        let steps = kubeconfig_plan(snapshot, [&kind])?.map(|plan| Step::Apply(plan, Origin::User));
        Ok(steps.into_iter().fold(Action::new(format!("Point {name} at localhost")), Action::then))
    }
}

impl Snapshot {
    /// The proxy in a variable that a new terminal would not have to copy from.
    fn only_in_this_terminal(&self, variable: &str) -> Option<ProxyUrl> {
        let value = self.vars.get(variable).filter(|_| self.login_shell.get(variable).is_none())?;
        value.parse().ok().filter(|proxy: &ProxyUrl| proxy.credentials.is_none())
    }

    /// With a kubeconfig broken, a plan would drop its clusters from NO_PROXY.
    pub(super) fn check_input(&self) -> Result<(), Error> {
        self.check_settings()?;
        self.kubeconfig.problems.first().map_or(Ok(()), |problem| Err(problem.clone().into()))
    }
}

fn restart(route: &Route) -> Option<String> {
    (route.is_desktop_app() && route.state == RouteState::Fail).then(|| {
        format!(
            "Restart {} from a new terminal, or log in again: it keeps the variables that it started with.",
            route.name
        )
    })
}
