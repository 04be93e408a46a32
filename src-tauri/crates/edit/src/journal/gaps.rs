//! What a damaged journal no longer knows about.

use std::collections::BTreeSet;

use clearway_core::settings::Target;
use serde::{Deserialize, Serialize};

use crate::Location;

/// Where Clearway may have made changes of which the journal knows nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalGaps {
    /// On this computer.
    pub targets: BTreeSet<Target>,
    /// In VMs and WSL distros, for any target.
    pub guests: bool,
    /// Whether one of those guests was running, so that it may be using a lost change right now.
    #[serde(default)]
    pub running_guest: bool,
}

impl JournalGaps {
    pub fn everywhere() -> Self {
        Self { targets: Target::ALL.iter().copied().collect(), guests: true, running_guest: false }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, target: Target, location: &Location) {
        if location.exec().is_some() {
            (self.guests, self.running_guest) = (true, true);
        } else {
            self.targets.insert(target);
        }
    }
}
