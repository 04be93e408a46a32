//! What a new terminal has. Starting a shell takes up to seconds, so an answer lasts until a file changes.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clearway_core::dialect::Dialect;
use clearway_core::problem::Problem;
use clearway_core::shell::unshadowed;
use clearway_core::vars::Vars;
use clearway_os::paths::Paths;
use clearway_os::{env, process};
use clearway_targets::shell::generated_files;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

use crate::engine::places;
use crate::relay::pid_file;

const CURL_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Terminal {
    paths: Paths,
    /// What a terminal inherits.
    session: Vars,
    own: Cache,
    hooked: Cache,
    curl: OnceCell<Dialect>,
}

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

#[derive(Default)]
struct Cache(Mutex<Option<(Stamps, Result<Vars, Problem>)>>);

impl Terminal {
    pub(crate) fn new(paths: &Paths, vars: &Vars) -> Self {
        let (paths, session) = (paths.clone(), unshadowed(vars));
        let (own, hooked) = Default::default();
        Self { paths, session, own, hooked, curl: OnceCell::new() }
    }

    /// What the user's start-up files set by themselves, with our hook disabled.
    pub(crate) async fn own(&self) -> Result<Vars, Problem> {
        let mut base = self.session.without_proxies();
        base.set("CLEARWAY_HOOK", "off");
        let mut vars = self.own.get(self.startup_files(), &base).await?;
        vars.unset("CLEARWAY_HOOK");
        Ok(vars)
    }

    /// What a terminal that is opened now really has.
    pub(crate) async fn hooked(&self) -> Result<Vars, Problem> {
        let generated = generated_files(&places(&self.paths));
        let inherits_none = self.session == self.session.without_proxies();
        if inherits_none && !generated.iter().any(|file| file.exists()) {
            return self.own().await;
        }
        self.hooked
            .get(
                [self.startup_files(), generated, vec![pid_file(&self.paths)]].concat(),
                &self.session,
            )
            .await
    }

    /// Has the next question start a shell, for start-up files that look at the network themselves.
    pub(crate) async fn forget_hooked(&self) {
        self.hooked.0.lock().await.take();
    }

    pub(crate) fn startup_files(&self) -> Vec<PathBuf> {
        env::startup_files(&self.paths, &self.session)
    }

    pub(crate) async fn curl(&self) -> Dialect {
        let ask = || async {
            let deadline = Instant::now() + CURL_PATIENCE;
            let version = process::run(&["curl", "--version"], &self.session, b"", deadline).await;
            Dialect::of_curl(&version.map(|output| output.stdout).unwrap_or_default())
        };
        *self.curl.get_or_init(ask).await
    }
}

impl Cache {
    /// A failure is kept too, or a shell that hangs would hold up every change of network.
    async fn get(&self, files: Vec<PathBuf>, base: &Vars) -> Result<Vars, Problem> {
        let stamp = |file: PathBuf| {
            let metadata = fs::metadata(&file).ok();
            (file, metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len()))))
        };
        let stamps: Stamps = files.into_iter().map(stamp).collect();
        let mut cached = self.0.lock().await;
        if let Some((_, vars)) = cached.as_ref().filter(|(known, _)| *known == stamps) {
            return vars.clone();
        }
        let vars = env::login_shell(base).await.map_err(Problem::new);
        *cached = Some((stamps, vars.clone()));
        vars
    }
}
