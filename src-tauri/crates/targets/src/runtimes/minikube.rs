//! minikube's profiles, each by its first node.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Instance, ListOutputs, Listing, Runtime};
use crate::UserEnv;
use crate::guest::HostAccess;

const HOST: HostAccess = HostAccess::GatewayOr(Some("host.minikube.internal"));

pub(super) struct Minikube;

#[derive(Deserialize)]
struct Profiles {
    #[serde(deserialize_with = "Option::deserialize")]
    valid: Option<Vec<Listed>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    name: String,
    #[serde(default)]
    status: String,
    #[serde(default)]
    config: Json,
}

impl Runtime for Minikube {
    fn title(&self) -> &'static str {
        "minikube"
    }

    fn list_commands(&self) -> &'static [&'static [&'static str]] {
        &[&["minikube", "profile", "list", "-o", "json"]]
    }

    fn instances(&self, _: &UserEnv, outputs: &ListOutputs) -> Listing {
        let instance = |Listed { name, status, config }| {
            let is_running =
                matches!(status.as_str(), "OK" | "HAppy" | "Running" | "Degraded" | "Paused");
            let instance = Instance::new(&name, is_running, HOST);
            let ssh = ["minikube", "-p", &name, "ssh", "--native-ssh=false", "--"];
            match config["Driver"].as_str() {
                // Its engine is this computer's own.
                Some("none") => None,
                Some("docker") => Some(instance.in_container(&name)),
                // Its built-in client asks for a terminal, which would echo our script.
                _ => Some(instance.with_exec(&ssh)),
            }
        };
        let profiles =
            outputs.json_values::<Profiles>(0)?.into_iter().filter_map(|profiles| profiles.valid);
        Ok(profiles.flatten().filter_map(instance).collect())
    }
}
