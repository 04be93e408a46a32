use clearway_core::network::Network;
use clearway_core::settings::Target;
use clearway_core::unique;
use clearway_edit::values::{Format, List};

use super::Tool;
use crate::guest::HostAddress;

pub(super) const TOOL: Tool = Tool {
    target: Target::DockerClient,
    title: "New containers and builds",
    description: "Gives the proxy to every container and build that docker starts, kind's nodes too. Pulls do not need it.",
    program: "docker",
    reads_variables: true,
    file: |user| (user.path("DOCKER_CONFIG", ".docker").join("config.json"), Format::Json),
    // The entry for a daemon wins over `default`. One for another computer's is right for that network.
    settings: |reader| {
        let is_local = |daemon: &str| {
            daemon == "default"
                || ["unix:", "npipe:"].iter().any(|scheme| daemon.starts_with(scheme))
        };
        let mut settings = reader.over(&[])?;
        settings
            .retain(|one| matches!(one.segments()[..], ["proxies", daemon, _] if is_local(daemon)));
        Ok(settings)
    },
    variables: &[],
    is_about_proxies: |key| matches!(key, ["proxies", _, _]),
    proxies: |config| config.urls(|key| matches!(key, [_, _, "httpProxy" | "httpsProxy"])),
    edits: |config, wanted| {
        let daemons = config.settings.iter().filter_map(|one| one.key.get(1).cloned());
        let mut values = Vec::new();
        for daemon in unique(["default".to_owned()].into_iter().chain(daemons)) {
            for (name, proxy) in [("httpProxy", &wanted.http), ("httpsProxy", &wanted.https)] {
                let proxy = proxy.as_ref().map(|proxy| wanted.in_container(proxy)).transpose()?;
                values.extend(config.proxy_edit(&["proxies", &daemon, name], proxy.as_ref(), ""));
            }
            let key = ["proxies", &daemon, "noProxy"];
            values.extend(wanted.bypassing(&key, List::Commas, wanted.bypass.clone()));
        }
        Ok(config.with(values))
    },
};

/// On Docker's own bridge if it runs here, else on the link to a VM, else by the name that user-mode VMs give it.
pub fn container_host(network: &Network) -> HostAddress {
    let link = network.local_links().min_by_key(|link| link.name != "docker0");
    let address = link.and_then(|link| link.addresses.iter().find(|own| own.addr().is_ipv4()));
    let host = address.map_or("host.docker.internal".to_owned(), |own| own.addr().to_string());
    HostAddress { host, link: link.map(|link| link.name.clone()), changes_at_boot: false }
}
