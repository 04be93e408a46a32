//! Files that set variables: `/etc/environment`, and as much of a shell's start-up files as can be read
//! without running them.

use std::collections::HashMap;
use std::path::Path;

use clearway_core::proxy::Vars;
use clearway_core::text::{assignment, env_assignment};

use crate::system_proxy::{Source, SourceConfig};

/// Reads `/etc/environment` as pam_env does: `export` is allowed, `#` starts a comment anywhere, and
/// nothing is expanded.
pub fn etc_environment(file: &Path, text: &str) -> SourceConfig {
    let mut vars = Vars::default();
    let mut lines = HashMap::new();
    // Not `lines()`, which would hide the carriage return that pam_env leaves in the value.
    for (number, line) in (1..).zip(text.split('\n')) {
        // pam_env ignores a line with a space before the `=`.
        if let Some((name, value)) = env_assignment(line)
            && line.contains(&format!("{name}="))
        {
            vars.set(name, unquoted(without_comment(value)));
            lines.insert(name, number);
        }
    }
    SourceConfig::from_vars(Source::EtcEnvironment, &vars)
        .located(|name| Some((file.to_owned(), *lines.get(name)?)))
}

/// A `#` in a password stays, so that it is reported as the mistake and the rest is still masked.
fn without_comment(value: &str) -> &str {
    match value.split_once('#') {
        Some((head, tail)) if head.ends_with([' ', '\t']) || !tail.contains('@') => head.trim_end(),
        _ => value,
    }
}

fn unquoted(value: &str) -> &str {
    value.strip_prefix(['"', '\'']).map_or(value, |rest| rest.trim_end_matches(['"', '\'']))
}

/// The last line of a bash, zsh or fish script that assigns to `name`.
pub fn line_setting(script: &str, name: &str) -> Option<usize> {
    let assigns = |line: &str| {
        let words = words(line);
        let mut operands = words.iter().filter(|word| !word.starts_with('-')).peekable();
        while let Some(&word) = operands.next() {
            let is_fish =
                word == "set" && operands.peek() == Some(&&name) && !words.contains(&"-e");
            if is_fish || assignment(word).is_some_and(|(left, _)| left == name) {
                return true;
            }
        }
        false
    };
    (1..).zip(script.lines()).filter(|(_, line)| assigns(line)).map(|(number, _)| number).last()
}

/// The files that a script reads with `source` or `.`, where their paths are plain to see.
pub fn sourced(script: &str, home: &Path) -> Vec<std::path::PathBuf> {
    let path = |word: &str| {
        let word = word.replace(['"', '\''], "");
        let in_home =
            ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
        let path = in_home.or(word.starts_with('/').then_some(word.as_str()))?;
        (!path.contains(['$', '*', '(', '`'])).then(|| home.join(path))
    };
    let in_line = |line| {
        let words = words(line);
        let pairs = words.windows(2).filter(|pair| matches!(pair[0], "source" | "." | "\\."));
        pairs.filter_map(|pair| path(pair[1])).collect::<Vec<_>>()
    };
    script.lines().flat_map(in_line).collect()
}

fn words(line: &str) -> Vec<&str> {
    let words = line.split([' ', '\t', ';']).filter(|word| !word.is_empty());
    words.take_while(|word| !word.starts_with('#')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_etc_environment_without_a_shell() {
        let text = "#https_proxy=old:1\nexport http_proxy=\"http://p:1\" # ask it@corp\n\
                    https_proxy=$http_proxy\nno_proxy='a.test'\nall_proxy=al:hun#ter2@p:1";
        let found = etc_environment(Path::new("environment"), text);
        let urls: Vec<_> = found.rows().map(|row| row.url).collect();
        assert_eq!(urls, ["$http_proxy", "http://p:1", "al:****@p:1"]);
        assert_eq!(found.bypass().portable(), ["a.test", ".a.test"]);
        let lines: Vec<_> = found.problems().iter().map(|problem| problem.line).collect();
        assert_eq!(lines, [Some(3), Some(5)]);
    }

    #[test]
    fn finds_the_line_that_sets_a_variable() {
        for (script, line) in [
            ("A=1\nexport B=2 A=3\n# A=4\necho $A # A=5", Some(2)),
            ("set -gx A 1\nset -e A\nset -gx B A", Some(1)),
            ("MY_A=1\nunset A", None),
        ] {
            assert_eq!(line_setting(script, "A"), line, "{script}");
        }
    }

    #[test]
    fn follows_plain_paths_only() {
        let script = "[ -f ~/.a ] && . ~/.a\nsource \"$HOME/b\"; . /etc/c\n. $DIR/d\n# . ~/e";
        assert_eq!(sourced(script, Path::new("/h")), ["/h/.a", "/h/b", "/etc/c"].map(Path::new));
    }
}
