//! Every build names the whole workspace, so that all tasks share one build of the dependencies.

use std::env;
use std::process::Command;

use anyhow::Result;

use crate::process::{Run, build_folder, cargo, npm, workspace};
use crate::{cross, fuzz, isolate, package, setup};

/// The scenarios that only `test --full` runs.
const FULL_ONLY: &str = "full::";
/// The scenarios that need more built than Linux's programs. A filter runs them only if it names them from the start.
const UNDER_WINE: &str = "windows::";
const INSTALLERS: &str = "full::installers";

pub(crate) fn run(arguments: &[&str]) -> Result<()> {
    setup::app()?;
    build(&[], &[])?;
    Command::new(build_folder("debug")?.join("clearway-desktop")).args(arguments).run()
}

pub(crate) fn test(full: bool, filter: Option<&str>) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return test_without_a_lab(filter);
    }
    setup::lab()?;
    cross::set_up()?;
    if filter.is_none() {
        lint(&["--workspace"])?;
        cross::lint()?;
    }
    // Scenarios need the programs, which `cargo test` alone would not build.
    cargo(&["build", "--workspace", "--all-targets"]).run()?;
    let wants = |group: &str| {
        filter.is_none_or(|filter| filter.starts_with(group) || group.starts_with(filter))
    };
    let mut skipped = Vec::from_iter((!full).then_some(FULL_ONLY));
    match full && wants(INSTALLERS) {
        true => package::prepare_trials()?,
        false => skipped.push(INSTALLERS),
    }
    match wants(UNDER_WINE) {
        true => isolate::run_under_wine(&cross::build_for_wine()?)?,
        false => skipped.push(UNDER_WINE),
    }

    let mut tests = cargo(&["test", "--workspace", "--no-fail-fast", "--config"]);
    tests.arg(isolate::cargo_runner()?).arg("--").args(filter);
    tests.args(skipped.into_iter().flat_map(|group| ["--skip", group]));
    // A runner from the environment would take the place of ours.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|n| n.starts_with("CARGO_TARGET_") && n.ends_with("_RUNNER")) {
            tests.env_remove(name);
        }
    }
    tests.run()?;

    if full && filter.is_none() {
        fuzz::run("30000", 60, Some("1"))?;
        setup::bench()?;
        // Not for their figures: to show that they still run.
        isolate::lab_program(&build_folder("debug")?.join("bench"))?.run()?;
    }
    Ok(())
}

/// Windows and macOS have no namespaces. What runs there dials only its own servers on loopback, and
/// writes only to temporary folders.
fn test_without_a_lab(filter: Option<&str>) -> Result<()> {
    setup::app()?;
    // Windows cannot replace the running xtask.
    let packages = [&cross::PORTABLE[..], &["--exclude", "xtask"]].concat();
    if filter.is_none() {
        lint(&packages)?;
    }
    cargo(&["test", "--no-fail-fast"]).args(packages).arg("--").args(filter).run()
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

pub(crate) fn cross(os: &str, task: &str, arguments: &[&str]) -> Result<()> {
    cross::set_up()?;
    cross::cargo_for(if os == "macos" { cross::MACOS } else { cross::WINDOWS }, task)?
        .args(arguments)
        .run()
}

/// The quickest come first.
fn lint(packages: &[&str]) -> Result<()> {
    cargo(&["fmt", "--all", "--check"]).run()?;
    for script in ["lint", "check", "test"] {
        npm(&["run", script]).run()?;
    }
    if cfg!(target_os = "linux") {
        Command::new(setup::lab_tools()?.join("actionlint/bin/actionlint"))
            .current_dir(workspace())
            .run()?;
        let mut deny = Command::new(setup::lab_tools()?.join("cargo-deny/bin/cargo-deny"));
        deny.args(["check", "--hide-inclusion-graph", "licenses", "bans", "sources"])
            .current_dir(workspace())
            .run()?;
    }
    cargo(&["clippy"]).args(packages).args(["--all-targets", "--", "--deny", "warnings"]).run()
}

/// Builds Clearway's two programs and these others. The tray app's build script builds the UI.
pub(crate) fn build(options: &[&str], others: &[&str]) -> Result<()> {
    let programs = ["clearway", "clearway-desktop"].iter().chain(others);
    let mut build = cargo(&["build", "--workspace"]);
    build.args(options).args(programs.flat_map(|name| ["--bin", name])).run()
}
