//! Something that the user can agree to: it can be shown first, and is then carried out as shown.

mod login;
mod perform;
mod preview;

use std::path::PathBuf;
use std::sync::Arc;

use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::secret::Secret;
use clearway_core::settings::{Settings, Target};
use clearway_edit::{JournalGaps, Origin, Plan, Restart, UndoScope};

use crate::sign_in::ProxyConsent;
use crate::store::persisted::PersistedState;

#[derive(Clone, Default)]
pub struct Action {
    pub(crate) title: String,
    pub(crate) steps: Vec<Step>,
    /// Each user's new password. They are stored first, so that a locked keychain stops all the rest.
    pub(crate) passwords: Vec<(String, Secret)>,
    pub(crate) consents: Vec<ProxyConsent>,
    /// Whether every password gets its two attempts again.
    pub(crate) renews_budgets: bool,
    /// The relay's port, if the steps give it to tools.
    pub(crate) relay_port: Option<u16>,
    /// The proxies whose sign-in moves from a tool's file to the keychain.
    pub(crate) moved_sign_ins: Vec<Endpoint>,
    /// What the user should know or do afterwards.
    pub(crate) notes: Vec<String>,
    /// What the user has to see before agreeing, besides restarts and root's rights.
    pub(crate) cautions: Vec<String>,
    /// Why a part that was asked for is not in the steps.
    pub(crate) left_alone: Vec<Problem>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Apply(Plan, Origin),
    /// Restarts its engine even if no file changes.
    ApplyAndRestart(Plan),
    /// Restarts an engine whose files are right already.
    Restart(Restart),
    Undo(UndoScope),
    /// Undoes as much of a target's changes as it can, and restarts nothing.
    Withdraw(Target),
    /// Notes where a damaged journal may still lack changes, now that the rest has been searched.
    SetGaps(JournalGaps),
    /// Makes a missing file in the state folder. It is what an undo leaves for programs that still name it.
    Seed(PathBuf, String),
    Remember(Change<PersistedState>),
    Configure(Change<Settings>),
    StartAtLogin(bool),
}

type Change<T> = Arc<dyn Fn(&mut T) + Send + Sync>;

impl Action {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub(crate) fn then(mut self, step: Step) -> Self {
        if let Step::Apply(plan, _) | Step::ApplyAndRestart(plan) = &step {
            self.notes.extend(plan.notes.iter().cloned());
        }
        self.steps.push(step);
        self
    }

    pub(crate) fn remember(
        self,
        change: impl Fn(&mut PersistedState) + Send + Sync + 'static,
    ) -> Self {
        self.then(Step::Remember(Arc::new(change)))
    }

    pub(crate) fn configure(self, change: impl Fn(&mut Settings) + Send + Sync + 'static) -> Self {
        self.then(Step::Configure(Arc::new(change)))
    }

    pub(crate) fn noting(mut self, notes: impl IntoIterator<Item = impl ToString>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    pub(crate) fn cautioning(mut self, caution: String) -> Self {
        self.cautions.push(caution);
        self
    }

    /// Whether terminals have other variables afterwards.
    pub fn sets_variables(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::Apply(plan, _) if plan.target == Target::Shell))
    }

    /// The first reason why it does not do all that was asked.
    pub fn shortfall(&self) -> Option<Problem> {
        self.left_alone.first().cloned()
    }
}

pub(crate) fn changes_to(target: Target) -> UndoScope {
    UndoScope::Targets(vec![target])
}

fn left_as_it_is(target: Target, error: &clearway_edit::Error) -> String {
    format!("`{}` is left as it is; {error}", target.id())
}
