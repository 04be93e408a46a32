//! k3d's clusters, each by its first server. A node's variables are fixed when it is made.

use clearway_core::shell::quote;
use clearway_edit::Plan;
use serde::Deserialize;

use super::{EngineChange, Instance, ListOutputs, Runtime};
use crate::guest::{EngineFix, HostAccess};
use crate::{UserEnv, trust};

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

    fn instances(&self, _: &UserEnv, outputs: &ListOutputs) -> Result<Vec<Instance>, String> {
        let instance = |Listed { name, servers_running }| {
            let host = HostAccess::GatewayOr(Some("host.k3d.internal"));
            Instance::new(&format!("k3d-{name}"), servers_running > 0, host).entered_by(&[
                "docker",
                "exec",
                "-i",
                &format!("k3d-{name}-server-0"),
            ])
        };
        Ok(outputs
            .values::<Option<Vec<_>>>(0)?
            .into_iter()
            .flatten()
            .flatten()
            .map(instance)
            .collect())
    }

    fn plan(&self, change: &EngineChange<'_>) -> Result<Plan, String> {
        let (first, options) = match change.fix {
            EngineFix::Trust(_) => {
                let bundle = trust::bundle_path(&change.user.dirs);
                let volume =
                    format!("{}:/etc/ssl/certs/clearway.pem@server:*;agent:*", bundle.display());
                ("clearway trust && ", vec![format!(" --volume {}", quote(&volume))])
            }
            _ => {
                let pairs = super::guest::variables(change.engine, &change.proxy()?).into_iter();
                let pairs = pairs.filter(|(name, _)| !name.ends_with("_proxy"));
                (
                    "",
                    pairs
                        .map(|(name, value)| {
                            format!(" -e {}", quote(&format!("{name}={value}@server:*;agent:*")))
                        })
                        .collect(),
                )
            }
        };
        let name = quote(change.instance.name.strip_prefix("k3d-").unwrap_or_default());
        Err(format!(
            "k3d cannot change a cluster in place. Make it again, with your own options too; its data is lost: {first}k3d cluster delete {name} && k3d cluster create {name}{}",
            options.concat()
        ))
    }
}
