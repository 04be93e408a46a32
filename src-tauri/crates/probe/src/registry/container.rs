//! The registry from a short-lived container, which has neither the engine's proxy nor its roots.

use std::path::Path;
use std::time::Duration;

use clearway_core::proxy::vars::Vars;
use clearway_core::route::{Route, RouteKind};
use clearway_core::shell::quote;
use clearway_edit::Location;
use clearway_os::process;
use clearway_targets::docker::Access;
use clearway_targets::guest::{ContainerEngine, EngineKind};
use clearway_targets::runtimes::EngineHost;
use tokio::time::Instant;

use super::untested;
use crate::registry::container_result::{SCRIPT, diagnosis};
use crate::registry::protocol::Image;
use crate::shell;

/// It may have to pull the image first.
const TIMEOUT: Duration = Duration::from_secs(90);

pub struct ContainerProbe<'c> {
    /// Has `sh` and curl.
    pub image: &'c str,
    /// The image whose registry is tried.
    pub registry_image: &'c Image,
    pub bundle: Option<&'c Path>,
    pub vars: &'c Vars,
}

enum Client<'s> {
    /// This computer's `docker`, with the flag that names the engine.
    Own(&'static str, String),
    /// Shell words, for where the engine is.
    Inside(&'s Location, String),
}

impl ContainerProbe<'_> {
    /// `None` for an engine that builds nothing by itself.
    pub async fn probe(&self, engine_host: &EngineHost, engine: &ContainerEngine) -> Option<Route> {
        let (instance, host) = (&engine_host.instance, self.registry_image.url.host_str()?);
        let inside =
            |client: &str| Some(Client::Inside(instance.location.as_ref()?, client.to_owned()));
        // The user's own `docker`, where that leads there, since it adds the proxies of its config.json.
        let client = match (engine.kind, instance.docker.as_ref().and_then(Access::host)) {
            _ if !instance.is_running => return None,
            (EngineKind::Docker, Some(address)) => Client::Own("--host", address),
            (EngineKind::Docker, None)
                if instance.location.is_none() || engine_host.runtime.owns(&instance.name) =>
            {
                Client::Own("--context", instance.name.clone())
            }
            (EngineKind::Docker, None) => {
                inside("run=; docker version >/dev/null 2>&1 || run=as_root; $run docker")?
            }
            (EngineKind::Podman, _) => {
                inside(if instance.serves_podman { "podman --remote" } else { "podman" })?
            }
            _ => return None,
        };
        let id = engine_host.route_id(Some(engine)).replacen("registry", "container", 1);
        let title = format!("A container of {} → {host}", instance.title_of(engine.kind.title()));
        let route = Route::untested(id, RouteKind::Registry, &instance.name, title, "");
        let run = [
            "run",
            "--rm",
            "--entrypoint",
            "sh",
            "--",
            self.image,
            "-c",
            SCRIPT,
            "sh",
            self.registry_image.url.as_str(),
        ];
        let deadline = Instant::now() + TIMEOUT;
        let output = match client {
            Client::Own(flag, value) => {
                process::run(
                    &[&["docker", flag, &value], &run[..]].concat(),
                    self.vars,
                    b"",
                    deadline,
                )
                .await
            }
            Client::Inside(place, client) => {
                shell::run(
                    place,
                    &[],
                    &format!("{client} {}", run.map(quote).join(" ")),
                    self.vars,
                    deadline,
                )
                .await
            }
        };
        Some(match output {
            Ok(output) => match diagnosis(&output.stdout, host, self.bundle) {
                Some(diagnosis) => diagnosis.on(route),
                None => untested(
                    route,
                    format!("{} did not run sh and curl ({})", self.image, output.error_message()),
                ),
            },
            Err(error) => untested(route, error),
        })
    }
}
