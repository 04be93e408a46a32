//! Watches files by inotify, through renames, links and folders that do not exist yet.
//!
//! A file's content is watched on the file itself, and its folder only for names that come and go. So a
//! busy log beside `~/.bashrc` never wakes us. `notify` cannot do that: it always asks for every open
//! and write in a watched folder.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use tokio::io::unix::AsyncFd;
use tokio::task::JoinSet;

use crate::watch::trigger::{Trigger, poll};

const NAMES: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF);
/// On close, so that a half-written file is not read.
const CONTENT: WatchFlags = WatchFlags::CLOSE_WRITE.union(WatchFlags::ATTRIB);
/// The kernel's own limit, which ends a loop of links.
const MAX_LINKS: u8 = 40;

pub(crate) struct FileWatch(Option<Arc<Shared>>);

struct Shared {
    inotify: AsyncFd<OwnedFd>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    files: Vec<PathBuf>,
    /// A watch, and the name in its folder that matters; `None` if every event does.
    watches: HashSet<(i32, Option<OsString>)>,
}

impl FileWatch {
    pub(crate) fn start(trigger: &Trigger, tasks: &mut JoinSet<()>) -> Self {
        let inotify = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)
            .map_err(io::Error::from)
            .and_then(crate::linux::readable)
            .inspect_err(|error| poll("files", error, trigger, tasks));
        let shared =
            inotify.ok().map(|inotify| Arc::new(Shared { inotify, state: Mutex::default() }));
        if let Some(shared) = &shared {
            tasks.spawn(shared.clone().follow(trigger.clone()));
        }
        Self(shared)
    }

    pub(crate) fn set(&self, files: Vec<PathBuf>) {
        if let Some(shared) = &self.0 {
            let mut state = shared.state();
            state.files = files.iter().filter_map(|file| std::path::absolute(file).ok()).collect();
            state.update_watches(shared.inotify.get_ref());
        }
    }
}

impl Shared {
    async fn follow(self: Arc<Self>, trigger: Trigger) {
        while let Ok(mut ready) = self.inotify.readable().await {
            let mut state = self.state();
            if state.drain(self.inotify.get_ref()) {
                state.update_watches(self.inotify.get_ref());
                trigger.notify_one();
            }
            ready.clear_ready();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Reads every waiting event, and says whether one of them matters.
    fn drain(&self, inotify: &OwnedFd) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        let mut is_relevant = false;
        while let Ok(event) = events.next() {
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            is_relevant |= event.events().contains(ReadFlags::QUEUE_OVERFLOW)
                || self.watches.iter().any(|(watch, wanted)| {
                    *watch == event.wd() && wanted.as_deref().zip(name).is_none_or(|(a, b)| a == b)
                });
        }
        is_relevant
    }

    /// Puts the watches where the files are now.
    fn update_watches(&mut self, inotify: &OwnedFd) {
        let old = std::mem::take(&mut self.watches);
        for file in self.files.clone() {
            self.watch_path(inotify, &file, MAX_LINKS);
        }
        for (stale, _) in old {
            if !self.watches.iter().any(|(watch, _)| *watch == stale) {
                let _ = inotify::remove_watch(inotify, stale);
            }
        }
    }

    /// Walks down `path`, and watches each link on the way, and the last name or the first that is missing.
    fn watch_path(&mut self, inotify: &OwnedFd, path: &Path, links_left: u8) {
        let mut here = PathBuf::new();
        let mut rest = path.components();
        while let Some(name) = rest.next() {
            let next = here.join(name);
            let is_plain_folder = next.symlink_metadata().is_ok_and(|found| found.is_dir());
            if !is_plain_folder || rest.clone().next().is_none() {
                // The watch comes before the check, so that nothing can appear unseen in between.
                self.add(inotify, &here, NAMES, Some(name.as_os_str()));
                if let Ok(target) = next.read_link() {
                    if let Some(links_left) = links_left.checked_sub(1) {
                        self.watch_path(inotify, &here.join(target).join(rest), links_left);
                    }
                    return;
                }
                if !next.exists() {
                    return;
                }
            }
            here = next;
        }
        // Not a device: everyone writes to /dev/null.
        if here.is_file() || here.is_dir() {
            self.add(inotify, &here, NAMES | CONTENT, None);
        }
    }

    fn add(&mut self, inotify: &OwnedFd, path: &Path, events: WatchFlags, name: Option<&OsStr>) {
        match inotify::add_watch(inotify, path, events | WatchFlags::MASK_ADD) {
            Ok(watch) => drop(self.watches.insert((watch, name.map(OsStr::to_owned)))),
            Err(error) => tracing::debug!(%error, ?path, "cannot watch"),
        }
    }
}
