//! The latest result of each route, and when to probe it again.

use std::time::Duration;

use clearway_core::backoff::retry_delay;
use clearway_core::route::{Route, RouteKind, RouteState};
use clearway_probe::Probe;

use super::event::{Generation, ProbeBatch, ProbeGroup};

pub(super) struct ProbeScheduler {
    group: ProbeGroup,
    generation: Generation,
    slots: Vec<Slot>,
}

struct Slot {
    route: Route,
    failures: u32,
    /// `None` while its probe runs.
    due: Option<Duration>,
}

impl ProbeScheduler {
    pub(super) fn new(group: ProbeGroup) -> Self {
        Self { group, generation: 0, slots: Vec::new() }
    }

    /// Forgets every result, and ignores those of the probes that are running.
    pub(super) fn reset(&mut self) {
        self.generation += 1;
        for slot in &mut self.slots {
            *slot = Slot { route: slot.route.pending(), failures: 0, due: None };
        }
    }

    /// Picks the probes to run: those that are due if the results so far are current, and else all.
    /// A route shows its old result until it has a new one.
    pub(super) fn schedule(
        &mut self,
        mut probes: Vec<Probe>,
        is_current: bool,
        now: Duration,
    ) -> ProbeBatch {
        let has_same_routes =
            self.routes().map(|route| &route.id).eq(probes.iter().map(|probe| &probe.route.id));
        if is_current && has_same_routes {
            let mut due = self.slots.iter_mut().map(|slot| slot.due.take_if(|due| *due <= now));
            probes.retain(|_| due.next().flatten().is_some());
        } else {
            self.generation += 1;
            let slot = |probe: &Probe| {
                let shown = self.routes().find(|route| route.id == probe.route.id);
                Slot { route: shown.unwrap_or(&probe.route).clone(), failures: 0, due: None }
            };
            self.slots = probes.iter().map(slot).collect();
        }
        ProbeBatch { group: self.group, generation: self.generation, probes, is_retry: is_current }
    }

    /// Makes one route due now, or all.
    pub(super) fn schedule_now(&mut self, id: Option<&str>, now: Duration) {
        for slot in self.slots.iter_mut().filter(|slot| id.is_none_or(|id| slot.route.id == id)) {
            slot.failures = 0;
            slot.due = slot.due.map(|_| now);
        }
    }

    /// Returns false if the result is stale.
    pub(super) fn record(&mut self, generation: Generation, route: &Route, now: Duration) -> bool {
        let slot = self.slots.iter_mut().find(|slot| slot.route.id == route.id);
        let Some(slot) = slot.filter(|_| generation == self.generation) else { return false };
        // The OS does not announce that a container engine has started, so a stopped one is retried.
        let is_stopped_engine =
            route.kind == RouteKind::Registry && route.state == RouteState::Skipped;
        let failures = if route.state == RouteState::Fail || is_stopped_engine {
            slot.failures + 1
        } else {
            0
        };
        *slot = Slot { route: route.clone(), failures, due: Some(now + retry_delay(failures)) };
        true
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.slots.iter().filter_map(|slot| slot.due).min()
    }

    /// Whether a probe is running. The retry of a failing route does not count.
    pub(super) fn is_checking(&self) -> bool {
        self.slots.iter().any(|slot| slot.due.is_none() && slot.failures == 0)
    }

    pub(super) fn routes(&self) -> impl Iterator<Item = &Route> {
        self.slots.iter().map(|slot| &slot.route)
    }
}
