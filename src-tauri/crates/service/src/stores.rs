//! The journal's way to guests, to root's files and to the OS's own settings.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_edit::{Backend, Content, Error, FileState, Location, by_script};
use clearway_os::elevate::RootShell;
use clearway_os::paths::Paths;
use clearway_os::system_settings;
use clearway_os::system_settings::names::GNOME;
use clearway_probe::shell;
use clearway_targets::runtimes::guest::owners_script;
use tokio::runtime::Handle;
use tokio::time::Instant;

const FILE_TIMEOUT: Duration = Duration::from_secs(20);
/// How docker, Lima, Podman and WSL say that they have no such instance.
const GONE: [&str; 4] = [
    "no such container",
    "does not exist",
    "no distribution with the supplied name",
    "wsl_e_distro_not_found",
];

#[derive(Clone)]
pub(crate) struct Stores {
    paths: Paths,
    /// Those with which the user's tools were last looked for.
    vars: Arc<Mutex<Vars>>,
    root: Option<Arc<tokio::sync::Mutex<RootShell>>>,
}

impl Stores {
    pub(crate) fn new(paths: &Paths, vars: &Vars) -> Self {
        Self { paths: paths.clone(), vars: Arc::new(Mutex::new(vars.clone())), root: None }
    }

    pub(crate) fn with_root(&self, root: RootShell) -> Self {
        Self { root: Some(Arc::new(root.into())), ..self.clone() }
    }

    pub(crate) fn use_vars(&self, vars: &Vars) {
        self.vars.lock().unwrap_or_else(PoisonError::into_inner).clone_from(vars);
    }

    pub(crate) fn vars(&self) -> Vars {
        self.vars.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Runs a script as whoever may write there. Gives what it printed, or its last words if it failed.
    pub(crate) async fn run(
        &self,
        place: &Location,
        body: &str,
        patience: Duration,
    ) -> Result<String, String> {
        let (script, deadline) = (owners_script(place, body), Instant::now() + patience);
        match (place, &self.root) {
            (Location::Guest { .. } | Location::Distro { .. }, _) => {
                shell::run_script(place, &script, &self.vars(), deadline)
                    .await
                    .map_err(|error| error.to_string())?
                    .into_stdout()
                    .map_err(|error| error.0)
            }
            (_, Some(root)) => {
                root.lock().await.run(&script, deadline).await.map_err(|error| error.to_string())
            }
            (_, None) => Err("root's rights have not been given".to_owned()),
        }
    }

    fn by_script<T>(
        &self,
        place: &Location,
        work: impl FnOnce(by_script::Run<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        work(&|body| {
            wait_for(self.run(place, body, FILE_TIMEOUT))
                .map_err(|why| Error::unreachable(place, why))
        })
    }

    fn in_system(&self, name: &Path) -> Result<Content, Error> {
        let (name, unreachable) =
            (name.to_string_lossy(), |why: String| Error::unreachable(&Location::System, why));
        match wait_for(system_settings::read(&name, &self.paths, &self.vars()))
            .map_err(|error| unreachable(error.to_string()))?
        {
            None if name == GNOME => {
                Err(unreachable("this desktop is neither GNOME nor KDE".to_owned()))
            }
            text => Ok(text.map(String::into_bytes)),
        }
    }
}

impl Backend for Stores {
    fn read(&self, place: &Location, path: &Path) -> Result<FileState, Error> {
        let holding =
            |content| FileState { path: path.to_owned(), content, ..FileState::default() };
        match place {
            Location::Own | Location::Root => FileState::at(path),
            Location::System => Ok(holding(self.in_system(path)?)),
            Location::Guest { .. } | Location::Distro { .. } => {
                match self.by_script(place, |run| by_script::read(run, place, path)) {
                    Err(Error::Unreachable { location: place, reason, .. }) => {
                        let seems_gone =
                            GONE.iter().any(|words| reason.to_lowercase().contains(words));
                        Err(Error::Unreachable { location: place, reason, seems_gone })
                    }
                    look => look,
                }
            }
        }
    }

    fn compare_and_swap(
        &self,
        place: &Location,
        path: &Path,
        from: &Content,
        to: &Content,
    ) -> Result<(), Error> {
        if *place != Location::System {
            return self
                .by_script(place, |run| by_script::compare_and_swap(run, place, path, from, to));
        }
        if self.in_system(path)? != *from {
            return Err(Error::Changed(path.to_owned()));
        }
        let write = |content: &Content| {
            let text = content.as_deref().map(String::from_utf8_lossy);
            wait_for(system_settings::write(
                &path.to_string_lossy(),
                text.as_deref(),
                &self.paths,
                &self.vars(),
            ))
        };
        write(to).map_err(|error| {
            // Some of the keys may have been taken.
            write(from).unwrap_or_else(|error| tracing::warn!("{error}"));
            Problem::new(error).into()
        })
    }

    fn remove_if_empty(&self, place: &Location, folder: &Path) -> Result<(), Error> {
        self.by_script(place, |run| by_script::remove_if_empty(run, folder))
    }
}

/// The journal blocks, and may have been called from any thread of the runtime.
pub(crate) fn wait_for<T>(work: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| Handle::current().block_on(work))
}
