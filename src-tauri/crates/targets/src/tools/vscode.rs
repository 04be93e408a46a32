use clearway_core::settings::Target;
use clearway_edit::values::{Format, Value};

use super::Tool;

pub(super) const TOOL: Tool = Tool {
    target: Target::Vscode,
    title: "VS Code",
    description: "Sets http.proxy and http.noProxy in your user settings.",
    program: "code",
    reads_variables: true,
    file: |user| (user.places.config_home.join("Code/User/settings.json"), Format::Jsonc),
    proxy_keys: &[&["http.proxy"]],
    edits: |file, wanted| {
        // It reads no range.
        let hosts: Vec<_> =
            wanted.bypass.iter().filter(|entry| !entry.contains(['/', ':'])).cloned().collect();
        let list = wanted.single().map(|_| Value::set(&["http.noProxy"], hosts));
        Ok(file
            .with([Value::new(&["http.proxy"], wanted.single())].into_iter().chain(list).collect()))
    },
};
