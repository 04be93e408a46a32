use clearway_core::settings::Target;
use clearway_edit::values::{Format, Lines, Value};

use super::Tool;

pub(super) const TOOL: Tool = Tool {
    target: Target::Npm,
    title: "npm",
    description: "Sets proxy, https-proxy and noproxy in .npmrc.",
    program: "npm",
    reads_variables: true,
    file: |user| {
        let named = user.named("npm_config_userconfig");
        (
            named.unwrap_or_else(|| user.path("NPM_CONFIG_USERCONFIG", ".npmrc")),
            Format::Lines(Lines::Npmrc),
        )
    },
    proxy_keys: &[&["proxy"], &["https-proxy"]],
    edits: |file, wanted| {
        let names = wanted.single().map(|_| wanted.names().collect::<Vec<_>>().join(","));
        let mut values = vec![
            Value::new(&["proxy"], wanted.http.as_ref().map(ToString::to_string)),
            Value::new(&["https-proxy"], wanted.https.as_ref().map(ToString::to_string)),
        ];
        values.extend(names.map(|names| Value::set(&["noproxy"], names)));
        values.extend(wanted.bundle_at(&["cafile"]));
        Ok(file.with(values))
    },
};
