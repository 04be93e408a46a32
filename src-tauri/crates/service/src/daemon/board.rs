//! The routes on show, the probes that are running, and when each route is due again.

use clearway_core::backoff::retry_delay;
use clearway_core::route::{Route, RouteKind, RouteState};
use clearway_probe::{Probe, ProbeContext};
use tokio::task::JoinSet;
use tokio::time::Instant;

#[derive(Default)]
pub(super) struct Board {
    slots: Vec<Slot>,
    running: JoinSet<Route>,
}

struct Slot {
    route: Route,
    failures: u32,
    /// `None` while its probe runs.
    due: Option<Instant>,
}

impl Board {
    /// Forgets every result, and the probes that would have brought more.
    pub(super) fn wipe(&mut self) {
        self.running = JoinSet::new();
        for slot in &mut self.slots {
            *slot = Slot { route: slot.route.pending(), failures: 0, due: None };
        }
    }

    /// Starts over with these routes. One that was there keeps its result on show until it has a new one.
    pub(super) fn replace(&mut self, probes: Vec<Probe>, ctx: &ProbeContext) {
        self.running = JoinSet::new();
        let mut old = std::mem::take(&mut self.slots);
        for probe in probes {
            let kept = old.iter().position(|slot| slot.route.id == probe.route.id);
            let route = kept.map_or_else(|| probe.route.clone(), |at| old.swap_remove(at).route);
            self.slots.push(Slot { route, failures: 0, due: None });
            self.running.spawn(probe.run(ctx.clone()));
        }
    }

    /// Runs those of `probes` whose route is due.
    pub(super) fn run_due(&mut self, probes: Vec<Probe>, ctx: &ProbeContext) {
        let now = Instant::now();
        for probe in probes {
            if let Some(slot) = self.slots.iter_mut().find(|slot| slot.route.id == probe.route.id)
                && slot.due.take_if(|due| *due <= now).is_some()
            {
                self.running.spawn(probe.run(ctx.clone()));
            }
        }
    }

    pub(super) fn has_the_routes_of(&self, probes: &[Probe]) -> bool {
        self.routes().map(|route| &route.id).eq(probes.iter().map(|probe| &probe.route.id))
    }

    /// Makes one route due now, or all.
    pub(super) fn hasten(&mut self, id: Option<&str>) {
        for slot in self.slots.iter_mut().filter(|slot| id.is_none_or(|id| slot.route.id == id)) {
            slot.failures = 0;
            slot.due = slot.due.map(|_| Instant::now());
        }
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        self.slots.iter().filter_map(|slot| slot.due).min()
    }

    /// Waits for ever while no probe runs. Cancel-safe.
    pub(super) async fn finished(&mut self) -> Route {
        loop {
            match self.running.join_next().await {
                Some(Ok(route)) => return route,
                Some(Err(error)) => tracing::error!(%error, "a probe has died"),
                None => std::future::pending().await,
            }
        }
    }

    pub(super) fn enter(&mut self, route: Route) {
        let Some(slot) = self.slots.iter_mut().find(|slot| slot.route.id == route.id) else {
            return;
        };
        // Nothing announces that an engine has started.
        let stopped_engine =
            route.kind == RouteKind::Registry && route.state == RouteState::Skipped;
        let failures =
            if route.state == RouteState::Fail || stopped_engine { slot.failures + 1 } else { 0 };
        *slot = Slot { route, failures, due: Some(Instant::now() + retry_delay(failures)) };
    }

    /// Whether any probe runs but the retry of a failing route.
    pub(super) fn is_checking(&self) -> bool {
        self.slots.iter().any(|slot| slot.due.is_none() && slot.failures == 0)
    }

    pub(super) fn routes(&self) -> impl Iterator<Item = &Route> {
        self.slots.iter().map(|slot| &slot.route)
    }
}
