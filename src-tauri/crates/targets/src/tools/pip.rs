use clearway_core::settings::Target;
use clearway_edit::values::{Format, Lines, Value};

use super::Tool;

const NO_LIST: &str = "With a proxy of its own, pip ignores NO_PROXY, and so sends an internal index there too. The relay does not.";

pub(super) const TOOL: Tool = Tool {
    target: Target::Pip,
    title: "pip",
    description: "Sets proxy in pip.conf.",
    program: "pip3",
    reads_variables: true,
    file: |user| {
        let name = if cfg!(windows) { "pip/pip.ini" } else { "pip/pip.conf" };
        let (usual, legacy) =
            (user.places.config_home.join(name), user.places.home.join(".pip/pip.conf"));
        let own = if !usual.exists() && legacy.exists() { legacy } else { usual };
        (
            user.named("PIP_CONFIG_FILE").filter(|file| file.is_file()).unwrap_or(own),
            Format::Lines(Lines::Pip),
        )
    },
    proxy_keys: &[&["*", "proxy"]],
    edits: |file, wanted| {
        let mut values = vec![Value::new(&["global", "proxy"], wanted.single())];
        // A command's own section wins over `global`.
        values.extend(
            ["install", "download", "wheel"].map(|command| Value::unset(&[command, "proxy"])),
        );
        values.extend(wanted.bundle_at(&["global", "cert"]));
        Ok(file.with(values).noting(wanted.single().filter(|_| !wanted.is_relay).map(|_| NO_LIST)))
    },
};
