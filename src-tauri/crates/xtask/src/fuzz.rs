//! Runs libFuzzer on each target of `tests/fuzz`. None of them uses the network or writes files.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::process::{Run, build_folder, cargo, script, workspace};

/// Fuzzes each target for `runs` inputs or `seconds`, whichever comes first.
///
/// With a seed, each run tries the same inputs. Without one, it continues from the corpus of earlier runs.
pub(crate) fn run(runs: &str, seconds: u32, seed: Option<&str>) -> Result<()> {
    let mut build = cargo(&[
        "build",
        "--workspace",
        "--bin",
        "fuzz",
        "--features",
        "clearway-fuzz/libfuzzer-sys",
    ]);
    build.env("RUSTC_WORKSPACE_WRAPPER", script("instrument.sh")).run()?;
    for inputs in fs::read_dir(workspace().join("tests/fuzz/inputs"))? {
        let inputs = inputs?;
        let corpus = build_folder("fuzz")?.join(seed.unwrap_or("lasting")).join(inputs.file_name());
        if seed.is_some() && corpus.exists() {
            fs::remove_dir_all(&corpus)?;
        }
        fs::create_dir_all(&corpus)?;
        eprintln!("Fuzzing {}", inputs.file_name().display());
        let mut fuzzer = Command::new(build_folder("debug")?.join("fuzz"));
        fuzzer.env("CLEARWAY_LAB_FUZZ", inputs.file_name()).args([&corpus, &inputs.path()]);
        fuzzer
            .args([format!("-runs={runs}"), format!("-artifact_prefix={}-", corpus.display())])
            .args(seed.map(|seed| format!("-seed={seed}")));
        fuzzer
            .arg(format!("-max_total_time={seconds}"))
            .args(["-max_len=1024", "-timeout=60", "-verbosity=0", "-print_funcs=0"])
            .run()?;
    }
    Ok(())
}
