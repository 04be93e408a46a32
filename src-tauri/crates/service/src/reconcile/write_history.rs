//! Notices when another program keeps overwriting a target, so that the two do not fight for ever.

use std::collections::BTreeMap;
use std::time::Duration;

use clearway_core::settings::Target;
use clearway_edit::{Location, Plan};

const MAX_OVERWRITES: usize = 3;
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default)]
pub(crate) struct WriteHistory {
    /// The plans that the files followed when they were last looked at.
    held: Vec<Plan>,
    /// By target, and by guest if the files are in one.
    overwrites: BTreeMap<(Target, Option<String>), Vec<Duration>>,
}

impl WriteHistory {
    /// Call this for a plan that has to be written. If the files followed that plan before, it counts
    /// as an overwrite. Once it returns true, it does so until the user runs a command.
    pub(crate) fn is_overwritten_too_often(&mut self, plan: &Plan, now: Duration) -> bool {
        let times =
            self.overwrites.entry((plan.target, guest_name(plan).map(str::to_owned))).or_default();
        if times.len() < MAX_OVERWRITES && self.held.contains(plan) {
            // The plans of two engines in one guest count once.
            times.retain(|&time| time != now && now.saturating_sub(time) < WINDOW);
            times.push(now);
        }
        times.len() >= MAX_OVERWRITES
    }

    /// Takes the plans of one reconciliation, each with whether the files follow it now.
    pub(crate) fn record(&mut self, results: Vec<(Plan, bool)>) {
        self.held.retain(|held| results.iter().all(|(plan, _)| plan.target != held.target));
        self.held.extend(results.into_iter().filter(|(_, is_held)| *is_held).map(|(plan, _)| plan));
    }

    /// A command has run. What it has changed is no overwrite, and it resumes what was paused in a guest.
    pub(crate) fn expect_changes(&mut self) {
        self.held.clear();
        self.overwrites.retain(|_, times| times.len() < MAX_OVERWRITES);
    }

    /// Forgets the targets that are no longer managed, since their files were restored on purpose.
    pub(crate) fn retain(&mut self, is_managed: impl Fn(Target) -> bool) {
        self.held.retain(|plan| is_managed(plan.target));
        self.overwrites.retain(|(target, _), _| is_managed(*target));
    }
}

pub(super) fn guest_name(plan: &Plan) -> Option<&str> {
    match &plan.edits.first()?.location {
        Location::Guest { name, .. } | Location::Distro { name, .. } => Some(name),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use clearway_edit::Edit;

    use super::*;

    #[test]
    fn each_guest_is_paused_by_itself_until_a_command() {
        let [ubuntu, debian] = ["Ubuntu", "Debian"].map(|name| {
            let location = Location::Distro { name: name.into(), exec: Vec::new() };
            Plan::new(
                "",
                Target::Npm,
                vec![Edit::generate(PathBuf::from(".npmrc"), String::new()).at(&location)],
            )
        });
        let mut history = WriteHistory::default();
        history.record(vec![(ubuntu.clone(), true), (debian.clone(), true)]);
        let overwrites =
            [(&ubuntu, 0), (&debian, 1), (&ubuntu, 2), (&ubuntu, 3), (&debian, 4), (&ubuntu, 900)];
        let paused = overwrites.map(|(plan, second)| {
            history.is_overwritten_too_often(plan, Duration::from_secs(second))
        });
        assert_eq!(paused, [false, false, false, true, false, true]);
        history.expect_changes();
        assert!(!history.is_overwritten_too_often(&ubuntu, Duration::from_secs(901)));
    }
}
