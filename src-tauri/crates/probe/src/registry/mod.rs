//! A registry, as a Docker engine reaches it. The engine itself fetches the manifest: our own path, or a
//! shell's in the same VM, proves nothing about its variables and its trust store.

pub(crate) mod api;

use std::future::ready;

use clearway_core::attempt::{Attempt, Fault, Step};
use clearway_core::diagnose::{SetBy, Trip, diagnose};
use clearway_core::dialect::Dialect;
use clearway_core::registry;
use clearway_core::route::{Route, RouteKind};
use clearway_core::upstream::Way;
use clearway_dial::{Request, Trust};
use clearway_targets::docker::{Access, Engine};
use tokio::time::Instant;
use url::Url;

use self::api::ApiError;
use crate::compare::{Alternatives, explain};
use crate::{Probe, Scene};

/// One route for each image.
pub fn pulls(engine: &Engine, images: &[String]) -> Vec<Probe> {
    let probe = |image: &String| {
        let url = registry::url_of(image);
        let host = url.as_ref().and_then(Url::host_str).unwrap_or(image);
        let name = &engine.name;
        let id = match images.first() == Some(image) {
            true => format!("registry:{name}"),
            false => format!("registry:{name}:{image}"),
        };
        let title = match name.as_str() {
            "default" => format!("Docker → {host}"),
            _ => format!("Docker in {name} → {host}"),
        };
        let route = Route::untested(id, RouteKind::Registry, name, title, Route::PENDING);
        let Some(url) = url else {
            return Probe::settled(untested(route, format!("`{image}` is not an image")));
        };
        let (access, image) = (engine.access.clone(), image.clone());
        Probe::new(route, |route, scene| async move {
            pull(&access, &image, url, route.clone(), &scene)
                .await
                .unwrap_or_else(|error| untested(route, error))
        })
    };
    images.iter().map(probe).collect()
}

fn untested(route: Route, reason: impl std::fmt::Display) -> Route {
    Route { summary: format!("Not tested: {reason}."), ..route }
}

async fn pull(
    access: &Access,
    image: &str,
    url: Url,
    route: Route,
    scene: &Scene,
) -> Result<Route, ApiError> {
    let info = api::get(access, "/info", &scene.vars, scene.deadline).await?;
    if info.body.get("BuildahVersion").is_some() {
        return Ok(untested(route, "Podman cannot be asked for a manifest without pulling it"));
    }
    if info.status != 200 {
        return Err(ApiError::NoEngine(format!("it answers with status {}", info.status)));
    }
    let vars = registry::engine_vars(
        info.text("HttpProxy"),
        info.text("HttpsProxy"),
        info.text("NoProxy"),
    );
    let trip = Trip { set_by: SetBy::Engine, ..Trip::new("Docker", Dialect::Go, &vars, url) };
    // The comparisons ask whether a way leads to the registry at all. Trust is the engine's affair.
    let request = Request::new(trip.url.clone(), Way::Direct, Trust::unverified());
    let actual = async { Some(fetch(access, image, &trip, scene).await) };
    let evidence = explain(&trip, &request, scene, actual, ready(Alternatives::default())).await;
    Ok(diagnose(route, &trip, &evidence))
}

async fn fetch(access: &Access, image: &str, trip: &Trip, scene: &Scene) -> Attempt {
    let way = trip.decision.way().unwrap_or(Way::Direct);
    let (path, start) = (format!("/distribution/{image}/json"), Instant::now());
    let error = match api::get(access, &path, &scene.vars, scene.deadline).await {
        Ok(reply) if reply.status == 200 => None,
        Ok(reply) => Some(reply.text("message").to_owned()),
        Err(ApiError::TimedOut) => Some("timed out waiting for the manifest".to_owned()),
        Err(error) => Some(format!("connection reset: {error}")),
    };
    let millis = u32::try_from(start.elapsed().as_millis()).unwrap_or(u32::MAX);
    let mut attempt = registry::attempt(way.clone(), image, error.as_deref(), millis);
    if let Err(failure) = &mut attempt.outcome
        && let Fault::UnknownIssuer(certificate) = &mut failure.fault
    {
        // Go does not name the issuer. With no root trusted, a handshake from here does.
        let mut look = Request::new(trip.url.clone(), way, Trust::of(Vec::new()));
        if failure.step == Step::Tls {
            look.proxy_trust = Trust::unverified();
        }
        let seen = scene.attempt(&look).await;
        if let Some(seen) = seen.failure().and_then(|failure| failure.fault.certificate()) {
            *certificate = seen.clone();
        }
    }
    attempt
}
