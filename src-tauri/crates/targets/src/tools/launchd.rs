use clearway_core::settings::Target;
use clearway_core::system::store::LAUNCHD;
use clearway_core::vars::{HTTP_PROXY, HTTPS_PROXY, NO_PROXY};
use clearway_edit::values::{Format, Value};

use super::Tool;

pub(super) const TOOL: Tool = Tool {
    target: Target::Launchd,
    title: "Mac apps",
    description: "Sets the proxy variables for apps that are opened from the Dock or Finder afterwards.",
    program: "/bin/launchctl",
    reads_variables: true,
    file: |_| (LAUNCHD.into(), Format::Json),
    proxy_keys: &[],
    edits: |file, wanted| {
        let [http, https] =
            [&wanted.http, &wanted.https].map(|proxy| proxy.as_ref().map(ToString::to_string));
        let all = [(HTTP_PROXY, http), (HTTPS_PROXY, https), (NO_PROXY, wanted.list())];
        let values = all
            .into_iter()
            .flat_map(|(names, value)| names.map(|name| Value::new(&[name], value.clone())));
        Ok(file.with(values.collect()).in_the_system())
    },
};
