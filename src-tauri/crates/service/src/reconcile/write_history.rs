//! Notices when another program keeps overwriting a target, so that the two do not fight for ever.

use std::collections::BTreeMap;
use std::time::Duration;

use clearway_core::settings::Target;
use clearway_edit::Plan;

const MAX_OVERWRITES: usize = 3;
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default)]
pub(crate) struct WriteHistory {
    /// The plans that the files followed when they were last looked at.
    held: Vec<Plan>,
    overwrites: BTreeMap<Target, Vec<Duration>>,
}

impl WriteHistory {
    /// Call this for a plan that has to be written. If the files followed that plan before, it counts
    /// as an overwrite. Several plans of one target at one time count once.
    pub(crate) fn is_overwritten_too_often(&mut self, plan: &Plan, now: Duration) -> bool {
        if !self.held.contains(plan) {
            return false;
        }
        let times = self.overwrites.entry(plan.target).or_default();
        times.retain(|&time| time != now && now.saturating_sub(time) < WINDOW);
        times.push(now);
        times.len() >= MAX_OVERWRITES
    }

    /// Takes the plans of one reconciliation, each with whether the files follow it now.
    pub(crate) fn record(&mut self, results: Vec<(Plan, bool)>) {
        self.held.retain(|held| results.iter().all(|(plan, _)| plan.target != held.target));
        self.held.extend(results.into_iter().filter(|(_, is_held)| *is_held).map(|(plan, _)| plan));
    }

    /// A command has run, and what it has changed is no overwrite.
    pub(crate) fn expect_changes(&mut self) {
        self.held.clear();
    }

    /// Forgets the targets that are no longer managed, since their files were restored on purpose.
    pub(crate) fn retain(&mut self, is_managed: impl Fn(Target) -> bool) {
        self.held.retain(|plan| is_managed(plan.target));
        self.overwrites.retain(|&target, _| is_managed(target));
    }
}
