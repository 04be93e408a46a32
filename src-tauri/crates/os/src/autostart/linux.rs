//! Linux: XDG autostart entries, and a user service for systemd.

use std::path::Path;

use super::{AutostartEntry, command};
use crate::paths::Paths;

/// Starts the tray with no window, and the tray starts the background service.
pub fn tray(paths: &Paths, program: &Path) -> AutostartEntry {
    desktop_entry(paths, "", program, &["--hidden"])
}

/// Both kinds, since a desktop may run without systemd, and a login without a desktop. Whichever
/// starts second finds the service running, and ends.
pub fn service(paths: &Paths, program: &Path, arguments: &[&str]) -> Vec<AutostartEntry> {
    let (name, units) = (paths.instance(), paths.config_home.join("systemd/user"));
    let word = |word: &String| format!("{word:?}").replace('%', "%%").replace('$', "$$");
    let words: Vec<_> = command(paths, program, arguments).iter().map(word).collect();
    let service = format!(
        "[Unit]\nDescription=Clearway's engine and relay\nConditionFileIsExecutable={}\n\n\
         [Service]\nExecStart={}\nSuccessExitStatus=2\n",
        program.to_string_lossy().replace('%', "%%"),
        words.join(" "),
    );
    vec![
        desktop_entry(paths, "-engine", program, arguments),
        AutostartEntry { path: units.join(format!("{name}.service")), text: service },
        AutostartEntry {
            path: units.join(format!("default.target.d/{name}.conf")),
            text: format!("[Unit]\nWants={name}.service\n"),
        },
    ]
}

fn desktop_entry(
    paths: &Paths,
    suffix: &str,
    program: &Path,
    arguments: &[&str],
) -> AutostartEntry {
    let words: Vec<_> = command(paths, program, arguments).iter().map(|w| quoted(w)).collect();
    AutostartEntry {
        path: paths.config_home.join(format!("autostart/{}{suffix}.desktop", paths.instance())),
        // With TryExec, an entry that outlives the program does nothing.
        text: format!(
            "[Desktop Entry]\nType=Application\nName=Clearway\nExec={}\nTryExec={}\n",
            words.join(" "),
            escaped(&program.to_string_lossy()),
        ),
    }
}

/// A word of `Exec` is quoted first, and then escaped as any value is.
fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return word.to_owned();
    }
    let inner =
        "\\\"`$".chars().fold(word.to_owned(), |word, c| word.replace(c, &format!("\\{c}")));
    escaped(&format!("\"{}\"", inner.replace('%', "%%")))
}

fn escaped(value: &str) -> String {
    value.replace('\\', "\\\\").replace('\n', "\\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_one_word_whatever_it_holds() {
        assert_eq!(quoted("/usr/bin/clearway"), "/usr/bin/clearway");
        assert_eq!(quoted("/my apps/$1 100%"), r#""/my apps/\\$1 100%%""#);
    }
}
