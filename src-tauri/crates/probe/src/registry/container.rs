//! The registry from a short-lived container, which has neither the engine's proxy nor its roots.

use std::path::Path;
use std::time::Duration;

use clearway_core::container::{SCRIPT, finding};
use clearway_core::guest::{Engine, EngineKind};
use clearway_core::registry::Image;
use clearway_core::route::{Route, RouteKind};
use clearway_core::shell::quote;
use clearway_core::vars::Vars;
use clearway_edit::Place;
use clearway_targets::docker::Access;
use clearway_targets::runtimes::Site;
use tokio::time::Instant;

use super::untested;
use crate::shell;

/// It may have to pull the image first.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Container<'c> {
    /// Has `sh` and curl.
    pub image: &'c str,
    /// The image whose registry is tried.
    pub of: &'c Image,
    pub bundle: Option<&'c Path>,
    pub vars: &'c Vars,
}

impl Container<'_> {
    /// `None` for an engine that builds nothing by itself.
    pub async fn probe(&self, site: &Site, engine: &Engine) -> Option<Route> {
        let (instance, host) = (&site.instance, self.of.url.host_str()?);
        let here = Place::Own;
        let inside = instance.place.as_ref().unwrap_or(&here);
        // The user's own `docker`, where that leads there, since it adds the proxies of its config.json.
        let (place, client) = match (engine.kind, instance.docker.as_ref().and_then(Access::host)) {
            _ if !instance.is_running => return None,
            (EngineKind::Docker, Some(address)) => {
                (&here, format!("docker --host {}", quote(&address)))
            }
            (EngineKind::Docker, None)
                if instance.place.is_none() || site.runtime.owns(&instance.name) =>
            {
                (&here, format!("docker --context {}", quote(&instance.name)))
            }
            (EngineKind::Docker, None) => (
                inside,
                "run=; docker version >/dev/null 2>&1 || run=as_root; $run docker".to_owned(),
            ),
            (EngineKind::Podman, _) => {
                (inside, format!("podman{}", if instance.serves_podman { " --remote" } else { "" }))
            }
            _ => return None,
        };
        let id = site.route_id(Some(engine)).replacen("registry", "container", 1);
        let title = format!("A container of {} → {host}", instance.title_of(engine.kind.title()));
        let route = Route::untested(id, RouteKind::Registry, &instance.name, title, "");
        let variables = [("image", self.image), ("script", SCRIPT), ("url", self.of.url.as_str())];
        let body =
            format!(r#"{client} run --rm --entrypoint sh -- "$image" -c "$script" sh "$url""#);
        Some(
            match shell::run(place, &variables, &body, self.vars, Instant::now() + PATIENCE).await {
                Ok(output) => match finding(&output.stdout, host, self.bundle) {
                    Some(finding) => finding.on(route),
                    None => untested(
                        route,
                        format!("{} did not run sh and curl ({})", self.image, output.complaint()),
                    ),
                },
                Err(error) => untested(route, error),
            },
        )
    }
}
