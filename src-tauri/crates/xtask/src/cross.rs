//! Cross-compiling from Linux: lints for Windows and macOS, and Windows programs to run under Wine.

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

/// Selects the packages that build on every OS. The lab and the fuzzer need Linux.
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

/// Builds `clearway.exe` and the tests, and returns the test programs' paths. The tray app's tests are
/// left out, because they cover no Windows code and would double the build time.
pub(crate) fn build_for_wine() -> Result<Vec<String>> {
    let headless = |task| -> Result<Command> {
        let mut command = cargo_for(WINDOWS, task)?;
        command.args(PORTABLE).args(["--exclude", "clearway-desktop", "--exclude", "xtask"]);
        command.arg("--tests");
        Ok(command)
    };
    headless("build")?.arg("--bins").run()?;
    let listed = headless("test")?
        .arg("--config")
        .arg(format!("target.{WINDOWS}.runner = 'echo'"))
        .read()?;
    let programs: Vec<_> = listed.lines().map(str::to_owned).collect();
    ensure!(!programs.is_empty(), "Cargo listed no test programs for Windows.");
    Ok(programs)
}

/// A cargo command for another OS. If rustup has no standard library for that OS, the command builds one.
pub(crate) fn cargo_for(target: &str, task: &str) -> Result<Command> {
    let installed = sysroot()?;
    let mut command = cargo(&[task, "--target", target]);
    if !installed.join("lib/rustlib").join(target).exists() {
        let programs = toolchain_with_sources(&installed)?.join("bin");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&path)))?;
        // The agent aborts on a panic, and is all that is built for another Linux.
        let library =
            if target.contains("linux") { "-Zbuild-std=std,panic_abort" } else { "-Zbuild-std" };
        command = cargo_at(programs.join("cargo").as_ref(), &[task, "--target", target, library]);
        command.env("PATH", path).env("RUSTC", programs.join("rustc")).env("RUSTC_BOOTSTRAP", "1");
        // rustc takes its sysroot from where its library is, and `cargo run` has pointed this at the original.
        command.env_remove("LD_LIBRARY_PATH");
    }
    // A separate folder, or native and cross builds would keep rebuilding each other's macros and build scripts.
    command.env("CARGO_TARGET_DIR", build_folder("cross")?);
    command.env("CC_aarch64_apple_darwin", script("no-compiler.sh"));
    if target == MACOS {
        // Linux lacks Apple's GSS headers, but MIT's declare the same functions.
        command.env("LIBGSSAPI_IMPL", "mit").env(
            "BINDGEN_EXTRA_CLANG_ARGS_aarch64_apple_darwin",
            format!("--target={}-linux-gnu", env::consts::ARCH),
        );
    }
    Ok(command)
}

/// The folder that holds the Windows programs of a cargo profile.
pub(crate) fn windows_folder(profile: &str) -> Result<PathBuf> {
    Ok(build_folder("cross")?.join(WINDOWS).join(profile))
}

pub(crate) fn sysroot() -> Result<PathBuf> {
    Ok(Command::new("rustc").args(["--print", "sysroot"]).read()?.trim().into())
}

/// Adds conda-forge's `rust-src` to a copy of the developer's toolchain, so that the original is not modified.
fn toolchain_with_sources(installed: &Path) -> Result<PathBuf> {
    let printed = Command::new("rustc").arg("--version").read()?;
    let version = printed.split(' ').nth(1).context("Cannot read rustc's version")?;
    let copy = setup::lab_tools()?.join(format!("rust-{version}"));
    if !copy.join("bin/rustc").exists() {
        setup::install_from_conda(&copy, &[&format!("rust-src={version}")], false)?;
        Command::new("cp")
            .args(["-a", "--reflink=auto"])
            .args([installed.join("lib"), installed.join("bin")])
            .arg(&copy)
            .run()?;
    }
    Ok(copy)
}
