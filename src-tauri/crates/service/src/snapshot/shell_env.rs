//! Reads the environment of the user's login shell.
//!
//! A shell may take seconds to start, and runs whatever the user's start-up files run. So each result is
//! cached until one of those files changes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use clearway_core::Problem;
use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::Vars;
use clearway_core::settings::Target;
use clearway_core::shell::unshadowed;
use clearway_edit::Journal;
use clearway_os::env::HOOK;
use clearway_os::paths::Paths;
use clearway_os::{env, process};
use clearway_targets::UserDirs;
use clearway_targets::shell::generated_files;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::program::relay_pid_file;

/// Set in the shells that Clearway starts. A start-up file may run `clearway env`, which must then not
/// start another shell.
pub(crate) const NESTED_SHELL: &str = "_CLEARWAY_ASKING";
const CURL_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct ShellEnv {
    paths: Paths,
    journal: Journal,
    /// What a terminal inherits from the desktop session.
    inherited: Vars,
    cache: Mutex<Cache>,
    curl: OnceCell<Dialect>,
}

/// Each file's modification time and length.
type FileStamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;
/// A failure is cached too, or a shell that hangs would delay every change of network.
type ShellResult = Result<Vars, Problem>;

#[derive(Default)]
struct Cache {
    /// The start-up files as the last shell left them. Some rewrite a file that they then source.
    stamps: FileStamps,
    running_shells: usize,
    without_hook: Option<ShellResult>,
    /// With the stamps of Clearway's generated files.
    new_terminal: Option<(FileStamps, ShellResult)>,
}

/// Updates the cache when a shell ends or is cancelled.
struct RunningShell<'a>(&'a ShellEnv);

impl ShellEnv {
    pub(crate) fn new(paths: &Paths, vars: &Vars, journal: &Journal) -> Self {
        let (paths, journal, inherited) = (paths.clone(), journal.clone(), unshadowed(vars));
        Self { paths, journal, inherited, cache: Mutex::default(), curl: OnceCell::new() }
    }

    /// What the user's start-up files set, with Clearway's hook disabled.
    pub(crate) async fn without_hook(&self) -> ShellResult {
        if let Some(cached) = self.valid_cache().without_hook.clone() {
            return cached;
        }
        let result = self.run_without_hook().await;
        self.cache().without_hook.insert(result).clone()
    }

    /// What a terminal has if it is opened now.
    pub(crate) async fn new_terminal(&self) -> ShellResult {
        let generated = generated_files(&user_dirs(&self.paths, &self.inherited));
        let inherits_proxy = self.inherited != self.inherited.without_proxies();
        if !inherits_proxy && !cfg!(windows) && !generated.iter().any(|file| file.exists()) {
            return self.without_hook().await;
        }
        let now = stamps(generated.into_iter().chain([relay_pid_file(&self.paths)]));
        if let Some((_, cached)) =
            self.valid_cache().new_terminal.clone().filter(|(then, _)| *then == now)
        {
            return cached;
        }
        let result = self.run(self.inherited.clone()).await;
        self.cache().new_terminal = Some((now, result.clone()));
        result
    }

    /// Runs the shell again if its result may differ by now: the last run failed, or the start-up files
    /// mention a proxy, which they may choose by the network. Returns whether the proxy variables changed.
    pub(crate) async fn recheck(&self) -> bool {
        let before = self.cache().without_hook.clone().and_then(Result::ok);
        if before.as_ref().is_some_and(|vars| *vars == vars.without_proxies())
            && !env::startup_files_mention(&self.paths, &self.inherited, "_proxy")
        {
            self.cache().new_terminal.take_if(|(_, result)| result.is_err());
            return false;
        }
        let Ok(now) = self.run_without_hook().await else { return false };
        if before.is_some_and(|old| {
            old.proxies().eq(now.proxies()) && old.bypass_lists().eq(now.bypass_lists())
        }) {
            return false;
        }
        let mut cache = self.cache();
        (cache.without_hook, cache.new_terminal) = (Some(Ok(now)), None);
        true
    }

    pub(crate) fn startup_files(&self) -> Vec<PathBuf> {
        env::startup_files(&self.paths, &self.inherited)
    }

    /// How the user's curl reads the proxy variables, which depends on its version.
    pub(crate) async fn curl(&self) -> Dialect {
        let detect = || async {
            let deadline = Instant::now() + CURL_TIMEOUT;
            let version =
                process::run(&["curl", "--version"], &self.inherited, b"", deadline).await;
            Dialect::of_curl(&version.map(|output| output.stdout).unwrap_or_default())
        };
        *self.curl.get_or_init(detect).await
    }

    async fn run_without_hook(&self) -> ShellResult {
        let mut base = self.inherited.without_proxies();
        base.set(HOOK, "off");
        let mut vars = self.run(base).await?;
        vars.unset(HOOK);
        Ok(vars)
    }

    async fn run(&self, mut base: Vars) -> ShellResult {
        base.set(NESTED_SHELL, "1");
        self.cache().running_shells += 1;
        let _running = RunningShell(self);
        let original = without_own_changes(&self.journal, Target::Shell);
        let mut vars =
            env::login_shell(&base, &self.paths, &original).await.map_err(Problem::new)?;
        vars.unset(NESTED_SHELL);
        Ok(vars)
    }

    /// The cache, emptied first if a start-up file has changed.
    fn valid_cache(&self) -> MutexGuard<'_, Cache> {
        let (now, mut cache) = (stamps(self.startup_files()), self.cache());
        // On Windows the environment comes from the registry, which is cheap to read again.
        if cache.running_shells == 0 && (cache.stamps != now || cfg!(windows)) {
            *cache = Cache { stamps: now, ..Cache::default() };
        }
        cache
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for RunningShell<'_> {
    /// A change to a sourced file is taken to be the shell's own doing. A change to a main file such as
    /// .bashrc is not, since the user may be editing it right now.
    fn drop(&mut self) {
        let main = env::main_startup_files(&self.0.paths, &self.0.inherited);
        let (now, mut cache) = (stamps(self.0.startup_files()), self.0.cache());
        cache.running_shells -= 1;
        let is_main = |(file, _): &&(PathBuf, _)| main.contains(file);
        if now.iter().filter(is_main).eq(cache.stamps.iter().filter(is_main)) {
            cache.stamps = now;
        }
    }
}

fn stamps(files: impl IntoIterator<Item = PathBuf>) -> FileStamps {
    let stamp = |file: PathBuf| {
        let metadata = fs::metadata(&file).ok();
        (file, metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len()))))
    };
    files.into_iter().map(stamp).collect()
}

pub(super) fn user_dirs(paths: &Paths, vars: &Vars) -> UserDirs {
    let Paths { home, config_home, state, .. } = paths.clone();
    let (xdg_config_home, powershell_profiles) =
        (paths.xdg_config_home(vars), env::powershell_profiles(paths, vars));
    UserDirs { home, config_home, xdg_config_home, powershell_profiles, state }
}

/// Maps a file's or a store's text to what it would be without Clearway's changes. Otherwise the `system`
/// profile would follow Clearway's own output.
pub(super) fn without_own_changes(
    journal: &Journal,
    target: Target,
) -> impl Fn(&Path, String) -> String + Sync {
    move |path, text| match journal.without(target, path, Some(text.clone().into_bytes())) {
        Ok(original) => String::from_utf8_lossy(&original.unwrap_or_default()).into_owned(),
        Err(_) => text,
    }
}
