use clearway_core::endpoint::Endpoint;
use clearway_core::guest::HostAddress;
use clearway_core::network::Network;
use clearway_core::problem::Problem;
use clearway_core::proxy_url::ProxyUrl;
use clearway_core::settings::Target;
use clearway_edit::values::{Format, Value};

use super::Tool;

pub(super) const TOOL: Tool = Tool {
    target: Target::DockerClient,
    title: "New containers and builds",
    description: "Gives the proxy to every container and build that docker starts, kind's nodes too. Pulls do not need it.",
    program: "docker",
    reads_variables: true,
    file: |user| (user.path("DOCKER_CONFIG", ".docker").join("config.json"), Format::Json),
    proxy_keys: &[&["proxies", "*", "httpProxy"], &["proxies", "*", "httpsProxy"]],
    edits: |file, wanted| {
        let from_inside = |proxy: &Option<ProxyUrl>| match (proxy, &wanted.container_host) {
            (Some(proxy), Some(host)) if proxy.endpoint.is_loopback() => Ok(Some(
                ProxyUrl { endpoint: Endpoint::new(host, proxy.endpoint.port), ..proxy.clone() }
                    .to_string(),
            )),
            (Some(proxy), None) if proxy.endpoint.is_loopback() => Err(Problem::new(
                "a container cannot reach a proxy on this computer's localhost; it can reach the relay",
            )),
            _ => Ok(proxy.as_ref().map(ToString::to_string)),
        };
        let values = [
            ("httpProxy", from_inside(&wanted.http)?),
            ("httpsProxy", from_inside(&wanted.https)?),
            ("noProxy", wanted.list()),
        ];
        Ok(file.with(
            values.map(|(key, value)| Value::new(&["proxies", "default", key], value)).into(),
        ))
    },
};

/// On Docker's own bridge if it runs here, else on the link to a VM, else by the name that user-mode VMs give it.
pub fn container_host(network: &Network) -> HostAddress {
    let link = network.local_links().min_by_key(|link| link.name != "docker0");
    let address = link.and_then(|link| link.addresses.iter().find(|own| own.addr().is_ipv4()));
    let host = address.map_or("host.docker.internal".to_owned(), |own| own.addr().to_string());
    HostAddress { host, link: link.map(|link| link.name.clone()), moves: false }
}
