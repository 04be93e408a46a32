//! Every build names the whole workspace, so that all tasks share one build of the dependencies.

use std::env;
use std::process::Command;

use anyhow::Result;

use crate::process::{Run, build_folder, cargo, npm, workspace};
use crate::{isolate, setup};

/// The scenarios that only `test --full` runs.
const FULL_ONLY: &str = "full::";

pub(crate) fn run(arguments: &[&str]) -> Result<()> {
    setup::app()?;
    build(&[], &[])?;
    Command::new(build_folder("debug")?.join("clearway-desktop")).args(arguments).run()
}

pub(crate) fn test(full: bool, filter: Option<&str>) -> Result<()> {
    setup::lab()?;
    if filter.is_none() {
        lint()?;
    }
    // Scenarios need the programs, which `cargo test` alone would not build.
    cargo(&["build", "--workspace", "--all-targets"]).run()?;

    let mut tests = cargo(&["test", "--workspace", "--no-fail-fast", "--config"]);
    tests.arg(isolate::cargo_runner()?).arg("--").args(filter);
    if !full {
        tests.args(["--skip", FULL_ONLY]);
    }
    // A runner from the environment would take the place of ours.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|n| n.starts_with("CARGO_TARGET_") && n.ends_with("_RUNNER")) {
            tests.env_remove(name);
        }
    }
    tests.run()?;

    if full && filter.is_none() {
        setup::bench()?;
        // Not for their figures: to show that they still run.
        isolate::lab_program(&build_folder("debug")?.join("bench"))?.run()?;
    }
    Ok(())
}

pub(crate) fn bench(debug: bool, name: Option<&str>) -> Result<()> {
    setup::bench()?;
    build(if debug { &[] } else { &["--release"] }, &["bench"])?;
    let folder = build_folder(if debug { "debug" } else { "release" })?;
    isolate::lab_program(&folder.join("bench"))?.args(name).run()
}

pub(crate) fn lab(arguments: &[&str]) -> Result<()> {
    setup::lab()?;
    build(&[], &["lab"])?;
    isolate::lab_program(&build_folder("debug")?.join("lab"))?.args(arguments).run()
}

/// The quickest come first.
fn lint() -> Result<()> {
    cargo(&["fmt", "--all", "--check"]).run()?;
    if workspace().join("ui").exists() {
        for script in ["lint", "check", "test"] {
            npm(&["run", script]).run()?;
        }
    }
    cargo(&["clippy", "--workspace", "--all-targets", "--", "--deny", "warnings"]).run()
}

/// Builds Clearway's two programs and these others. The tray app's build script builds the UI.
fn build(options: &[&str], others: &[&str]) -> Result<()> {
    let programs = ["clearway", "clearway-desktop"].iter().chain(others);
    let mut build = cargo(&["build", "--workspace"]);
    build.args(options).args(programs.flat_map(|name| ["--bin", name])).run()
}
