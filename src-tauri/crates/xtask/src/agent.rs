//! Builds `clearway-agent` as a static Linux program, and puts it where `clearway` looks for it.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::cross;
use crate::process::{Run, build_folder};

/// As `uname -m` prints them.
const MACHINES: [&str; 2] = ["x86_64", "aarch64"];

/// For this computer's architecture, which its VMs have too. `profile` names the folder that gets it.
pub(crate) fn build_native(profile: &str) -> Result<()> {
    install(build(ARCH)?, ARCH, profile)
}

/// Both architectures, for an installer. Only Linux can link them, so other systems are given a folder.
pub(crate) fn provide_all(profile: &str) -> Result<()> {
    for machine in MACHINES {
        let program = if cfg!(target_os = "linux") {
            build(machine)?
        } else {
            let folder = env::var_os("CLEARWAY_AGENTS").context(
                "Set CLEARWAY_AGENTS to the folder with clearway-agent-x86_64 and clearway-agent-aarch64. `cargo xtask package` on Linux builds them.",
            )?;
            PathBuf::from(folder).join(format!("clearway-agent-{machine}"))
        };
        install(program, machine, profile)?;
    }
    Ok(())
}

fn build(machine: &str) -> Result<PathBuf> {
    let target = format!("{machine}-unknown-linux-gnu");
    let mut cargo = cross::cargo_for(&target, "build")?;
    cargo.args(["--package", "clearway-agent", "--profile", "agent", "--config"]);
    cargo.arg(format!("target.{target}.rustflags = ['-C', 'target-feature=+crt-static']"));
    if machine != ARCH {
        cargo.arg("--config").arg(format!("target.{target}.linker = '{machine}-linux-gnu-gcc'"));
    }
    cargo.run()?;
    Ok(build_folder("cross")?.join(target).join("agent/clearway-agent"))
}

fn install(program: PathBuf, machine: &str, profile: &str) -> Result<()> {
    let copy = build_folder(profile)?.join(format!("clearway-agent-{machine}"));
    fs::copy(&program, copy).with_context(|| format!("Cannot copy {}", program.display()))?;
    Ok(())
}
