use std::collections::BTreeSet;

use clearway_core::settings::Target;
use clearway_edit::values::{Format, Lines, Value};
use clearway_edit::{Edit, Place};
use serde_json::Value as Json;

use super::Tool;

const FOLDER: &str = "/etc/apt/apt.conf.d";
/// apt reads the folder in order of name, and only `apt.conf` after it.
const OURS: &str = "/etc/apt/apt.conf.d/zz-clearway";
/// apt downloads as a user of its own, who cannot read ours.
const BUNDLE: &str = "/etc/apt/clearway-ca-bundle.pem";
const KEYS: &[&[&str]] = &[&["acquire::http::proxy"], &["acquire::https::proxy"]];

pub(super) const TOOL: Tool = Tool {
    target: Target::Apt,
    title: "apt",
    description: "Sets apt's proxy, which sudo does not pass on. Each change asks for root's rights.",
    program: "apt-get",
    reads_variables: true,
    file: |_| ("/etc/apt/apt.conf".into(), Format::Lines(Lines::Apt)),
    proxy_keys: KEYS,
    edits: |file, wanted| {
        let mut changes = file.with(KEYS.iter().map(|key| Value::unset(key)).collect());
        let mut text = "// Written by Clearway; edits are lost.\n".to_owned();
        for (scheme, proxy) in [("http", &wanted.http), ("https", &wanted.https)] {
            let proxy = proxy.as_ref().map_or("DIRECT".to_owned(), ToString::to_string);
            text += &format!("Acquire::{scheme}::Proxy \"{proxy}\";\n");
            let hosts = wanted.names().filter(|_| !wanted.is_relay);
            text.extend(
                hosts.map(|host| format!("Acquire::{scheme}::Proxy::{host} \"DIRECT\";\n")),
            );
        }
        if let Some((_, bundle)) = &wanted.bundle {
            text += &format!("Acquire::https::CAInfo \"{BUNDLE}\";\n");
            changes.edits.push(Edit::generate(BUNDLE, bundle));
        }
        changes.edits.push(Edit::generate(OURS, text));
        changes.edits = changes.edits.into_iter().map(|edit| edit.at(&Place::Root)).collect();
        Ok(changes)
    },
};

/// Most people set it in a file of the folder. Ours overrides those, so they need no edit.
pub(super) fn with_its_folder(main: Json, format: Format) -> Json {
    let entries = std::fs::read_dir(FOLDER).into_iter().flatten().flatten();
    let files: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
    let meanings = files.iter().filter_map(|file| crate::read(file, format).ok()).chain([main]);
    Json::Object(meanings.filter_map(|meaning| meaning.as_object().cloned()).flatten().collect())
}
