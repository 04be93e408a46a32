//! The loop: observe, write the targets, probe, publish. It sleeps until the OS or a timer wakes it.

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::backoff::Debounce;
use clearway_core::proxy::vars::Vars;
use clearway_core::route::{Route, RouteState};
use clearway_core::settings::Target;
use clearway_edit::Plan;
use clearway_os::paths::company_settings;
use clearway_os::watch::{WatchEvent, Watcher};
use clearway_targets::{docker, tools};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::RETRY_TIMEOUT_FACTOR;
use super::board::Board;
use super::guests::{Guests, News};
use super::hub::{Hub, Latest, Order};
use super::relay::RelayKeeper;
use super::scouts::{Scouts, Word};
use super::upkeep::Upkeep;
use crate::api::Event;
use crate::api::proposal::for_new_network;
use crate::api::status::Status;
use crate::daemon::notifier::Notifier;
use crate::daemon::status_diff;
use crate::plan::kubeconfig_plan;
use crate::{App, Snapshot, program};

/// A shorter stay is a flap, and the network is still new the next time.
const STAY: Duration = Duration::from_secs(60);
/// A VPN often lets traffic through a moment after its routes are there.
const SECOND_LOOK: Duration = Duration::from_secs(2);

pub(super) struct Follower {
    hub: Arc<Hub>,
    engine: App,
    watcher: Watcher,
    /// The pure timers count from here.
    started: Instant,
    debounce: Debounce,
    herald: Notifier,
    upkeep: Upkeep,
    board: Board,
    relay: RelayKeeper,
    snapshot: Arc<Snapshot>,
    arrived: Instant,
    second_look: Option<Instant>,
    scouts: Scouts,
    guests: Guests,
    /// Whether the computer has slept since the last observation.
    has_slept: bool,
    /// The variables that the board's routes are probed with; `None` once they are out of date.
    probed_with: Option<Vars>,
    /// The last state of each route that the timeline shows.
    recorded: HashMap<String, RouteState>,
}

impl Follower {
    pub(super) async fn run(hub: Arc<Hub>, mut orders: UnboundedReceiver<Order>) {
        let mut follower = Self::new(hub).await;
        follower.refresh().await;
        loop {
            follower.step(&mut orders).await;
            follower.publish();
        }
    }

    async fn new(hub: Arc<Hub>) -> Self {
        let engine = hub.engine.clone();
        let (watcher, snapshot) = tokio::join!(Watcher::start(&engine.paths), engine.observe());
        let snapshot = Arc::new(snapshot);
        Self {
            guests: Guests::new(engine.clone(), snapshot.clone()),
            relay: RelayKeeper::new(hub.clone()),
            has_slept: false,
            hub,
            engine,
            watcher,
            started: Instant::now(),
            debounce: Debounce::default(),
            herald: Notifier::default(),
            upkeep: Upkeep::new(),
            board: Board::default(),
            snapshot,
            arrived: Instant::now(),
            second_look: Some(Instant::now() + SECOND_LOOK),
            scouts: Scouts::default(),
            probed_with: None,
            recorded: HashMap::new(),
        }
    }

    async fn step(&mut self, orders: &mut UnboundedReceiver<Order>) {
        let since_start = |due: Option<Duration>| until(due.map(|due| self.started + due));
        let (settled, news_due) =
            (since_start(self.debounce.due()), since_start(self.herald.due()));
        let is_idle = !self.scouts.is_asking_terminal() && self.debounce.due().is_none();
        let route_due = until(
            self.board
                .next_due()
                .into_iter()
                .chain(self.guests.next_due())
                .min()
                .filter(|_| is_idle),
        );
        tokio::select! {
            signal = self.watcher.next() => self.hear(signal),
            () = settled => self.refresh().await,
            () = self.engine.reach.changed() => self.refresh_if_quiet().await,
            () = self.relay.changed() => self.hasten(None),
            news = self.guests.next() => self.take_news(news).await,
            word = self.scouts.next() => self.take_word(word).await,
            () = until(self.second_look) => {
                self.second_look = None;
                self.scouts.ask_login_shell_again(&self.engine);
                self.look_again().await;
            }
            () = route_due => self.look_again().await,
            route = self.board.finished() => self.take(route).await,
            () = news_due => self.announce(),
            Some(order) = orders.recv() => self.obey(order).await,
        }
    }

    fn hear(&mut self, signal: WatchEvent) {
        self.debounce.ring(self.started.elapsed());
        if signal == WatchEvent::Wake {
            self.herald.woke(self.started.elapsed());
            self.engine.reach.ask_again();
            self.engine.dialer.reset_auth();
            self.has_slept = true;
        }
    }

    async fn take_word(&mut self, word: Word) {
        match word {
            Word::Terminal(vars) => return self.probe(vars),
            Word::LoginShellChanged => self.probed_with = None,
        }
        self.refresh_if_quiet().await;
    }

