//! Something that the user can agree to: it can be shown first, and is then carried out as shown.

use std::sync::Arc;
use std::time::Duration;

use clearway_core::change::Preview;
use clearway_core::memory::Memory;
use clearway_core::secret::Secret;
use clearway_core::settings::Settings;
use clearway_edit::{Origin, Plan, Which, atomic_write, diff_of_own_file, read_bytes, settings};
use clearway_os::autostart::{self, LoginFile};
use clearway_os::keychain;
use tokio::time::Instant;

use crate::api::Request;
use crate::engine::Face;
use crate::ipc::sibling;
use crate::{Client, ClientError, Engine, Error};

/// For a verdict on the old password that is under way.
const RECORD_PATIENCE: Duration = Duration::from_secs(40);

#[derive(Clone, Default)]
pub struct Action {
    pub(crate) title: String,
    pub(crate) steps: Vec<Step>,
    /// Each user's new password. They are stored first, so that a locked keychain stops all the rest.
    pub(crate) passwords: Vec<(String, Secret)>,
    pub(crate) hands_out_relay: bool,
    /// What the user should know or do afterwards.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Apply(Plan, Origin),
    Undo(Which),
    Remember(Change<Memory>),
    Configure(Change<Settings>),
    StartAtLogin(bool),
}

type Change<T> = Arc<dyn Fn(&mut T) + Send + Sync>;

impl Action {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub(crate) fn then(mut self, step: Step) -> Self {
        if let Step::Apply(plan, _) = &step {
            self.notes.extend(plan.notes.iter().cloned());
        }
        self.steps.push(step);
        self
    }

    pub(crate) fn remember(self, change: impl Fn(&mut Memory) + Send + Sync + 'static) -> Self {
        self.then(Step::Remember(Arc::new(change)))
    }

    pub(crate) fn configure(self, change: impl Fn(&mut Settings) + Send + Sync + 'static) -> Self {
        self.then(Step::Configure(Arc::new(change)))
    }

    pub(crate) fn noting(mut self, notes: impl IntoIterator<Item = impl ToString>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    /// Whether terminals have other variables afterwards.
    pub fn sets_variables(&self) -> bool {
        let shell = clearway_core::settings::Target::Shell;
        self.steps.iter().any(|step| matches!(step, Step::Apply(plan, _) if plan.target == shell))
    }
}

impl Engine {
    pub async fn preview(&self, action: &Action) -> Result<Preview, Error> {
        let Action { title, steps, passwords, mut notes, .. } = action.clone();
        notes.extend(
            passwords.iter().map(|(user, _)| format!("{user}'s password goes to your keychain.")),
        );
        let mut preview = Preview { title, files: Vec::new(), notes };
        self.blocking(move |engine| {
            steps.iter().try_for_each(|step| engine.show(step, &mut preview)).map(|()| preview)
        })
        .await
    }

    /// Returns what the user should know or do next. A command then tells the running engine, if any.
    pub async fn perform(&self, action: Action) -> Result<Vec<String>, Error> {
        for (user, password) in &action.passwords {
            // Held, so that no verdict on the old password can land on the new one.
            let mut record = self.records.hold(user, Instant::now() + RECORD_PATIENCE).await?;
            if !record.admits(password)? {
                return Err(Error::RejectedBefore);
            }
            keychain::set(user, password).await?;
            record.renew(password)?;
        }
        if action.hands_out_relay && self.face == Face::Command {
            self.ensure_relay().await?;
        }
        let done = self.blocking(move |engine| {
            if !action.steps.is_empty() {
                let _turn = engine.store.take_turn()?;
                action.steps.iter().try_for_each(|step| engine.take(step))?;
            }
            Ok(action.notes)
        });
        let done = done.await;
        if self.face == Face::Command {
            match Client::new(&self.paths).call::<()>(&Request::Reload).await {
                Ok(()) | Err(ClientError::NotRunning(_)) => {}
                Err(error) => tracing::warn!(%error, "the engine has not taken in the change"),
            }
        }
        done
    }

    pub(crate) fn starts_at_login(&self) -> bool {
        self.login_file().path.exists()
    }

    fn show(&self, step: &Step, preview: &mut Preview) -> Result<(), Error> {
        match step {
            Step::Apply(plan, _) => preview.files.extend(self.journal.preview(plan)?),
            Step::Undo(which) => {
                let undone = self.journal.preview_undo(which)?;
                preview.files.extend(undone.files);
                preview.notes.extend(undone.notes);
            }
            Step::Remember(_) => {}
            Step::Configure(change) => {
                preview.files.extend(settings::preview(&self.paths.settings, &**change)?);
            }
            Step::StartAtLogin(on) => {
                let LoginFile { path, text } = self.login_file();
                let (before, after) = (read_bytes(&path)?, on.then(|| text.into_bytes()));
                preview
                    .files
                    .extend((before != after).then(|| diff_of_own_file(&path, &before, &after)));
            }
        }
        Ok(())
    }

    fn take(&self, step: &Step) -> Result<(), Error> {
        match step {
            Step::Apply(plan, origin) => drop(self.journal.apply(plan, *origin)?),
            Step::Undo(which) => drop(self.journal.undo(which)?),
            Step::Remember(change) => self.store.remember(&**change)?,
            Step::Configure(change) => settings::update(&self.paths.settings, &**change)?,
            Step::StartAtLogin(on) => {
                let LoginFile { path, text } = self.login_file();
                match on {
                    true => atomic_write(&path, text.as_bytes())?,
                    false => clearway_edit::remove_file(&path)?,
                }
            }
        }
        Ok(())
    }

    fn login_file(&self) -> LoginFile {
        autostart::tray(&self.paths, &sibling("clearway-desktop"))
    }
}
