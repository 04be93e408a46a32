//! Looks after VMs and WSL distros beside the loop, since their commands are slow.
//!
//! Nothing enters a guest but straight after a search has found it running, or it might be started by that.

use std::net::IpAddr;
use std::sync::Arc;

use clearway_core::problem::Problem;
use clearway_core::route::Route;
use clearway_edit::{Origin, Plan};
use clearway_probe::Probe;
use clearway_relay::wsl_forwarder::ForwarderHost;
use clearway_targets::runtimes::{Distro, EngineHost};
use futures_util::future::join_all;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::board::Board;
use super::ferries::Ferries;
use super::upkeep::behind;
use crate::distro::Wish;
use crate::{App, Error, Snapshot};

pub(super) struct Guests {
    engine: App,
    snapshot: Arc<Snapshot>,
    /// The relay's, while it listens.
    forwarder_host: Option<ForwarderHost>,
    /// Whether the results on show are from other circumstances.
    is_stale: bool,
    search: JoinSet<(Vec<EngineHost>, Vec<Distro>)>,
    /// With whether it began while the results were stale.
    round: JoinSet<(bool, Round)>,
    visited: (Vec<EngineHost>, Vec<Distro>),
    registries: Board,
    in_distros: Board,
    ferries: Ferries,
    problems: Vec<Problem>,
}

/// What a visit to every guest has brought.
struct Round {
    addresses: Vec<IpAddr>,
    in_distros: Vec<Route>,
    problems: Vec<Problem>,
}

pub(super) enum News {
    Route(Box<Route>),
    /// Where engines look for the relay.
    Addresses(Vec<IpAddr>),
    Progress,
}

impl Guests {
    pub(super) fn new(engine: App, snapshot: Arc<Snapshot>) -> Self {
        let (search, round, visited, registries, in_distros, ferries, problems) =
            Default::default();
        Self {
            engine,
            snapshot,
            forwarder_host: None,
            is_stale: true,
            search,
            round,
            visited,
            registries,
            in_distros,
            ferries,
            problems,
        }
    }

    /// With `afresh`, every route is probed again, and else those that are due.
    pub(super) fn look(
        &mut self,
        snapshot: &Arc<Snapshot>,
        forwarder_host: Option<ForwarderHost>,
        afresh: bool,
    ) {
        (self.snapshot, self.forwarder_host) = (snapshot.clone(), forwarder_host);
        self.is_stale |= afresh;
        if afresh {
            (self.search, self.round) = Default::default();
        }
        if self.search.is_empty() {
            self.search();
        }
    }

    pub(super) fn wipe(&mut self) {
        self.registries.wipe();
        self.in_distros.wipe();
    }

    pub(super) fn hasten(&mut self, route: Option<&str>) {
        self.registries.hasten(route);
        self.in_distros.hasten(route);
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        let due = self.registries.next_due().into_iter().chain(self.in_distros.next_due()).min();
        due.filter(|_| self.search.is_empty() && self.round.is_empty())
    }

    /// Cancel-safe.
    pub(super) async fn next(&mut self) -> News {
        tokio::select! {
            Some(Ok((engine_hosts, distros))) = self.search.join_next() => self.visit(engine_hosts, distros),
            Some(Ok((is_fresh, round))) = self.round.join_next() => return self.take(round, is_fresh),
            route = self.registries.finished() => return News::Route(route.into()),
            route = self.in_distros.finished() => return News::Route(route.into()),
            is_worth_another = self.ferries.ended() => if is_worth_another { self.search() },
            () = lacks_a_forwarder(self.forwarder_host.as_ref()), if self.search.is_empty() => self.search(),
        }
        News::Progress
    }

    pub(super) fn enter(&mut self, route: &Route) {
        self.registries.enter(route.clone());
        self.in_distros.enter(route.clone());
    }

    pub(super) fn routes(&self) -> impl Iterator<Item = &Route> {
        self.in_distros.routes().chain(self.registries.routes())
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.problems.iter().cloned().chain(self.ferries.problems())
    }

    pub(super) fn is_checking(&self) -> bool {
        self.is_stale || self.registries.is_checking() || self.in_distros.is_checking()
    }

    fn search(&mut self) {
        let (engine, snapshot) = (self.engine.clone(), self.snapshot.clone());
        self.search.spawn(async move {
            tokio::join!(engine.find_sites(&snapshot), engine.find_distros(&snapshot))
        });
    }

