//! Makes the installers from `installers/`.

use std::env::consts::OS;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::process::{Run, as_root, build_folder, build_programs, cargo, script, workspace};
use crate::{agent, cross, setup};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Release builds go in `target/packages`, and debug builds in `target/debug/packages`.
pub(crate) fn make(os: &str, debug: bool) -> Result<PathBuf> {
    setup::app()?;
    setup::packaging()?;
    let (profile, options): (_, &[&str]) =
        if debug { ("debug", &[]) } else { ("release", &["--release"]) };
    let (programs, output) =
        (build_folder(profile)?, build_folder(if debug { "debug/packages" } else { "packages" })?);
    fs::create_dir_all(&output)?;
    build_programs(options, &[])?;
    agent::provide_all(profile)?;
    match (OS, os) {
        ("linux", "linux") | ("macos", "macos") => {
            Command::new("sh")
                .arg(format!("installers/{os}/build.sh"))
                .args([&programs, &output])
                .arg(VERSION)
                .current_dir(workspace())
                .run()?;
        }
        ("linux", "windows") => {
            cross::set_up()?;
            let bins = ["--bin", "clearway", "--bin", "clearway-desktop"];
            cross::cargo_for(cross::WINDOWS, "build")?
                .args(cross::PORTABLE)
                .args(bins)
                .args(options)
                .run()?;
            windows_setup(
                &cross::windows_folder(profile)?,
                Some(programs.join("clearway")),
                &output,
                debug,
            )?;
        }
        ("windows", "windows") => {
            let linux_program = std::env::var_os("CLEARWAY_LINUX_PROGRAM").map(PathBuf::from);
            windows_setup(&programs, linux_program, &output, debug)?;
        }
        _ => bail!("Packages for `{os}` cannot be built on {OS}."),
    }
    println!("The packages are in {}", output.display());
    Ok(output)
}

/// Builds everything that the scenarios of `full::installers` install.
pub(crate) fn build_for_tests() -> Result<()> {
    make("windows", true)?;
    let output = make("linux", true)?;
    let deb = fs::read_dir(&output)?
        .flatten()
        .map(|entry| entry.path())
        .find(|file| file.extension().is_some_and(|end| end == "deb"));
    as_root("sh")?
        .arg(script("clean-root.sh"))
        .arg(setup::lab_tools()?.join("debian"))
        .arg(deb.context("The build produced no .deb file")?)
        .run()?;

    let mut install = cargo(&["install", "--debug", "--locked", "--force", "--git"]);
    install.arg(format!("file://{}", workspace().display())).args([
        "clearway",
        "clearway-agent",
        "clearway-desktop",
    ]);
    install
        .arg("--root")
        .arg(output.join("from-git"))
        .arg("--target-dir")
        .arg(build_folder("from-git")?)
        .run()
}

fn windows_setup(
    programs: &Path,
    linux_program: Option<PathBuf>,
    output: &Path,
    debug: bool,
) -> Result<()> {
    let setup = output.join(format!("clearway-{VERSION}-setup.exe"));
    let mut makensis = Command::new("makensis");
    makensis.args(["-V2", "-WX"]).arg(format!("-DVERSION={VERSION}"));
    makensis.arg(format!("-DPROGRAMS={}", programs.display()));
    makensis.arg(format!(
        "-DAGENTS={}",
        build_folder(if debug { "debug" } else { "release" })?.display()
    ));
    makensis.arg(format!("-DOUTPUT={}", setup.display()));
    if debug {
        makensis.arg("-DUNCOMPRESSED");
    }
    if let Some(file) = linux_program {
        ensure!(file.exists(), "The Linux program for WSL, {}, does not exist.", file.display());
        makensis.arg(format!("-DLINUX_PROGRAM={}", file.display()));
    }
    makensis.arg(workspace().join("installers").join("windows").join("setup.nsi")).run()
}
