//! One user's Clearway, in a terminal command or in the background.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::vars::Vars;
use clearway_core::settings::Target;
use clearway_dial::{Accounts, Dialer};
use clearway_edit::Journal;
use clearway_edit::change::Change;
use clearway_os::paths::Paths;
use clearway_targets::UserDirs;

use crate::Error;
use crate::observe::{Reach, Terminal};
use crate::store::Store;
use crate::store::persisted::PersistedState;
use crate::stores::Stores;

/// How long a round of probes may take, so that `status` answers within three seconds.
pub const USUAL_TIMEOUT: Duration = Duration::from_millis(2700);

/// Cheap to clone.
#[derive(Clone)]
pub struct App {
    pub(crate) paths: Paths,
    /// This process's variables.
    pub(crate) vars: Vars,
    pub(crate) face: RunMode,
    pub(crate) timeout: Duration,
    pub(crate) store: Store,
    pub(crate) journal: Journal,
    pub(crate) stores: Stores,
    pub(crate) dialer: Dialer,
    pub(crate) terminal: Arc<Terminal>,
    pub(crate) reach: Reach,
    /// The API servers that were last read.
    pub(crate) servers: Arc<Mutex<BTreeSet<Endpoint>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunMode {
    /// Tools are taken to have this process's variables.
    Command,
    /// Tools are taken to have the login shell's.
    Background,
    /// As in the background, but for the Clearway outside this WSL distro.
    Distro,
}

impl App {
    /// `timeout` is how long a round of probes may take.
    pub fn for_command(timeout: Duration) -> Result<Self, Error> {
        Self::new(RunMode::Command, timeout)
    }

    pub(crate) fn new(face: RunMode, timeout: Duration) -> Result<Self, Error> {
        let (paths, vars) = (Paths::for_this_user()?, clearway_os::env::current());
        let dialer = Dialer::with_accounts(Accounts::in_folder(
            paths.sign_in_dir(),
            paths.state.join("sign-in"),
        ));
        let stores = Stores::new(&paths, &vars);
        let journal = Journal::open(&paths.state)?.with(Arc::new(stores.clone()));
        Ok(Self {
            face,
            timeout,
            store: Store::new(&paths),
            terminal: Arc::new(Terminal::new(&paths, &vars, &journal)),
            journal,
            stores,
            dialer: if face == RunMode::Command { dialer.for_command() } else { dialer },
            reach: Reach::default(),
            servers: Arc::default(),
            paths,
            vars,
        })
    }

    /// The variables that this process was started with.
    pub fn vars(&self) -> &Vars {
        &self.vars
    }

    /// Where a command is. Windows by itself would find no `npm.cmd` for `npm`.
    pub fn find_program(&self, name: &OsStr) -> PathBuf {
        let found = name
            .to_str()
            .filter(|_| cfg!(windows))
            .and_then(|name| clearway_os::process::which(name, &self.vars));
        found.unwrap_or_else(|| name.into())
    }

    /// Rolls back a change that a crash has cut short, if there is one.
    pub async fn repair(&self) -> Result<(), Error> {
        self.blocking(|engine| {
            Ok(if engine.journal.is_mid_change() { engine.journal.repair() } else { Ok(()) }?)
        })
        .await
    }

    /// The journal, newest first.
    pub fn history(&self) -> Result<Vec<Change>, Error> {
        Ok(self.journal.history()?)
    }

    /// Remembers something that the engine has learnt by itself, and can do without.
    pub(crate) async fn note(&self, change: impl FnOnce(&mut PersistedState) + Send + 'static) {
        let noted = self.blocking(|engine| {
            let _turn = engine.store.take_turn()?;
            // Only the user's own choice may replace a memory that is lost.
            if engine.store.read().is_memory_lost { Ok(()) } else { engine.store.remember(change) }
        });
        if let Err(error) = noted.await {
            tracing::warn!("{error}");
        }
    }

    /// Runs work that waits for locks and disks off the threads that carry traffic.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let engine = self.clone();
        tokio::task::spawn_blocking(move || work(&engine)).await.unwrap_or(Err(Error::Stopping))
    }
}

pub(crate) fn places(paths: &Paths, vars: &Vars) -> UserDirs {
    let Paths { home, config_home, state, .. } = paths.clone();
    let (xdg_config_home, powershell_profiles) =
        (paths.xdg_config_home(vars), clearway_os::env::powershell_profiles(paths, vars));
    UserDirs { home, config_home, xdg_config_home, powershell_profiles, state }
}

/// What a store or file would hold without our changes, or the `system` profile would follow our own output.
pub(crate) fn unwritten(
    journal: &Journal,
    target: Target,
) -> impl Fn(&Path, String) -> String + Sync {
    move |store, now| match journal.without(target, store, Some(now.clone().into_bytes())) {
        Ok(own) => String::from_utf8_lossy(&own.unwrap_or_default()).into_owned(),
        Err(_) => now,
    }
}
