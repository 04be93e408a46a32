//! The `run`, `bench`, `lab` and `cross` tasks.

use std::process::Command;

use anyhow::Result;

use crate::process::{Run, build_folder, build_programs};
use crate::{agent, cross, isolate, setup};

pub(crate) fn run(arguments: &[&str]) -> Result<()> {
    setup::app()?;
    build_programs(&[], &[])?;
    if cfg!(target_os = "linux") {
        agent::build_native("debug")?;
    }
    Command::new(build_folder("debug")?.join("clearway-desktop")).args(arguments).run()
}

pub(crate) fn bench(debug: bool, name: Option<&str>) -> Result<()> {
    setup::bench()?;
    build_programs(if debug { &[] } else { &["--release"] }, &["bench"])?;
    let profile = if debug { "debug" } else { "release" };
    agent::build_native(profile)?;
    isolate::lab_program(&build_folder(profile)?.join("bench"))?.args(name).run()
}

pub(crate) fn lab(arguments: &[&str]) -> Result<()> {
    setup::lab()?;
    build_programs(&[], &["lab"])?;
    agent::build_native("debug")?;
    isolate::lab_program(&build_folder("debug")?.join("lab"))?.args(arguments).run()
}

pub(crate) fn cross(os: &str, task: &str, arguments: &[&str]) -> Result<()> {
    cross::set_up()?;
    cross::cargo_for(if os == "macos" { cross::MACOS } else { cross::WINDOWS }, task)?
        .args(arguments)
        .run()
}
