//! Clearway probes networks and rewrites settings, so no test ever sees the machine's own.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{self, Command};

use anyhow::{Context, Result};

use crate::process::{Run, as_root, id, own_path, script};
use crate::{cross, setup};

/// The task that cargo is told to start each test program with.
pub(crate) const TASK: &str = "isolate";

/// The package whose programs build labs, which only root can.
const LAB_PACKAGE: &str = "clearway-tests";

/// The variables that get through, by how their names start.
const PASSED_ON: [&str; 7] =
    ["CARGO_MANIFEST_DIR", "CLEARWAY_LAB_", "INSTA_", "PROPTEST_", "RUST_", "TERM", "UPDATE_"];

/// The `--config` value that sends every test program through [`run_test`].
pub(crate) fn cargo_runner() -> Result<String> {
    Ok(format!("target.'cfg(unix)'.runner = [{:?}, {TASK:?}]", own_path()?))
}

pub(crate) fn run_test(program: &str, arguments: &[&str]) -> Result<()> {
    let mut command = match env::var("CARGO_PKG_NAME").as_deref() {
        Ok(LAB_PACKAGE) => lab_program(program.as_ref())?,
        _ => isolated(&id("-u")?, &id("-g")?, program.as_ref())?,
    };
    let status = command.args(arguments).status().context("starting unshare")?;
    // Cargo reports the failure.
    process::exit(status.code().unwrap_or(1))
}

pub(crate) fn run_under_wine(programs: &[String]) -> Result<()> {
    isolated(&id("-u")?, &id("-g")?, "sh".as_ref())?.arg(script("wine.sh")).args(programs).run()
}

/// Prepares a program that builds labs.
pub(crate) fn lab_program(program: &Path) -> Result<Command> {
    let mut command = isolated("0", "0", "env".as_ref())?;
    // The lab's user runs the developer's own npm and cargo, which may be in a home that she cannot read.
    let node =
        Command::new("node").args(["-p", "path.resolve(process.execPath, '../..')"]).read()?;
    let rust = cross::sysroot()?;
    command.args([
        format!("CLEARWAY_LAB_NODE={}", node.trim()),
        format!("CLEARWAY_LAB_RUST={}", rust.display()),
    ]);
    command.arg(program);
    Ok(command)
}

/// Gives `program` an empty network, processes, HOME and /etc of its own, and few variables.
fn isolated(user: &str, group: &str, program: &Path) -> Result<Command> {
    let mut command = as_root("unshare")?;
    command.args(["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    command.arg("sh").arg(script("isolate.sh")).args([user, group]);
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        if PASSED_ON.iter().any(|start| name.starts_with(start)) {
            command.arg(assignment(&name, &value));
        }
    }
    command.arg(assignment("CLEARWAY_LAB_TOOLS", setup::lab_tools()?.as_os_str())).arg(program);
    Ok(command)
}

fn assignment(name: &str, value: &OsStr) -> OsString {
    [name.as_ref(), value].join("=".as_ref())
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(target_os = "linux")]
    fn tests_run_with_no_network_and_no_settings() {
        use std::fs::read_to_string;

        let advice = "run the tests with `cargo xtask test`";
        let routes = read_to_string("/proc/net/route").unwrap();
        assert_eq!(routes.lines().skip(1).count(), 0, "{advice}");
        assert_eq!(read_to_string("/etc/environment").unwrap(), "", "{advice}");
        assert!(!std::env::home_dir().unwrap().join(".cargo").exists(), "{advice}");
        assert_eq!(std::env::var_os("CARGO_HOME"), None, "{advice}");
    }
}
