//! Says when something may have changed. Every source is an OS event, so an idle watcher never runs.

#[cfg(not(target_os = "linux"))]
mod by_notify;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;

use self::platform::FileWatch;
use crate::env;
use crate::paths::Paths;
use crate::system_proxy::detect;

const SLOW_POLL: Duration = Duration::from_secs(15);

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

/// A source that cannot be started is logged, and polled instead. Dropping the watcher stops them all.
pub struct Watcher {
    bells: Bells,
    proxy: Bell,
    files: FileWatch,
    _tasks: JoinSet<()>,
}

/// Remembers one ring until it is heard, so a burst of events is one signal.
type Bell = Arc<Notify>;

/// What the OS's sources ring.
#[derive(Clone, Default)]
struct Bells {
    network: Bell,
    stores: Bell,
    files: Bell,
    wake: Bell,
}

impl Watcher {
    /// No change after this returns is missed.
    pub async fn start(paths: &Paths) -> Self {
        let (bells, proxy, mut tasks) = (Bells::default(), Bell::default(), JoinSet::new());
        let (paths, vars) = (paths.clone(), env::current());
        platform::listen(&bells, &mut tasks).await;
        FileWatch::start(&bells.stores, &mut tasks).set(detect::files(&paths, &vars));
        let files = FileWatch::start(&bells.files, &mut tasks);

        // A store also holds unrelated settings: dconf is rewritten whenever a window is resized.
        let mut known = detect::sources(&paths, &vars, &|_, held| held).await;
        let (touched, changed) = (bells.stores.clone(), proxy.clone());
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
        Self { bells, proxy, files, _tasks: tasks }
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> WatchEvent {
        tokio::select! {
            () = self.bells.network.notified() => WatchEvent::Network,
            () = self.proxy.notified() => WatchEvent::Proxy,
            () = self.bells.files.notified() => WatchEvent::Files,
            () = self.bells.wake.notified() => WatchEvent::Wake,
        }
    }

    /// Replaces the list. A file need not exist, and may be a link; a folder stands for all that is in it.
    pub fn watch_files(&mut self, files: Vec<PathBuf>) {
        self.files.set(files);
    }
}

/// For a source that has not started.
fn poll(what: &str, error: &dyn std::fmt::Display, bell: &Bell, tasks: &mut JoinSet<()>) {
    tracing::warn!("cannot watch {what} ({error}), so it is read every {SLOW_POLL:?}");
    let bell = bell.clone();
    tasks.spawn(async move {
        loop {
            tokio::time::sleep(SLOW_POLL).await;
            bell.notify_one();
        }
    });
}
