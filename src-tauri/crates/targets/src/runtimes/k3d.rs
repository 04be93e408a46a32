//! k3d's clusters, each by its first server. A node's variables are fixed when it is made.

use clearway_core::shell::quote;
use clearway_edit::Plan;
use serde::Deserialize;

use super::{EngineChange, Instance, ListOutputs, Listing, Runtime, guest};
use crate::guest::{EngineFix, FixError, HostAccess};
use crate::{UserEnv, trust};

const ALL_NODES: &str = "@server:*;agent:*";

pub(super) struct K3d;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    #[serde(default)]
    servers_running: u32,
}

impl Runtime for K3d {
    fn title(&self) -> &'static str {
        "k3d"
    }

    fn list_commands(&self) -> &'static [&'static [&'static str]] {
        &[&["k3d", "cluster", "list", "-o", "json"]]
    }

    fn instances(&self, _: &UserEnv, outputs: &ListOutputs) -> Listing {
        let instance = |Listed { name, servers_running }| {
            let host = HostAccess::GatewayOr(Some("host.k3d.internal"));
            let node = format!("k3d-{name}-server-0");
            Instance::new(&format!("k3d-{name}"), servers_running > 0, host).in_container(&node)
        };
        Ok(outputs.json_array(0)?.into_iter().map(instance).collect())
    }

    fn plan(&self, change: &EngineChange<'_>) -> Result<Plan, FixError> {
        let (first, options) = if let EngineFix::Trust(_) = change.fix {
            let bundle = trust::bundle_path(&change.user.dirs);
            let volume = format!("{}:/etc/ssl/certs/clearway.pem{ALL_NODES}", bundle.display());
            ("clearway trust && ", format!(" --volume {}", quote(&volume)))
        } else {
            let mut variables = guest::variables(change.engine, &change.proxy()?);
            variables.retain(|(name, _)| !name.ends_with("_proxy"));
            let option =
                |(name, value)| format!(" -e {}", quote(&format!("{name}={value}{ALL_NODES}")));
            ("", variables.into_iter().map(option).collect())
        };
        let name = quote(change.instance.name.strip_prefix("k3d-").unwrap_or_default());
        let command =
            format!("{first}k3d cluster delete {name} && k3d cluster create {name}{options}");
        let instruction =
            format!("Create the cluster again, adding your own options: `{command}`.");
        Err(FixError::manual(
            instruction,
            "This deletes its data, but k3d cannot change a cluster in place.",
        ))
    }
}
