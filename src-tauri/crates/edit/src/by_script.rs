//! Reads and replaces files through `sh`, with only the tools that BusyBox has too.
//!
//! Content travels inside the script, on standard input, so no process list shows it.

use std::path::{Path, PathBuf};

use clearway_core::shell::quote;

use crate::file::Content;
use crate::{Error, FileState, Location};

/// Lower than the limit for local files, because each byte takes up to four characters in a script.
const MAX_BYTES: usize = 2 << 20;
/// A login's banner may come first.
const START: &str = "clearway-answer";
const HEX: &str = "hex() { od -An -v -tx1 \"$1\" | tr -d ' \\n'; }";

/// Runs a script at `location`, and gives what it printed.
pub type Run<'r> = &'r dyn Fn(&str) -> Result<String, Error>;

pub fn read(run: Run<'_>, location: &Location, path: &Path) -> Result<FileState, Error> {
    let script = format!(
        r#"{HEX}
file={}
if [ -L "$file" ]; then file=$(readlink -f "$file") || exit; fi
echo {START}; echo "$file"
if [ ! -e "$file" ]; then echo absent
elif [ ! -f "$file" ] || [ "$(wc -c <"$file")" -gt {MAX_BYTES} ]; then echo unfit
else echo "=$(hex "$file")"; fi
while file=${{file%/*}} && [ -n "$file" ] && [ ! -d "$file" ]; do echo "$file"; done
"#,
        quoted(path)
    );
    let printed = run(&script)?;
    let mut lines = output_lines(&printed);
    let unsupported = || {
        let cause = std::io::Error::other("it is not a regular file of at most 2 MiB");
        Error::io("read", &location.name_of(path))(cause)
    };
    let (resolved, content) =
        lines.next().zip(lines.next()).ok_or_else(|| unexpected_output(location))?;
    let content = match content.strip_prefix('=') {
        Some(digits) => Some(hex::decode(digits).map_err(|_| unexpected_output(location))?),
        None if content == "absent" => None,
        None => return Err(unsupported()),
    };
    let missing_folders = lines.filter(|line| line.starts_with('/')).map(PathBuf::from).collect();
    Ok(FileState { path: resolved.into(), content, missing_folders })
}

/// A new file in a user's home is owner-only. Elsewhere all may read it, since services that are not
/// root's may have to. A new script is executable. A file with several hard links is written in place, as local ones are.
pub fn compare_and_swap(
    run: Run<'_>,
    location: &Location,
    path: &Path,
    from: &Content,
    to: &Content,
) -> Result<(), Error> {
    let unchanged = match from {
        Some(old) => format!(r#"[ -f "$file" ] && [ "$(hex "$file")" = '{}' ]"#, hex::encode(old)),
        None => r#"[ ! -e "$file" ]"#.to_owned(),
    };
    let (prepare, finish) = match to {
        Some(bytes) => (
            format!(
                r#"mkdir -p "${{file%/*}}"
if [ -f "$file" ]; then cp -p "$file" "$new"; fi
printf '{}' >"$new"{}"#,
                octal(bytes),
                if from.is_none() && bytes.starts_with(b"#!") {
                    r#"; chmod +x "$new""#
                } else {
                    ""
                }
            ),
            format!(
                r#"set -- $(ls -ld "$file" 2>/dev/null)
if [ "${{2:-1}}" -gt 1 ]; then
    trap '' HUP INT TERM
    cat "$new" 1<>"$file"
    dd if=/dev/null of="$file" bs=1 seek={} 2>/dev/null
else mv -f "$new" "$file"; fi"#,
                bytes.len()
            ),
        ),
        None => (String::new(), r#"rm -f "$file""#.to_owned()),
    };
    let umask = if matches!(location, Location::Distro { .. }) { "077" } else { "022" };
    let script = format!(
        r#"set -ef; umask {umask}; {HEX}
file={}
new=${{file%/*}}/.${{file##*/}}.clearway
trap 'rm -f "$new"' EXIT
{prepare}
echo {START}
if {unchanged}; then {finish}; echo written; else echo changed; fi
"#,
        quoted(path)
    );
    match output_lines(&run(&script)?).next() {
        Some("written") => Ok(()),
        Some("changed") => Err(Error::Changed(location.name_of(path))),
        _ => Err(unexpected_output(location)),
    }
}

pub fn remove_if_empty(run: Run<'_>, folder: &Path) -> Result<(), Error> {
    run(&format!("rmdir {} 2>/dev/null || :\n", quoted(folder))).map(drop)
}

fn output_lines(printed: &str) -> impl Iterator<Item = &str> {
    printed.lines().skip_while(|line| !line.ends_with(START)).skip(1)
}

fn unexpected_output(location: &Location) -> Error {
    Error::unreachable(location, "its shell printed something unexpected")
}

fn quoted(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

/// A format for `printf` that prints these bytes.
fn octal(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| {
        if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03o}") }
    };
    bytes.iter().map::<String, _>(escape).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::Command;

    use super::*;

    #[test]
    fn any_bytes_and_any_name_survive_dash_bash_and_busybox() {
        for shell in [&["dash"][..], &["bash"], &["busybox", "sh"]] {
            let run = |script: &str| {
                let output = Command::new(shell[0]).args(&shell[1..]).args(["-c", script]).output();
                Ok(format!("Welcome!{}", String::from_utf8(output.unwrap().stdout).unwrap()))
            };
            let (folder, location) = (tempfile::tempdir().unwrap(), Location::Root);
            let path = folder.path().join("it's $(new)/a %s");
            let found = read(&run, &location, &path).unwrap();
            assert_eq!(
                (found.content, found.missing_folders),
                (None, vec![path.parent().unwrap().into()])
            );

            let bytes = Some((0..=255).chain(*b"-n %s \\n12").collect::<Vec<u8>>());
            compare_and_swap(&run, &location, &path, &None, &bytes).unwrap();
            assert!(matches!(
                compare_and_swap(&run, &location, &path, &None, &None),
                Err(Error::Changed(_))
            ));
            let link = folder.path().join("link");
            symlink(&path, &link).unwrap();
            let found = read(&run, &location, &link).unwrap();
            assert_eq!((&found.path, &found.content), (&path, &bytes));

            fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
            compare_and_swap(&run, &location, &path, &bytes, &Some(Vec::new())).unwrap();
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);

            let other_name = folder.path().join("hard link");
            fs::hard_link(&path, &other_name).unwrap();
            for (from, to) in [("", "longer"), ("longer", "less"), ("less", "")] {
                compare_and_swap(&run, &location, &path, &Some(from.into()), &Some(to.into()))
                    .unwrap();
                assert_eq!(fs::read_to_string(&other_name).unwrap(), to);
            }
            compare_and_swap(&run, &location, &path, &Some(Vec::new()), &None).unwrap();
            remove_if_empty(&run, path.parent().unwrap()).unwrap();
            assert!(!path.parent().unwrap().exists());

            let home = Location::Distro { name: "Ubuntu".into(), exec: Vec::new() };
            for (location, name, expected) in
                [(&location, "etc", [0o755, 0o644]), (&home, "home", [0o700, 0o600])]
            {
                let paths = [folder.path().join(name), folder.path().join(name).join("new")];
                compare_and_swap(&run, location, &paths[1], &None, &bytes).unwrap();
                let mode =
                    |path: &PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
                assert_eq!(paths.each_ref().map(mode), expected);

                let script = paths[0].join("script");
                compare_and_swap(&run, location, &script, &None, &Some("#!/bin/sh".into()))
                    .unwrap();
                assert_eq!(mode(&script), expected[0]);
            }
        }
    }
}
