//! How to write text so that a shell takes it as text.

use std::path::Path;

use clearway_core::shell::{self, Shell};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// bash, zsh, and whichever `sh` reads ~/.profile.
    Posix,
    Fish,
}

impl Syntax {
    pub(super) const ALL: [Self; 2] = [Self::Posix, Self::Fish];

    pub(super) fn of(shell: Shell) -> Self {
        match shell {
            Shell::Bash | Shell::Zsh => Self::Posix,
            Shell::Fish => Self::Fish,
        }
    }

    pub(super) fn quote(self, text: &str) -> String {
        match self {
            Self::Posix => shell::quote(text),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
        }
    }

    /// Starts with `~` where it can, since people share their start-up files between machines.
    pub(super) fn path(self, path: &Path, home: &Path) -> String {
        let (start, rest) = path.strip_prefix(home).map_or(("", path), |rest| ("~/", rest));
        let rest = rest.to_string_lossy();
        match rest.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
            true => format!("{start}{rest}"),
            false => format!("{start}{}", self.quote(&rest)),
        }
    }

    /// A variable's value, or nothing if it is not set.
    pub(super) fn reference(self, name: &str) -> String {
        match self {
            Self::Posix => format!("\"${{{name}-}}\""),
            Self::Fish => format!("\"${name}\""),
        }
    }

    pub(super) fn export(self, name: &str, word: &str) -> String {
        match self {
            Self::Posix => format!("export {name}={word}\n"),
            Self::Fish => format!("set -gx {name} {word}\n"),
        }
    }

    pub(super) fn unset(self, name: &str) -> String {
        match self {
            Self::Posix => format!("unset {name}\n"),
            Self::Fish => format!("set -eg {name}\n"),
        }
    }
}
