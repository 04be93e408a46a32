//! Carries an action out: passwords, then files, then restarts.

use std::sync::Arc;
use std::time::Duration;

use clearway_core::settings::Target;
use clearway_edit::{Location, Origin, Restart, UndoScope, atomic_write, settings};
use clearway_os::elevate::{Prompt, RootShell};

use super::login::is_short_lived;
use super::preview::needs_root;
use super::{Action, Step, changes_to, left_as_it_is};
use crate::api::Request;
use crate::engine::RunMode;
use crate::program::sibling;
use crate::store::company;
use crate::{App, Client, ClientError, Error};

/// Docker gives its containers some time to stop, and the script waits a minute for the start.
const RESTART_TIMEOUT: Duration = Duration::from_secs(180);

/// What the steps have left to do and to say.
#[derive(Default)]
struct Sequel {
    /// Each with the changes that are taken back if it fails.
    restarts: Vec<(Restart, Vec<u32>)>,
    notes: Vec<String>,
}

impl App {
    /// Returns what the user should know or do next. A command then tells the running engine, if any.
    pub async fn perform(&self, action: Action) -> Result<Vec<String>, Error> {
        if action.relay_port.is_some() && is_short_lived(&sibling("clearway")) {
            return Err(Error::NotInstalled);
        }
        self.store_sign_ins(&action).await?;
        if let Some(port) = action.relay_port {
            self.ensure_relay(port).await?;
        }
        // Asked for before the turn is taken, since the user may take minutes.
        let engine = self.elevated_for(&action.steps).await?;
        let (written, sequel) = engine
            .blocking(move |engine| {
                let mut sequel = Sequel { notes: action.notes, ..Sequel::default() };
                sequel.notes.extend(
                    action.left_alone.iter().map(|problem| format!("Left alone: {problem}")),
                );
                let _turn =
                    (!action.steps.is_empty()).then(|| engine.store.take_turn()).transpose()?;
                Ok((
                    action.steps.iter().try_for_each(|step| engine.take(step, &mut sequel)),
                    sequel,
                ))
            })
            .await?;
        // An engine that restarts looks for the relay at once.
        if self.face == RunMode::Command || !sequel.restarts.is_empty() {
            match Client::new(&self.paths).call::<()>(&Request::Reload).await {
                Ok(()) | Err(ClientError::NotRunning(_)) => {}
                Err(error) => tracing::warn!(%error, "the engine has not taken in the change"),
            }
        }
        let mut outcome = written;
        for (restart, changes) in sequel.restarts {
            outcome = outcome.and(engine.restart(&restart, changes).await);
        }
        outcome.map(|()| clearway_core::unique(sequel.notes))
    }

    /// This engine with root's shell, if a step needs that. Off goes on without.
    async fn elevated_for(&self, steps: &[Step]) -> Result<Self, Error> {
        let may_need_root = |step: &&Step| match step {
            Step::Apply(plan, _) | Step::ApplyAndRestart(plan) => {
                plan.edits.iter().any(|edit| edit.location == Location::Root)
            }
            step => matches!(step, Step::Undo(_) | Step::Withdraw(_) | Step::Restart(_)),
        };
        let mut steps: Vec<_> = steps.iter().filter(may_need_root).cloned().collect();
        let needy = self.blocking(move |engine| {
            steps.retain(|step| engine.outlook(step).is_ok_and(|outlook| needs_root(&outlook)));
            Ok(steps)
        });
        let needy = needy.await?;
        if needy.is_empty() {
            return Ok(self.clone());
        }
        let prompt = if self.face == RunMode::Command { Prompt::Terminal } else { Prompt::Desktop };
        match RootShell::open(prompt, &self.stores.vars()).await {
            Ok(root) => {
                let stores = self.stores.with_root(root);
                Ok(Self {
                    journal: self.journal.with(Arc::new(stores.clone())),
                    stores,
                    ..self.clone()
                })
            }
            Err(_) if needy.iter().all(|step| matches!(step, Step::Withdraw(_))) => {
                Ok(self.clone())
            }
            Err(error) => Err(error.into()),
        }
    }

    fn take(&self, step: &Step, sequel: &mut Sequel) -> Result<(), Error> {
        match step {
            Step::Apply(plan, origin) => {
                if let Some(change) = self.journal.apply(plan, *origin)? {
                    plan.restarts.iter().for_each(|restart| sequel.add(restart, [change.id]));
                }
            }
            Step::ApplyAndRestart(plan) => {
                let change = self.journal.apply(plan, Origin::User)?;
                for restart in &plan.restarts {
                    let waiting = if change.is_none() {
                        self.journal.waiting_for(restart)?
                    } else {
                        Vec::new()
                    };
                    sequel.add(restart, change.iter().map(|change| change.id).chain(waiting));
                }
            }
            Step::Restart(restart) => sequel.add(restart, []),
            Step::Undo(which) => {
                let outlook = self.journal.preview_undo(which)?;
                self.journal.undo(which)?;
                outlook.restarts.iter().for_each(|restart| sequel.add(restart, []));
                sequel.notes.extend(outlook.notes);
            }
            Step::Withdraw(target) => {
                let error = self.journal.undo(&changes_to(*target)).err();
                sequel.notes.extend(error.map(|error| left_as_it_is(*target, &error)));
            }
            Step::SetGaps(gaps) => self.journal.set_gaps(gaps)?,
            Step::Seed(path, _) if path.exists() => {}
            Step::Seed(path, text) => atomic_write(path, text.as_bytes())?,
            Step::Remember(change) => self.store.remember(&**change)?,
            Step::Configure(change) => {
                settings::update(&self.paths.settings, &company()?, &**change)?
            }
            Step::StartAtLogin(on) => self.start_at_login(*on)?,
        }
        Ok(())
    }

    async fn restart(&self, restart: &Restart, changes: Vec<u32>) -> Result<(), Error> {
        let run = || self.stores.run(&restart.location, &restart.script, RESTART_TIMEOUT);
        let Err(why) = run().await else { return Ok(()) };
        let what = restart.what.clone();
        if changes.is_empty() {
            return Err(Error::NotBack { what, why });
        }
        self.blocking(move |engine| {
            let _turn = engine.store.take_turn()?;
            changes
                .iter()
                .rev()
                .try_for_each(|&id| engine.journal.undo(&UndoScope::Id(id)).map(drop))?;
            // Or the engine would write the same files again.
            let is_on = engine.store.read().settings.is_on(Target::Engines);
            engine.store.remember(|memory| memory.paused.extend(is_on.then_some(Target::Engines)))
        })
        .await?;
        Err(Error::RolledBack { what, why, is_back: run().await.is_ok() })
    }
}

impl Sequel {
    fn add(&mut self, restart: &Restart, changes: impl IntoIterator<Item = u32>) {
        match self.restarts.iter_mut().find(|(known, _)| known.what == restart.what) {
            Some((_, known)) => known.extend(changes),
            None => self.restarts.push((restart.clone(), Vec::from_iter(changes))),
        }
    }
}
