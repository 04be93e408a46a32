//! What a reconciliation covers, and what it may do.

use clearway_core::route::Route;
use clearway_targets::runtimes::{Distro, EngineHost};

#[derive(Default)]
pub(crate) struct Scope {
    /// Whether it covers this computer's shells, tools, CA bundle and autostart entries.
    pub(crate) computer: bool,
    /// The probe results from which local clusters' kubeconfig entries are fixed.
    pub(crate) routes: Vec<Route>,
    pub(crate) guests: Guests,
}

/// The places with container engines, and the running WSL distros.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Guests {
    pub(crate) engine_hosts: Vec<EngineHost>,
    pub(crate) distros: Vec<Distro>,
}

/// How the user agrees to a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Approval {
    /// After seeing it. Only such a change may restart an engine, use root's rights or move a password.
    Prompted,
    /// By running a command that does not ask, such as `clearway use`.
    Implicit,
    /// By having switched the target on.
    Unattended,
}

impl Scope {
    pub(crate) fn computer() -> Self {
        Self { computer: true, ..Self::default() }
    }
}