    fn visit(&mut self, engine_hosts: Vec<EngineHost>, distros: Vec<Distro>) {
        let (engine, snapshot, is_fresh) =
            (self.engine.clone(), self.snapshot.clone(), self.is_stale);
        let port = self.forwarder_host.as_ref().map(ForwarderHost::port);
        if let Some(forwarder_host) = &self.forwarder_host {
            let machines = engine_hosts.iter().filter_map(Distro::of_mirrored_podman);
            let all: Vec<_> = distros.iter().cloned().chain(machines).collect();
            self.ferries.serve(&all, forwarder_host, &snapshot.vars);
        }
        let is_due =
            self.next_due().is_some_and(|due| due <= Instant::now()) || !self.problems.is_empty();
        let is_new = (&engine_hosts, &distros) != (&self.visited.0, &self.visited.1);
        // A round that is still under way has started the probes already.
        if self.round.is_empty() && (is_fresh || is_due || is_new) {
            self.visited = (engine_hosts.clone(), distros.clone());
            self.run(snapshot.pulls(&engine_hosts), is_fresh, |own| &mut own.registries);
            self.round.spawn(async move {
                (is_fresh, round(&engine, &snapshot, &engine_hosts, &distros, port).await)
            });
        }
    }

    fn take(&mut self, round: Round, is_fresh: bool) -> News {
        self.run(round.in_distros.into_iter().map(Probe::with_result).collect(), is_fresh, |own| {
            &mut own.in_distros
        });
        self.is_stale &= !is_fresh;
        self.problems = round.problems;
        News::Addresses(round.addresses)
    }

    fn run(&mut self, probes: Vec<Probe>, is_fresh: bool, board: fn(&mut Self) -> &mut Board) {
        let patience = self.engine.timeout * if is_fresh { 1 } else { super::RETRY_TIMEOUT_FACTOR };
        let ctx = self.engine.probe_context(
            &self.snapshot,
            &self.snapshot.vars,
            Instant::now() + patience,
        );
        let board = board(self);
        match is_fresh || !board.has_the_routes_of(&probes) {
            true => board.replace(probes, &ctx),
            false => board.run_due(probes, &ctx),
        }
    }
}

async fn lacks_a_forwarder(forwarder_host: Option<&ForwarderHost>) {
    match forwarder_host {
        Some(forwarder_host) => forwarder_host.forwarder_needed().await,
        None => std::future::pending().await,
    }
}

async fn round(
    engine: &App,
    snapshot: &Snapshot,
    engine_hosts: &[EngineHost],
    distros: &[Distro],
    port: Option<u16>,
) -> Round {
    // A relay that cannot listen is not handed out.
    let listens = !snapshot.settings().relay.enabled || port == Some(snapshot.relay_port());
    let may_write = listens && !snapshot.memory().stopped;
    let mut plans = if may_write { snapshot.unattended_plans(engine_hosts) } else { Vec::new() };
    let mut problems = Vec::new();
    if may_write {
        let (own, failures) = engine.distro_plans(snapshot, distros, &Wish::Keep).await;
        plans.extend(own.plans.into_iter().map(|plan| (plan, None)));
        problems.extend(failures);
    }
    for (plan, link) in plans {
        let target = plan.target;
        problems.extend(
            keep(engine, snapshot, plan, link).await.err().map(|error| behind(target, error)),
        );
    }
    let addresses = async {
        match port.filter(|_| snapshot.network.local_links().next().is_some()) {
            Some(port) => engine.relay_addresses(snapshot, engine_hosts, port).await,
            None => Vec::new(),
        }
    };
    let in_distros = join_all(
        distros.iter().map(|distro| engine.distro_routes(snapshot, distro, engine.timeout)),
    );
    let (addresses, in_distros) = tokio::join!(addresses, in_distros);
    Round { addresses, in_distros: in_distros.concat(), problems }
}

/// An engine has it from its next start. Only a restart that the user agrees to brings that forward.
async fn keep(
    engine: &App,
    snapshot: &Snapshot,
    plan: Plan,
    link: Option<String>,
) -> Result<(), Error> {
    let basis = snapshot.stored.clone();
    let kept = engine.blocking(move |engine| {
        if engine.journal.preview(&plan)?.files.is_empty() {
            return Ok(());
        }
        let _turn = engine.store.take_turn()?;
        let now = engine.store.read();
        if !now.memory.stopped
            && (&now.settings, &now.memory.mode, &now.memory.paused, now.relay_port())
                == (&basis.settings, &basis.memory.mode, &basis.memory.paused, basis.relay_port())
        {
            engine.store.remember(|memory| memory.relay_links.extend(link))?;
            engine.journal.apply(&plan, Origin::Automatic)?;
        }
        Ok(())
    });
    kept.await
}
