use std::path::Path;

use clearway_core::settings::Target;
use clearway_edit::values::Format;

use super::{Tool, git};

const PROXY: &[&str] = &["http", "proxy"];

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
    // With no proxy of its own, Cargo takes git's.
    settings: |reader| {
        let from_git = git::TOOL.read(reader.user, reader.read).map(|git| git.settings);
        let is_in_use = reader.path.parent().is_some_and(Path::exists);
        let from_git = from_git.unwrap_or_default().into_iter();
        let from_git = from_git.filter(|one| is_in_use && one.key == PROXY && !one.is_conditional);
        Ok(from_git.chain(reader.over(&[])?).collect())
    },
    variables: &[("CARGO_HTTP_PROXY", PROXY)],
    is_about_proxies: |key| key == PROXY,
    proxies: |config| config.urls(|key| key == PROXY),
    edits: |config, wanted| {
        let values =
            [config.proxy_edit(PROXY, wanted.single(), ""), wanted.bundle_at(&["http", "cainfo"])];
        Ok(config.with(values.into_iter().flatten()))
    },
};
