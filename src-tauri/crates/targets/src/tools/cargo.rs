use clearway_core::settings::Target;
use clearway_edit::values::{Format, Value};

use super::Tool;

pub(super) const TOOL: Tool = Tool {
    target: Target::Cargo,
    title: "Cargo",
    description: "Sets http.proxy in Cargo's config.toml.",
    program: "cargo",
    reads_variables: true,
    file: |user| {
        // Where both exist, Cargo reads the one with no ending.
        let legacy = user.path("CARGO_HOME", ".cargo").join("config");
        (if legacy.is_file() { legacy } else { legacy.with_extension("toml") }, Format::Toml)
    },
    proxy_keys: &[&["http", "proxy"]],
    edits: |file, wanted| {
        let proxy = Value::new(&["http", "proxy"], wanted.single());
        Ok(file.with([proxy].into_iter().chain(wanted.bundle_at(&["http", "cainfo"])).collect()))
    },
};
