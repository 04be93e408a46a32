//! How to write text so that a shell takes it as text.

use std::path::{MAIN_SEPARATOR, Path};

use clearway_core::shell::{self, Shell};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// bash, zsh, and whichever `sh` reads ~/.profile.
    Posix,
    Fish,
    PowerShell,
}

impl Syntax {
    pub(super) const ALL: [Self; 3] = [Self::Posix, Self::Fish, Self::PowerShell];

    pub(super) fn of(shell: Shell) -> Self {
        match shell {
            Shell::Bash | Shell::Zsh => Self::Posix,
            Shell::Fish => Self::Fish,
            Shell::Powershell => Self::PowerShell,
        }
    }

    pub(super) fn quote(self, text: &str) -> String {
        match self {
            Self::Posix => shell::quote(text),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            Self::PowerShell => for_powershell(text),
        }
    }

    /// Starts with `~` where it can, since people share their start-up files between machines.
    pub(super) fn path(self, path: &Path, home: &Path) -> String {
        let (start, rest) = path.strip_prefix(home).map_or(("", path), |rest| ("~/", rest));
        let rest = rest.to_string_lossy().replace(MAIN_SEPARATOR, "/");
        if self == Self::PowerShell {
            return format!("({}{})", start.replace("~/", "$HOME + '/' + "), self.quote(&rest));
        }
        let is_plain = rest.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        format!("{start}{}", if is_plain { rest } else { self.quote(&rest) })
    }

    /// A variable's value, or nothing if it is not set.
    pub(super) fn reference(self, name: &str) -> String {
        match self {
            Self::Posix => format!("\"${{{name}-}}\""),
            Self::Fish => format!("\"${name}\""),
            Self::PowerShell => format!("$env:{name}"),
        }
    }

    /// The value that a record holds after its `+`.
    pub(super) fn recorded(self, record: &str) -> String {
        match self {
            Self::Posix => format!("\"${{{record}#+}}\""),
            Self::Fish => format!("(string sub -s 2 -- \"${record}\" | string collect)"),
            Self::PowerShell => format!("$env:{record}.Substring(1)"),
        }
    }

    pub(super) fn export(self, name: &str, word: &str) -> String {
        match self {
            Self::Posix => format!("export {name}={word}\n"),
            Self::Fish => format!("set -gx {name} {word}\n"),
            Self::PowerShell => format!("$env:{name} = {word}\n"),
        }
    }

    pub(super) fn unset(self, name: &str) -> String {
        match self {
            Self::Posix => format!("unset {name}\n"),
            Self::Fish => format!("set -eg {name}\n"),
            Self::PowerShell => format!("Remove-Item Env:{name} -ErrorAction Ignore\n"),
        }
    }
}

/// Always one line of ASCII: Windows PowerShell reads a script in the local code page, and ends a string at a curly quote too.
fn for_powershell(text: &str) -> String {
    let is_plain = |unit: u16| (0x20..0x7f).contains(&unit);
    if text.encode_utf16().all(is_plain) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = |unit: u16| match char::from_u32(unit.into()) {
        Some(plain) if is_plain(unit) && !"\\'".contains(plain) => plain.to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("([regex]::Unescape('{}'))", text.encode_utf16().map(escaped).collect::<String>())
}
