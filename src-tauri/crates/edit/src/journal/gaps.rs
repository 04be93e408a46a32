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
}

impl JournalGaps {
    pub fn everywhere() -> Self {
        Self { targets: Target::ALL.iter().copied().collect(), guests: true }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, target: Target, location: &Location) {
        if location.exec().is_some() {
            self.guests = true;
        } else {
            self.targets.insert(target);
        }
    }
}
