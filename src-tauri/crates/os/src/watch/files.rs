//! Windows and macOS: watches files through `notify`, by the nearest folder above each that exists.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::task::JoinSet;

use super::trigger::{Trigger, poll};

pub(crate) struct FileWatch {
    files: Arc<Mutex<Vec<PathBuf>>>,
    /// With the folders that it watches.
    watcher: Option<Mutex<(RecommendedWatcher, BTreeSet<PathBuf>)>>,
}

impl FileWatch {
    pub(crate) fn start(trigger: &Trigger, tasks: &mut JoinSet<()>) -> Self {
        let files = Arc::<Mutex<Vec<PathBuf>>>::default();
        let (wanted, changed) = (files.clone(), trigger.clone());
        let on_event = move |event: notify::Result<Event>| {
            let wanted = wanted.lock().unwrap_or_else(PoisonError::into_inner);
            let is_relevant = |path: &PathBuf| {
                wanted.iter().any(|file| file.starts_with(path) || path.parent() == Some(file))
            };
            if !event
                .is_ok_and(|event| event.kind.is_access() || !event.paths.iter().any(is_relevant))
            {
                changed.notify_one();
            }
        };
        let watcher = notify::recommended_watcher(on_event)
            .map_err(|error| poll("files", &error, trigger, tasks));
        Self { files, watcher: watcher.ok().map(|watcher| Mutex::new((watcher, BTreeSet::new()))) }
    }

    /// A folder that has appeared since is watched from the next call.
    pub(crate) fn set(&self, mut files: Vec<PathBuf>) {
        files.extend(files.iter().filter_map(|file| file.canonicalize().ok()).collect::<Vec<_>>());
        let folders =
            files.iter().filter_map(|file| file.ancestors().find(|folder| folder.is_dir()));
        let folders: BTreeSet<_> = folders.map(PathBuf::from).collect();
        *self.files.lock().unwrap_or_else(PoisonError::into_inner) = files;
        let Some(watcher) = &self.watcher else { return };
        let (watcher, watched) = &mut *watcher.lock().unwrap_or_else(PoisonError::into_inner);
        for folder in watched.symmetric_difference(&folders) {
            let outcome = if folders.contains(folder) {
                watcher.watch(folder, RecursiveMode::NonRecursive)
            } else {
                watcher.unwatch(folder)
            };
            outcome.unwrap_or_else(|error| tracing::debug!(%error, ?folder, "cannot watch"));
        }
        *watched = folders;
    }
}
