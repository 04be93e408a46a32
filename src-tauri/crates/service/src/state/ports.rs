//! Which port the relay takes when the one in the settings is not free.

use std::collections::BTreeSet;
use std::ops::Range;

use clearway_core::relay::DEFAULT_PORT;
use serde::{Deserialize, Serialize};

/// Below the ephemeral ports, one of which an outgoing connection may hold at the next login.
const SPARE_PORTS: Range<u16> = 7430..7500;
/// Has the OS pick one.
const ANY_PORT: u16 = 0;

/// Where the relay listens, if that differs from the settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ports {
    substitute: Option<Substitute>,
    /// Those that stay open for programs which were started with them.
    pub former: BTreeSet<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Substitute {
    configured: u16,
    port: u16,
}

impl Ports {
    pub(crate) fn new(configured: u16, port: u16, former: BTreeSet<u16>) -> Self {
        Self { substitute: (port != configured).then_some(Substitute { configured, port }), former }
    }

    /// The port that tools are given.
    pub(crate) fn current(&self, configured: u16) -> u16 {
        self.substitute
            .filter(|one| one.configured == configured)
            .map_or(configured, |one| one.port)
    }

    /// The ports to try, best first. `open` is the one in use, if any.
    ///
    /// The default port is not taken back from a substitute, since two users would then take it from
    /// each other at every login. A port that the user has chosen is.
    pub(crate) fn candidates(
        &self,
        configured: u16,
        open: Option<u16>,
    ) -> impl Iterator<Item = u16> + use<> {
        let chosen = (configured != DEFAULT_PORT).then_some(configured);
        let known = [self.current(configured), configured];
        chosen.into_iter().chain(known).chain(open).chain(SPARE_PORTS).chain([ANY_PORT])
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_substitute_holds_only_for_the_port_that_was_taken() {
        let ports = Ports::new(DEFAULT_PORT, 7431, BTreeSet::new());
        assert_eq!((ports.current(DEFAULT_PORT), ports.current(8080)), (7431, 8080));
        assert!(Ports::new(8080, 8080, BTreeSet::new()).is_empty());
    }

    #[test]
    fn only_a_chosen_port_is_taken_back() {
        let first = |configured| {
            Ports::new(configured, 7431, BTreeSet::new()).candidates(configured, None).next()
        };
        assert_eq!((first(DEFAULT_PORT), first(8080)), (Some(7431), Some(8080)));
    }

    #[test]
    fn the_open_port_is_kept_before_a_new_one_is_taken() {
        let mut free = Ports::default().candidates(8080, Some(9000)).filter(|&port| port != 8080);
        assert_eq!((free.next(), free.next(), free.last()), (Some(9000), Some(7430), Some(0)));
    }
}
