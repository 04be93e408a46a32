//! Windows and macOS from Linux: both are linted, and Windows's programs are built and run under Wine.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::{Run, build_folder, cargo, cargo_at, script};
use crate::setup;

pub(crate) const WINDOWS: &str = "x86_64-pc-windows-gnu";
pub(crate) const MACOS: &str = "aarch64-apple-darwin";
const PACKAGES: &str = include_str!("../packages/cross.txt");

pub(crate) fn set_up() -> Result<()> {
    setup::debian_packages(PACKAGES)?;
    let library = setup::lab_tools()?.join("wine/bcryptprimitives.dll");
    if library.exists() {
        return Ok(());
    }
    std::fs::create_dir_all(library.with_file_name(""))?;
    let mut compiler = Command::new("x86_64-w64-mingw32-gcc");
    compiler
        .arg("-shared")
        .arg("-o")
        .arg(library)
        .arg(script("random-for-wine.c"))
        .arg("-lbcrypt")
        .run()
}

/// All packages that are meant for other systems: the lab is Linux's alone.
pub(crate) const PORTABLE: [&str; 5] =
    ["--workspace", "--exclude", "clearway-tests", "--exclude", "clearway-fuzz"];

pub(crate) fn lint() -> Result<()> {
    for target in [WINDOWS, MACOS] {
        cargo_for(target, "clippy")?
            .args(PORTABLE)
            .args(["--all-targets", "--", "--deny", "warnings"])
            .run()?;
    }
    Ok(())
}

/// Builds `clearway.exe` and the tests, and gives the tests' programs. The tray's are left out, since
/// they hold nothing of Windows's and would double the time.
pub(crate) fn build_for_wine() -> Result<Vec<String>> {
    let headless = |task| {
        anyhow::Ok({
            let mut command = cargo_for(WINDOWS, task)?;
            command.args(PORTABLE).args([
                "--exclude",
                "clearway-desktop",
                "--exclude",
                "xtask",
                "--tests",
            ]);
            command
        })
    };
    headless("build")?.arg("--bins").run()?;
    let listed = headless("test")?
        .arg("--config")
        .arg(format!("target.{WINDOWS}.runner = 'echo'"))
        .read()?;
    let programs: Vec<_> = listed.lines().map(str::to_owned).collect();
    ensure!(!programs.is_empty(), "cargo has named no test program for Windows");
    Ok(programs)
}

/// A cargo command for another OS. Without that OS's standard library, it builds one.
pub(crate) fn cargo_for(target: &str, task: &str) -> Result<Command> {
    let own = sysroot()?;
    let mut command = cargo(&[task, "--target", target]);
    if !own.join("lib/rustlib").join(target).exists() {
        let programs = toolchain_with_sources(&own)?.join("bin");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&path)))?;
        command =
            cargo_at(programs.join("cargo").as_ref(), &[task, "--target", target, "-Zbuild-std"]);
        command.env("PATH", path).env("RUSTC", programs.join("rustc")).env("RUSTC_BOOTSTRAP", "1");
        // rustc takes its sysroot from where its library is, and `cargo run` has pointed this at the original.
        command.env_remove("LD_LIBRARY_PATH");
    }
    // Apart, or each build would redo the other's macros and build scripts.
    command.env("CARGO_TARGET_DIR", build_folder("cross")?);
    command.env("CC_aarch64_apple_darwin", script("no-compiler.sh"));
    if target == MACOS {
        // Apple's GSS headers are not here, and MIT's declare the same calls.
        command.env("LIBGSSAPI_IMPL", "mit").env(
            "BINDGEN_EXTRA_CLANG_ARGS_aarch64_apple_darwin",
            format!("--target={}-linux-gnu", env::consts::ARCH),
        );
    }
    Ok(command)
}

/// Where Windows's programs of a cargo profile go.
pub(crate) fn windows_folder(profile: &str) -> Result<PathBuf> {
    Ok(build_folder("cross")?.join(WINDOWS).join(profile))
}

pub(crate) fn sysroot() -> Result<PathBuf> {
    Ok(Command::new("rustc").args(["--print", "sysroot"]).read()?.trim().into())
}

/// A copy of the developer's toolchain beside conda-forge's `rust-src`, so that theirs stays as it is.
fn toolchain_with_sources(own: &Path) -> Result<PathBuf> {
    let printed = Command::new("rustc").arg("--version").read()?;
    let version = printed.split(' ').nth(1).context("reading rustc's version")?;
    let copy = setup::lab_tools()?.join(format!("rust-{version}"));
    if !copy.join("bin/rustc").exists() {
        setup::install_from_conda(&copy, &[&format!("rust-src={version}")], false)?;
        Command::new("cp")
            .args(["-a", "--reflink=auto"])
            .args([own.join("lib"), own.join("bin")])
            .arg(&copy)
            .run()?;
    }
    Ok(copy)
}
