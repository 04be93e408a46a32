//! GNOME's proxy keys, as the lines that `gsettings` lists.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clearway_core::system::gnome;
use clearway_core::vars::Vars;
use sysproxy::Sysproxy;
use tokio::time::{Instant, timeout};

use crate::paths::Paths;
use crate::process::{self, RunError};

/// `gsettings` only reads a file, in some 10 ms.
const PATIENCE: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum SystemError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(
        "GNOME has not taken its new proxy settings; run this inside your desktop session, and check that they are not locked"
    )]
    NotTaken,
}

/// Every key, in order. `None` where there is no GNOME.
pub async fn read_listing(paths: &Paths, vars: &Vars) -> Result<Option<String>, RunError> {
    let mut vars = vars.clone();
    vars.set("XDG_CONFIG_HOME", paths.config_home.to_string_lossy());
    // Otherwise it prints `?` for all but ASCII, may start a bus, and leaves a folder in ~/.cache.
    vars.set("LC_ALL", "C.UTF-8");
    vars.set("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    vars.set("XDG_CACHE_HOME", "/dev/null");
    let argv = [program(&vars), "list-recursively".into(), gnome::SCHEMA.into()];
    match process::run(&argv, &vars, b"", Instant::now() + PATIENCE).await {
        Ok(output) => {
            let lines: BTreeSet<_> = output.stdout.split_inclusive('\n').collect();
            Ok(output.status.success().then(|| lines.into_iter().collect()))
        }
        Err(RunError::NotFound(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Makes the keys read as `wanted`. Neither writer reports a failure, so only reading back shows one.
pub async fn write_listing(paths: &Paths, vars: &Vars, wanted: &str) -> Result<(), SystemError> {
    if let Some((endpoint, ignored)) = gnome::single_proxy(wanted) {
        let proxy = Sysproxy {
            enable: true,
            host: endpoint.host,
            port: endpoint.port,
            bypass: ignored.join(","),
        };
        // Not `set_system_proxy`, which also points SOCKS there.
        let set = move || {
            proxy.set_http().and(proxy.set_https()).and(proxy.set_bypass()).and(proxy.set_enable())
        };
        let outcome = timeout(WRITE_PATIENCE, tokio::task::spawn_blocking(set)).await;
        tracing::debug!(?outcome, "sysproxy has set GNOME's proxy");
    }
    let differing = async || {
        let now = read_listing(paths, vars).await?.unwrap_or_default();
        Ok::<Vec<_>, RunError>(
            wanted.lines().filter(|line| !now.lines().any(|own| own == *line)).collect(),
        )
    };
    for line in differing().await? {
        let argv: Vec<_> = [program(vars), "set".into()]
            .into_iter()
            .chain(line.splitn(3, ' ').map(Into::into))
            .collect();
        process::run(&argv, vars, b"", Instant::now() + WRITE_PATIENCE).await?;
    }
    if differing().await?.is_empty() { Ok(()) } else { Err(SystemError::NotTaken) }
}

/// The one from conda or Homebrew has no dconf module, and would report the defaults.
fn program(vars: &Vars) -> PathBuf {
    process::which("/usr/bin/gsettings", vars).unwrap_or_else(|| "gsettings".into())
}
