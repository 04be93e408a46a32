//! What a new terminal has. Starting a shell takes up to seconds and runs whatever the user's files
//! run, so an answer lasts until one of those files changes.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use clearway_core::clients::dialect::Dialect;
use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_core::settings::Target;
use clearway_core::shell::unshadowed;
use clearway_edit::Journal;
use clearway_os::env::HOOK;
use clearway_os::paths::Paths;
use clearway_os::{env, process};
use clearway_targets::shell::generated_files;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::engine::{places, unwritten};
use crate::relay::pid_file;

/// Set in the shells that we start. A start-up file may itself run `clearway env`, which must then
/// not start another.
pub(crate) const ASKING: &str = "_CLEARWAY_ASKING";
const CURL_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Terminal {
    paths: Paths,
    journal: Journal,
    /// What a terminal inherits.
    session: Vars,
    known: Mutex<Known>,
    curl: OnceCell<Dialect>,
}

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;
type Answer = Result<Vars, Problem>;

#[derive(Default)]
struct Known {
    /// The start-up files as our last shell left them: some rewrite a file that they then source.
    stamps: Stamps,
    shells_running: usize,
    /// A failure is kept too, or a shell that hangs would hold up every change of network.
    own: Option<Answer>,
    /// With the stamps of our own files.
    hooked: Option<(Stamps, Answer)>,
}

struct Running<'a>(&'a Terminal);

impl Terminal {
    pub(crate) fn new(paths: &Paths, vars: &Vars, journal: &Journal) -> Self {
        let (paths, session) = (paths.clone(), unshadowed(vars));
        Self {
            paths,
            journal: journal.clone(),
            session,
            known: Mutex::default(),
            curl: OnceCell::new(),
        }
    }

    /// What the user's start-up files set by themselves, with our hook disabled.
    pub(crate) async fn own(&self) -> Answer {
        if let Some(own) = self.current().own.clone() {
            return own;
        }
        let own = self.ask_own().await;
        self.known().own.insert(own).clone()
    }

    /// What a terminal that is opened now really has.
    pub(crate) async fn hooked(&self) -> Answer {
        let generated = generated_files(&places(&self.paths, &self.session));
        let inherits_none = self.session == self.session.without_proxies();
        if inherits_none && !cfg!(windows) && !generated.iter().any(|file| file.exists()) {
            return self.own().await;
        }
        let ours = stamps(generated.into_iter().chain([pid_file(&self.paths)]));
        if let Some((_, hooked)) = self.current().hooked.clone().filter(|(then, _)| *then == ours) {
            return hooked;
        }
        let hooked = self.ask(self.session.clone()).await;
        self.known().hooked = Some((ours, hooked.clone()));
        hooked
    }

    /// Asks again where the answer may differ by now: the last try failed, or the files speak of a
    /// proxy, which they may set by the network. Until then the old answer stands. Says whether it changed.
    pub(crate) async fn renew(&self) -> bool {
        let known = self.known().own.clone();
        let has_proxies = |vars: &Vars| *vars != vars.without_proxies();
        if known.as_ref().is_some_and(|known| known.as_ref().is_ok_and(|vars| !has_proxies(vars)))
            && !env::startup_files_mention(&self.paths, &self.session, "_proxy")
        {
            self.known().hooked.take_if(|(_, hooked)| hooked.is_err());
            return false;
        }
        let Ok(now) = self.ask_own().await else { return false };
        let same_proxies = |old: &Vars| {
            old.proxies().eq(now.proxies()) && old.bypass_lists().eq(now.bypass_lists())
        };
        let has_changed = !known.is_some_and(|known| known.as_ref().is_ok_and(same_proxies));
        if has_changed {
            let mut known = self.known();
            (known.own, known.hooked) = (Some(Ok(now)), None);
        }
        has_changed
    }

    pub(crate) fn startup_files(&self) -> Vec<PathBuf> {
        env::startup_files(&self.paths, &self.session)
    }

    pub(crate) async fn curl(&self) -> Dialect {
        let ask = || async {
            let deadline = Instant::now() + CURL_TIMEOUT;
            let version = process::run(&["curl", "--version"], &self.session, b"", deadline).await;
            Dialect::of_curl(&version.map(|output| output.stdout).unwrap_or_default())
        };
        *self.curl.get_or_init(ask).await
    }

    async fn ask_own(&self) -> Answer {
        let mut base = self.session.without_proxies();
        base.set(HOOK, "off");
        let mut vars = self.ask(base).await?;
        vars.unset(HOOK);
        Ok(vars)
    }

    async fn ask(&self, mut base: Vars) -> Answer {
        base.set(ASKING, "1");
        self.known().shells_running += 1;
        let _running = Running(self);
        let mut vars =
            env::login_shell(&base, &self.paths, &unwritten(&self.journal, Target::Shell))
                .await
                .map_err(Problem::new)?;
        vars.unset(ASKING);
        Ok(vars)
    }

    /// What is known, without what an edit of the start-up files has outdated.
    fn current(&self) -> MutexGuard<'_, Known> {
        let (now, mut known) = (stamps(self.startup_files()), self.known());
        // Windows's answer is in no file, and costs nothing.
        if known.shells_running == 0 && (known.stamps != now || cfg!(windows)) {
            *known = Known { stamps: now, ..Known::default() };
        }
        known
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Running<'_> {
    /// Only files that are sourced by others are taken as the shell's own doing. The user may be
    /// editing one of the main ones at this very moment.
    fn drop(&mut self) {
        let main = env::main_startup_files(&self.0.paths, &self.0.session);
        let (now, mut known) = (stamps(self.0.startup_files()), self.0.known());
        known.shells_running -= 1;
        let of_main = |stamps: &Stamps| {
            stamps.iter().filter(|(file, _)| main.contains(file)).cloned().collect::<Stamps>()
        };
        if of_main(&now) == of_main(&known.stamps) {
            known.stamps = now;
        }
    }
}

fn stamps(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |file: PathBuf| {
        let metadata = fs::metadata(&file).ok();
        (file, metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len()))))
    };
    files.into_iter().map(stamp).collect()
}
