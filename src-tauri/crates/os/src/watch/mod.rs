//! Says when something may have changed. Every source is an OS event, so an idle watcher never runs.

#[cfg(not(target_os = "linux"))]
mod files;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod trigger;

use std::path::PathBuf;

use tokio::task::JoinSet;

use self::platform::FileWatch;
use self::trigger::{Trigger, Triggers};
use crate::env;
use crate::paths::Paths;
use crate::system_proxy::detect;

/// What may have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WatchEvent {
    /// Links, addresses, routes or DNS. A new snapshot may well equal the last.
    Network,
    /// What [`detect::sources`] reads has changed.
    Proxy,
    /// One of the files given to [`Watcher::watch_files`].
    Files,
    Wake,
}

/// Reports OS events. A source that cannot be started is logged, and polled instead. Dropping the watcher stops them all.
pub struct Watcher {
    triggers: Triggers,
    proxy: Trigger,
    files: FileWatch,
    _tasks: JoinSet<()>,
}

impl Watcher {
    /// No change after this returns is missed.
    pub async fn start(paths: &Paths) -> Self {
        let (triggers, proxy, mut tasks) =
            (Triggers::default(), Trigger::default(), JoinSet::new());
        let (paths, vars) = (paths.clone(), env::current());
        platform::listen(&triggers, &mut tasks).await;
        #[cfg(target_os = "linux")]
        FileWatch::start(&triggers.proxy, &mut tasks).set(detect::files(&paths, &vars));
        let files = FileWatch::start(&triggers.files, &mut tasks);

        // A source also holds unrelated settings: dconf is rewritten whenever a window is resized.
        let mut known = detect::sources(&paths, &vars, &|_, held| held).await;
        let (touched, changed) = (triggers.proxy.clone(), proxy.clone());
        tasks.spawn(async move {
            loop {
                touched.notified().await;
                let now = detect::sources(&paths, &vars, &|_, held| held).await;
                if now != known {
                    known = now;
                    changed.notify_one();
                }
            }
        });
        Self { triggers, proxy, files, _tasks: tasks }
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> WatchEvent {
        tokio::select! {
            () = self.triggers.network.notified() => WatchEvent::Network,
            () = self.proxy.notified() => WatchEvent::Proxy,
            () = self.triggers.files.notified() => WatchEvent::Files,
            () = self.triggers.wake.notified() => WatchEvent::Wake,
        }
    }

    /// Replaces the list. A file need not exist, and may be a link; a folder stands for all that is in it.
    pub fn watch_files(&mut self, files: Vec<PathBuf>) {
        self.files.set(files);
    }
}