    async fn take_news(&mut self, news: News) {
        match news {
            News::Route(route) => self.take(*route).await,
            News::Addresses(addresses) if self.relay.serve_at(&addresses, &self.snapshot) => {
                self.probed_with = None;
                self.refresh_if_quiet().await;
            }
            News::Addresses(_) | News::Progress => {}
        }
    }

    fn hasten(&mut self, route: Option<&str>) {
        self.board.hasten(route);
        self.guests.hasten(route);
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Refresh(done) => {
                // It may follow a new password, which no observation shows.
                self.engine.dialer.reset_auth();
                self.probed_with = None;
                self.upkeep.expect_changes();
                self.refresh().await;
                let _ = done.send(());
            }
            Order::Recheck(route) => {
                self.hasten(route.as_deref());
                self.scouts.ask_login_shell_again(&self.engine);
                self.look_again().await;
            }
        }
    }

    async fn look_again(&mut self) {
        self.engine.reach.ask_again();
        if self.snapshot.login_shell_problem.is_some() {
            self.scouts.ask_login_shell_again(&self.engine);
        }
        self.refresh_if_quiet().await;
    }

    /// In the middle of a change, the end of the quiet spell is the time to look.
    async fn refresh_if_quiet(&mut self) {
        if self.debounce.due().is_none() {
            self.refresh().await;
        }
    }

    async fn refresh(&mut self) {
        self.debounce = Debounce::default();
        let mut snapshot = Arc::new(self.engine.observe().await);
        let has_slept = std::mem::take(&mut self.has_slept);
        self.relay.follow(&snapshot, has_slept);
        if let Some(ports) = self.relay.ports().filter(|ports| *ports != snapshot.memory().ports) {
            self.engine.note(|memory| memory.ports = ports).await;
            snapshot = Arc::new(self.engine.observe().await);
            self.relay.follow(&snapshot, false);
        }
        let before = std::mem::replace(&mut self.snapshot, snapshot.clone());
        if before.network.label() != snapshot.network.label() {
            self.leave(before.network.label()).await;
        }
        if has_slept || before.network.label() != snapshot.network.label() {
            self.scouts.ask_login_shell_again(&self.engine);
        }
        if has_slept || !snapshot.has_the_routes_of(&before) {
            self.engine.dialer.reset_auth();
            self.probed_with = None;
        }
        let shell = self.engine.shell_plan(&snapshot);
        self.watch(&shell);
        self.keep_targets(shell).await;
        self.scouts.ask_terminal(&self.engine, &snapshot);
        self.guests.look(&snapshot, self.relay.forwarder_host(), self.probed_with.is_none());
        self.publish();
        self.hub.refreshed.notify_one();
        if let Err(error) = self.engine.blocking(|engine| engine.store.save_last_good()).await {
            tracing::debug!(%error, "the settings have not been copied");
        }
    }

    fn watch(&mut self, shell: &Plan) {
        let (engine, snapshot) = (&self.engine, &self.snapshot);
        let mut files = engine.terminal.startup_files();
        files.extend(
            shell.edits.iter().filter(|edit| edit.location.is_own()).map(|edit| edit.path.clone()),
        );
        files.extend(
            snapshot.kubeconfig.files.iter().chain(&snapshot.memory().kubeconfigs).cloned(),
        );
        let kept = tools::ALL.iter().filter(|tool| snapshot.keeps(tool.target));
        files.extend(
            kept.flat_map(|tool| tool.paths(&snapshot.user)).filter(|path| path.is_absolute()),
        );
        files.push(docker::contexts_folder(&snapshot.vars, &engine.paths.home));
        files.extend([engine.paths.settings.clone(), company_settings()]);
        files.extend(program::files_to_watch());
        self.watcher.watch_files(files);
        // The settings may have changed between being read and being watched.
        if engine.store.read() != snapshot.stored {
            self.debounce.ring(self.started.elapsed());
        }
    }

    /// A relay that cannot listen is not handed out.
    async fn keep_targets(&mut self, shell: Plan) {
        let (engine, snapshot) = (&self.engine, &self.snapshot);
        self.upkeep.review(snapshot);
        if snapshot.memory().stopped {
            return;
        } else if !snapshot.settings().relay.enabled {
            Upkeep::retire_relay(engine).await;
        } else if self.relay.port() != Some(snapshot.relay_port()) {
            return;
        }
        let tools = engine.tool_plans(snapshot).await;
        let own = snapshot.bundle_plan().into_iter().chain([engine.relay_plan(), shell]);
        let has_moved = snapshot.effective.relay.is_some() && !snapshot.memory().ports.is_empty();
        // A one-off fix has given shells the relay too, and its old port may be another program's now.
        let is_fix = |target| {
            target == Target::Shell
                && has_moved
                && !snapshot.settings().is_on(target)
                && engine.journal.is_intact(target).is_ok_and(|intact| intact == Some(true))
        };
        let own = own
            .filter(|plan| snapshot.keeps(plan.target) || is_fix(plan.target))
            .map(|plan| (plan.target, Ok(plan)));
        let of_tools =
            tools.iter().map(|one| (one.tool.target, one.plan.clone().map(|(plan, _)| plan)));
        for (target, plan) in own.chain(of_tools).collect::<Vec<_>>() {
            match plan {
                Ok(plan) => {
                    if self.upkeep.keep(engine, snapshot, plan).await {
                        self.debounce.ring(self.started.elapsed());
                    }
                }
                Err(problem) => self.upkeep.note_failure(target, Some(problem)),
            }
        }
        for one in tools.iter().filter(|one| one.keeps_sign_in.is_some()) {
            self.upkeep.note_failure(one.tool.target, one.keeps_sign_in.as_ref());
        }
    }

    async fn leave(&mut self, place: String) {
        self.board.wipe();
        self.guests.wipe();
        self.second_look = Some(Instant::now() + SECOND_LOOK);
        if std::mem::replace(&mut self.arrived, Instant::now()).elapsed() > STAY {
            self.engine.note(move |memory| memory.note_place(&place)).await;
        }
    }

    fn probe(&mut self, vars: Vars) {
        let probes = self.engine.probes(&self.snapshot, &vars);
        let is_retry = self.probed_with.as_ref().is_some_and(|old| *old == vars);
        let patience = self.engine.timeout * if is_retry { RETRY_TIMEOUT_FACTOR } else { 1 };
        let ctx = self.engine.probe_context(&self.snapshot, &vars, Instant::now() + patience);
        match is_retry {
            true => self.board.run_due(probes, &ctx),
            false => self.board.replace(probes, &ctx),
        }
        self.probed_with = Some(vars);
    }

    async fn take(&mut self, route: Route) {
        let (snapshot, at_work) = (self.snapshot.clone(), self.snapshot.is_at_work());
        let shown = snapshot.judge(route.clone());
        let was = self.recorded.insert(route.id.clone(), shown.state);
        if let Some(text) = status_diff::route_moment(was, &shown) {
            self.hub.record(Some(shown.state), text);
        }
        let mut memory = snapshot.memory().clone();
        memory.note_result(&route, at_work);
        if memory != *snapshot.memory() {
            let route = route.clone();
            self.engine.note(move |memory| memory.note_result(&route, at_work)).await;
        }
        if snapshot.keeps(Target::Kubeconfig)
            && !snapshot.memory().stopped
            && self.probed_with.is_some()
        {
            self.mend(&snapshot, &route).await;
        }
        self.guests.enter(&route);
        self.board.enter(route);
    }

    async fn mend(&mut self, snapshot: &Snapshot, route: &Route) {
        let is_failing = route.state == RouteState::Fail && !route.is_desktop_app();
        match kubeconfig_plan(snapshot, route.fix_kinds().filter(|_| is_failing)) {
            Ok(Some(plan)) => {
                if self.upkeep.keep(&self.engine, snapshot, plan).await {
                    self.debounce.ring(self.started.elapsed());
                    self.probed_with = None;
                }
            }
            Ok(None) if self.board.routes().any(|r| r.id == route.id && r.state != route.state) => {
                self.upkeep.forget_failure(Target::Kubeconfig);
            }
            Ok(None) => {}
            Err(error) => tracing::warn!("{error}"),
        }
    }

    fn status(&self) -> Status {
        let snapshot = &self.snapshot;
        let mut status = snapshot.summary().with_relay(self.relay.state());
        status.problems.extend(self.upkeep.problems().chain(self.guests.problems()));
        status.checking =
            self.probed_with.is_none() || self.guests.is_checking() || self.board.is_checking();
        if !status.first_run
            && !snapshot.is_off()
            && !snapshot.memory().places.contains(&status.network)
        {
            let (system, profiles) = (snapshot.detected.system(), &snapshot.settings().profiles);
            status.suggestion = for_new_network(&snapshot.network, &system, profiles);
        }
        status.with_routes(
            snapshot.in_order(self.board.routes().chain(self.guests.routes()).cloned().collect()),
        )
    }

    fn publish(&mut self) {
        let status = Arc::new(self.status());
        self.herald.see(&status, self.started.elapsed());
        self.hub.latest.send_if_modified(|latest| {
            let now = Latest {
                snapshot: self.snapshot.clone(),
                status: status.clone(),
                relay: self.relay.state(),
            };
            let before = latest.replace(now).map(|before| before.status).unwrap_or_default();
            status_diff::moves(&before, &status)
                .into_iter()
                .for_each(|text| self.hub.record(None, text));
            for problem in status.problems.iter().filter(|new| !before.problems.contains(new)) {
                tracing::warn!("{problem}");
            }
            before != status
        });
    }

    fn announce(&mut self) {
        let notice = self.herald.announce(&self.status(), self.started.elapsed());
        if let Some(notice) = notice.filter(|_| self.snapshot.settings().app.notifications) {
            // With no tray running, nobody listens.
            let _ = self.hub.events.send(Event::Notice(notice));
        }
    }
}

async fn until(due: Option<Instant>) {
    match due {
        Some(due) => sleep_until(due).await,
        None => pending().await,
    }
}
