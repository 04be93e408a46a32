//! GNOME's proxy keys, as the lines that `gsettings` lists.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clearway_core::proxy::Vars;
use tokio::time::Instant;

use super::{Result, TIMEOUT, run_sysproxy};
use crate::paths::Paths;
use crate::process::{self, RunError};
use crate::system_proxy::parse::gnome;

/// `gsettings` only reads a file, in some 10 ms.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

pub fn network_services() -> Vec<String> {
    Vec::new()
}

/// Every key, in order. `None` where there is no GNOME.
pub async fn read(_: &str, paths: &Paths, vars: &Vars) -> Result<Option<String>> {
    let mut vars = vars.clone();
    vars.set("XDG_CONFIG_HOME", paths.config_home.to_string_lossy());
    // Otherwise it prints `?` for all but ASCII, may start a bus, and leaves a folder in ~/.cache.
    vars.set("LC_ALL", "C.UTF-8");
    vars.set("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    vars.set("XDG_CACHE_HOME", "/dev/null");
    let argv = [program(&vars), "list-recursively".into(), gnome::SCHEMA.into()];
    match process::run(&argv, &vars, b"", Instant::now() + READ_TIMEOUT).await {
        Ok(output) => {
            let lines: BTreeSet<_> = output.stdout.split_inclusive('\n').collect();
            Ok(output.status.success().then(|| lines.into_iter().collect()))
        }
        Err(RunError::NotFound(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub(super) async fn set(
    name: &str,
    wanted: Option<&str>,
    paths: &Paths,
    vars: &Vars,
) -> Result<()> {
    let wanted = wanted.unwrap_or_default();
    let simple_case = gnome::simple_case(wanted).filter(|_| sysproxy_reaches_dconf(vars));
    let is_simple = simple_case.is_some();
    if let Some(proxy) = simple_case {
        // Not `set_system_proxy`, which also points SOCKS there.
        run_sysproxy(move || {
            proxy.set_http()?;
            proxy.set_https()?;
            proxy.set_bypass()?;
            proxy.set_enable()
        })
        .await?;
    }
    let now = read(name, paths, vars).await?.unwrap_or_default();
    for line in wanted.lines() {
        if is_simple && gnome::is_in_simple_case(line) || now.lines().any(|own| own == line) {
            continue;
        }
        let mut argv = vec![program(vars), "set".into()];
        argv.extend(line.splitn(3, ' ').map(PathBuf::from));
        process::run(&argv, vars, b"", Instant::now() + TIMEOUT).await?;
    }
    Ok(())
}

/// It runs the `gsettings` on this process's PATH, with this process's variables and not with `vars`.
fn sysproxy_reaches_dconf(vars: &Vars) -> bool {
    let session =
        ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "GSETTINGS_BACKEND", "GIO_EXTRA_MODULES"];
    which::which("gsettings").is_ok_and(|own| own == program(vars))
        && session.iter().all(|name| std::env::var(name).ok().as_deref() == vars.get(name))
}

/// The one from conda or Homebrew has no dconf module, and would report the defaults.
fn program(vars: &Vars) -> PathBuf {
    let found = process::which("/usr/bin/gsettings", vars);
    found.or_else(|| process::which("gsettings", vars)).unwrap_or_else(|| "gsettings".into())
}
