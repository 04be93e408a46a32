//! What a reconciliation covers, and what it may do.

use clearway_core::route::Route;
use clearway_edit::Origin;
use clearway_targets::runtimes::{Distro, EngineHost};

use crate::context::AppContext;
use crate::snapshot::Snapshot;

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

/// What steps are planned from, and on whose behalf.
#[derive(Clone, Copy)]
pub(crate) struct Planning<'a> {
    pub(crate) app: &'a AppContext,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) origin: Origin,
    pub(crate) approval: Approval,
}

impl<'a> Planning<'a> {
    /// For a change that the user has asked for, and sees first.
    pub(crate) fn by_user(app: &'a AppContext, snapshot: &'a Snapshot) -> Self {
        Self { app, snapshot, origin: Origin::User, approval: Approval::Prompted }
    }

    /// For the writes that follow from the settings.
    pub(crate) fn automatic(
        app: &'a AppContext,
        snapshot: &'a Snapshot,
        approval: Approval,
    ) -> Self {
        Self { app, snapshot, origin: Origin::Automatic, approval }
    }
}

impl Scope {
    pub(crate) fn computer() -> Self {
        Self { computer: true, ..Self::default() }
    }
}
