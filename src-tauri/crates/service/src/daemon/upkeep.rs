//! Writes the targets that are switched on, unless something else keeps writing them back.

use std::collections::BTreeMap;
use std::fmt::Display;

use clearway_core::backoff::Overwrites;
use clearway_core::problem::Problem;
use clearway_core::settings::Target;
use clearway_edit::change::Change;
use clearway_edit::{Origin, Plan, UndoScope};
use tokio::time::Instant;

use crate::{App, Error, Snapshot};

pub(super) struct Upkeep {
    started: Instant,
    targets: BTreeMap<Target, Kept>,
}

#[derive(Default)]
struct Kept {
    /// The plan that the files were last found or made to follow.
    held: Option<Plan>,
    overwrites: Overwrites,
    failure: Option<Problem>,
}

impl Upkeep {
    pub(super) fn new() -> Self {
        Self { started: Instant::now(), targets: BTreeMap::new() }
    }

    /// Starts afresh with each target that is no longer kept: its files have been changed back on purpose.
    pub(super) fn review(&mut self, snapshot: &Snapshot) {
        self.targets.retain(|&target, _| snapshot.keeps(target));
    }

    /// A command of the user's is no rival.
    pub(super) fn expect_changes(&mut self) {
        self.targets.values_mut().for_each(|kept| kept.held = None);
    }

    /// Says whether anything has changed on disk.
    pub(super) async fn keep(&mut self, engine: &App, snapshot: &Snapshot, plan: Plan) -> bool {
        let target = plan.target;
        let outcome = self.write(engine, snapshot, plan).await;
        self.note_failure(target, outcome.as_ref().err());
        outcome.unwrap_or(false)
    }

    pub(super) fn note_failure(&mut self, target: Target, error: Option<impl Display>) {
        self.targets.entry(target).or_default().failure = error.map(|error| behind(target, error));
    }

    /// Once the relay is switched off, no login starts it again. So its address goes, with its login files.
    pub(super) async fn retire_relay(engine: &App) {
        let undone = engine.blocking(|engine| {
            if engine.journal.is_intact(Target::Relay)?.is_some() {
                let _turn = engine.store.take_turn()?;
                let stored = engine.store.read();
                if !stored.settings.relay.enabled && stored.broken.is_none() {
                    let ports: Vec<_> = stored.relay_ports().collect();
                    for change in engine.history()?.iter().filter(|one| gives_port(one, &ports)) {
                        if let Err(error) = engine.journal.undo(&UndoScope::Id(change.id)) {
                            tracing::warn!("change {} still names the relay: {error}", change.id);
                        }
                    }
                    engine.journal.undo(&UndoScope::Targets(vec![Target::Relay]))?;
                }
            }
            Ok(())
        });
        undone.await.unwrap_or_else(|error| tracing::warn!("{error}"));
    }

    /// A kubeconfig needs no write once its clusters work.
    pub(super) fn forget_failure(&mut self, target: Target) {
        self.targets.entry(target).or_default().failure = None;
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.targets.values().filter_map(|kept| kept.failure.clone())
    }

    async fn write(
        &mut self,
        engine: &App,
        snapshot: &Snapshot,
        plan: Plan,
    ) -> Result<bool, Error> {
        let (target, shown) = (plan.target, plan.clone());
        let kept = self.targets.entry(target).or_default();
        let outlook = engine.blocking(move |engine| Ok(engine.journal.preview(&shown)?)).await?;
        if outlook.files.is_empty() {
            kept.held = Some(plan);
            return Ok(false);
        }
        if outlook.needs_root {
            return Err(Error::NeedsRoot);
        }
        let overwritten = kept.held.take().is_some_and(|held| held == plan);
        let contested = overwritten && kept.overwrites.is_one_too_many(self.started.elapsed());
        let (basis, applied) = (snapshot.stored.clone(), plan.clone());
        let written = engine.blocking(move |engine| {
            let _turn = engine.store.take_turn()?;
            // A command got in between, and its own message to the engine follows.
            if !engine.store.read().asks_the_same_as(&basis) {
                return Ok(false);
            }
            match contested {
                true => engine.store.remember(|memory| memory.paused.extend([target]))?,
                false => drop(engine.journal.apply(&applied, Origin::Automatic)?),
            }
            Ok(true)
        });
        let written = written.await?;
        if written && !contested {
            tracing::info!("{}", plan.title);
            kept.held = Some(plan);
        }
        Ok(written)
    }
}

/// Shells are left out: they use the relay only while it lives.
fn gives_port(change: &Change, ports: &[u16]) -> bool {
    let lines = change.files.iter().flat_map(|file| file.diff.lines());
    let added = lines.filter(|line| line.starts_with('+') && !line.starts_with("+++"));
    let mut words = added.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric()));
    !change.undone
        && ![Target::Shell, Target::Kubeconfig, Target::Trust].contains(&change.target)
        && words.any(|word| word.parse().is_ok_and(|port| ports.contains(&port)))
}

pub(super) fn behind(target: Target, error: impl Display) -> Problem {
    Problem::new(format!("`{}` is not up to date: {error}", target.id()))
}
