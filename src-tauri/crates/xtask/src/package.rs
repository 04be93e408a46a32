//! Makes the installers from `installers/`.

use std::env::consts::OS;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::process::{Run, as_root, build_folder, cargo, script, workspace};
use crate::{cross, setup, tasks};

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
    tasks::build(options, &[])?;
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
            let for_distros = std::env::var_os("CLEARWAY_LINUX_PROGRAM").map(PathBuf::from);
            windows_setup(&programs, for_distros, &output, debug)?;
        }
        _ => bail!("packages for `{os}` cannot be made on {OS}"),
    }
    println!("The packages are in {}", output.display());
    Ok(output)
}

/// Everything that the scenarios of `full::installers` install.
pub(crate) fn prepare_trials() -> Result<()> {
    make("windows", true)?;
    let output = make("linux", true)?;
    let deb = fs::read_dir(&output)?
        .flatten()
        .map(|entry| entry.path())
        .find(|file| file.extension().is_some_and(|end| end == "deb"));
    as_root("sh")?
        .arg(script("clean-root.sh"))
        .arg(setup::lab_tools()?.join("debian"))
        .arg(deb.context("finding the deb")?)
        .run()?;

    let mut install = cargo(&["install", "--debug", "--locked", "--force", "--git"]);
    install.arg(format!("file://{}", workspace().display())).args(["clearway", "clearway-desktop"]);
    install
        .arg("--root")
        .arg(output.join("from-git"))
        .arg("--target-dir")
        .arg(build_folder("from-git")?)
        .run()
}

fn windows_setup(
    programs: &Path,
    for_distros: Option<PathBuf>,
    output: &Path,
    debug: bool,
) -> Result<()> {
    let setup = output.join(format!("clearway-{VERSION}-setup.exe"));
    let mut makensis = Command::new("makensis");
    makensis
        .args(["-V2", "-WX"])
        .arg(format!("-DVERSION={VERSION}"))
        .args(debug.then_some("-DUNCOMPRESSED"));
    let files = [
        ("PROGRAMS", Some(programs.to_owned())),
        ("OUTPUT", Some(setup)),
        ("LINUX_PROGRAM", for_distros),
    ];
    for (name, file) in files.into_iter().filter_map(|(name, file)| Some((name, file?))) {
        ensure!(name == "OUTPUT" || file.exists(), "{} is missing", file.display());
        makensis.arg(format!("-D{name}={}", file.display()));
    }
    makensis.arg(workspace().join("installers").join("windows").join("setup.nsi")).run()
}
