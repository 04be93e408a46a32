//! What runs inside a distro, for the Clearway outside.

use std::io;
use std::path::Path;
use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::proxy::bypass::BypassList;
use clearway_core::settings::{Profile, ProfileProxy, Settings, Target};
use clearway_edit::{Origin, atomic_write, remove_file};
use clearway_os::paths::Paths;
use clearway_os::{env, process};
use clearway_relay::wsl_forwarder;
use tokio::time::{Instant, sleep};

use super::{Answer, Brief, NOT_INSIDE, Wish};
use crate::action::Step;
use crate::engine::RunMode;
use crate::relay::pid_file;
use crate::store::persisted::PersistedState;
use crate::{Action, App, Error, Snapshot, routes};

/// The most by which a new terminal is held up.
const WAKING: Duration = Duration::from_secs(3);
const WAKING_POLL: Duration = Duration::from_millis(25);

/// Takes a brief, and gives the answer, both as JSON.
pub async fn answer(brief: &str) -> Result<String, Error> {
    let brief: Brief = serde_json::from_str(brief)
        .map_err(|_| Problem::new("this Clearway is from another release"))?;
    let deadline = Instant::now() + brief.patience;
    let engine = App::new(RunMode::Distro, brief.patience)?;
    let mut snapshot = engine
        .observe()
        .await
        .supposing(|stored| (stored.settings, stored.memory) = brief.as_stored());
    if brief.relay.is_some() {
        snapshot.effective.shell.start_command = [
            &std::env::current_exe().unwrap_or_default().to_string_lossy(),
            "distro",
            "await",
            &pid_file(&engine.paths).to_string_lossy(),
            &brief.host_program.to_string_lossy(),
        ]
        .map(str::to_owned)
        .into();
    }
    let probed = async |deadline| {
        let vars = engine.terminal.hooked().await.unwrap_or_else(|_| snapshot.vars.clone());
        routes::run(
            engine.kube_probes(&snapshot, &vars),
            &engine.probe_context(&snapshot, &vars, deadline),
        )
        .await
    };
    let kept =
        async || engine.with_targets(Action::default(), &snapshot, Origin::Automatic, true).await;
    let answer = match &brief.wish {
        Wish::Routes => Answer { routes: probed(deadline).await, ..Answer::default() },
        Wish::Keep => planned(&snapshot, kept().await?),
        Wish::Trust => planned(
            &snapshot,
            kept().await?.then(Step::Apply(engine.shell_plan(&snapshot), Origin::User)),
        ),
        Wish::Patterns(given) => {
            let inside = Target::tools().filter(|target| !NOT_INSIDE.contains(target));
            let patterns = engine.patterns(&snapshot, given, &inside.collect::<Vec<_>>());
            Answer { patterns, ..Answer::default() }
        }
        Wish::Fix(ids) => {
            let mut routes = probed(Instant::now() + brief.patience).await;
            routes.retain(|route| ids.contains(&route.id));
            planned(&snapshot, engine.plan_fix(&snapshot, &routes, None).await?)
        }
    };
    Ok(serde_json::to_string(&answer).map_err(Problem::new)?)
}

/// Listens on this port for the relay outside, until standard input closes.
pub async fn forward(port: u16) -> Result<(), Error> {
    let pid_file = pid_file(&Paths::for_this_user()?);
    let ready = || {
        atomic_write(&pid_file, format!("{}\n", std::process::id()).as_bytes())
            .unwrap_or_else(|error| tracing::warn!("{error}"))
    };
    clearway_os::peer::raise_open_file_limit();
    let outcome = wsl_forwarder::serve_guest(
        tokio::io::join(tokio::io::stdin(), tokio::io::stdout()),
        port,
        ready,
    )
    .await;
    remove_file(&pid_file)?;
    Ok(outcome.map_err(|error: io::Error| {
        Problem::new(format!("cannot listen on port {port}: {error}"))
    })?)
}

/// For a new terminal: nothing tells Windows that a distro has started, so this does, and waits for the forwarder.
pub async fn await_relay(pid_file: &Path, host_program: &str) {
    let is_up = || {
        let pid = std::fs::read_to_string(pid_file).unwrap_or_default();
        // The distro's processes are numbered afresh at each start.
        std::fs::read(format!("/proc/{}/cmdline", pid.trim()))
            .is_ok_and(|words| String::from_utf8_lossy(&words).contains("\0distro\0forward\0"))
    };
    let (vars, deadline) = (env::current(), Instant::now() + WAKING);
    if is_up() || vars.get(crate::observe::ASKING).is_some() {
        return;
    }
    let _ = remove_file(pid_file);
    let wake = ["sh", "-c", r#"exec "$(wslpath -u "$0")" distro wake"#, host_program];
    if process::run(&wake, &vars, b"", deadline).await.is_ok_and(|output| output.status.success()) {
        while !is_up() && Instant::now() < deadline {
            sleep(WAKING_POLL).await;
        }
    }
}

impl Brief {
    fn as_stored(&self) -> (Settings, PersistedState) {
        let proxy = match self.proxy.as_deref() {
            Some("direct") => ProfileProxy::Direct,
            given => given
                .and_then(|url| url.parse().ok())
                .map_or(ProfileProxy::System, ProfileProxy::Url),
        };
        let mut settings = Settings::default();
        settings.profiles = vec![Profile {
            proxy,
            user: self.user.clone(),
            bypass: BypassList::parse(&self.bypass.join(",")),
            ..Profile::system()
        }];
        settings.targets.clone_from(&self.targets);
        settings.relay.enabled = self.relay.is_some();
        settings.relay.port = self.relay.unwrap_or(settings.relay.port);
        (
            settings,
            PersistedState {
                bypassed: self.bypassed.clone(),
                roots: self.roots.clone(),
                ..PersistedState::default()
            },
        )
    }
}

/// The relay starts at login outside.
fn planned(snapshot: &Snapshot, action: Action) -> Answer {
    let (mut plans, mut memory) = (Vec::new(), snapshot.memory().clone());
    for step in action.steps {
        match step {
            Step::Apply(plan, _) if plan.target != Target::Relay => plans.push(plan),
            Step::Remember(change) => change(&mut memory),
            _ => {}
        }
    }
    Answer { plans, bypassed: memory.bypassed, left_alone: action.left_alone, ..Answer::default() }
}
