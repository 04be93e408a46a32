//! `cargo xtask`: each task first installs whatever it needs.

mod cross;
mod fuzz;
mod isolate;
mod package;
mod process;
mod setup;
mod tasks;

use std::env;
use std::process::ExitCode;

use anyhow::{Result, bail};

const USAGE: &str = "\
cargo xtask run [ARGUMENT..]          start the tray app
cargo xtask test [--full] [FILTER]    linters and tests; with a filter, only the tests it names
cargo xtask bench [--debug] [NAME]    measure a release build in the lab
cargo xtask fuzz [RUNS]               fuzz each parser, a million times unless RUNS is given
cargo xtask package [--debug] [OS]    the installers for this OS, or from Linux for `windows`
cargo xtask cross OS TASK [ARG..]     a cargo task for `windows` or `macos`, from Linux
cargo xtask lab [STEP..] [-- LINE]    a shell on the lab's laptop; `lab help` there lists the steps";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match dispatch(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["run", rest @ ..] => tasks::run(rest),
        ["test", rest @ ..] => {
            let (full, filter) = flag_and_name("--full", rest)?;
            tasks::test(full, filter)
        }
        ["bench", rest @ ..] => {
            let (debug, name) = flag_and_name("--debug", rest)?;
            tasks::bench(debug, name)
        }
        ["package", rest @ ..] => {
            let (debug, os) = flag_and_name("--debug", rest)?;
            package::make(os.unwrap_or(env::consts::OS), debug).map(drop)
        }
        ["fuzz"] => fuzz::run("1000000", 600, None),
        ["fuzz", runs] => fuzz::run(runs, 600, None),
        ["lab", rest @ ..] => tasks::lab(rest),
        ["cross", os @ ("windows" | "macos"), task, rest @ ..] => tasks::cross(os, task, rest),
        [isolate::TASK, program, rest @ ..] => isolate::run_test(program, rest),
        [] | ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        [other, ..] => bail!("there is no task `{other}`\n{USAGE}"),
    }
}

/// Reads an optional `flag` and an optional name, in either order.
fn flag_and_name<'a>(flag: &str, arguments: &[&'a str]) -> Result<(bool, Option<&'a str>)> {
    let (flags, names): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|&&word| word == flag);
    match names[..] {
        [] => Ok((!flags.is_empty(), None)),
        [name] if !name.starts_with('-') => Ok((!flags.is_empty(), Some(name))),
        _ => bail!("did not expect `{}`\n{USAGE}", names.join(" ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_flag_is_not_taken_for_a_filter() {
        assert_eq!(flag_and_name("--full", &["vpn", "--full"]).unwrap(), (true, Some("vpn")));
        assert_eq!(flag_and_name("--full", &[]).unwrap(), (false, None));
        assert!(flag_and_name("--full", &["--ful"]).is_err());
        assert!(flag_and_name("--full", &["a", "b"]).is_err());
    }
}
