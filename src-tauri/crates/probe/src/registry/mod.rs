//! A registry, as a container engine reaches it. The engine itself makes the request: our own path, or a
//! shell's in the same VM, proves nothing about its variables and its trust store.

mod api;
mod ask;
mod container;
pub mod container_result;
mod inside;
mod layers;
pub mod protocol;

use std::future::{pending, ready};
use std::pin::pin;
use std::sync::Arc;

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::vars::Vars;
use clearway_core::route::attempt::{Attempt, FailureKind, HopKind};
use clearway_core::route::{Fix, FixKind, Route, RouteKind};
use clearway_dial::{Request, Trust};
use clearway_edit::Location;
use clearway_targets::User;
use clearway_targets::guest::{self, ContainerEngine, EngineKind, GuestProxyConfig};
use clearway_targets::runtimes::EngineHost;
use futures_util::future::{OptionFuture, maybe_done};
use tokio::time::{Instant, sleep};

use self::api::ApiError;
use self::ask::Asker;
pub use self::container::Container;
use crate::compare::{Alternatives, HEAD_START, explain};
use crate::diagnose::{Evidence, Inside, SetBy, Trip, diagnose};
use crate::registry::protocol::Image;
use crate::{Probe, ProbeContext};

/// What a fix would have to work with.
pub struct Means {
    pub user: User,
    pub proxy_config: GuestProxyConfig,
}

/// One engine's way to one image.
struct Pull {
    engine_host: EngineHost,
    engine: ContainerEngine,
    name: String,
    image: Image,
    means: Arc<Means>,
}

/// One route for each engine and image, or one that says why nothing was tested there.
pub fn pulls(engine_host: &EngineHost, images: &[String], means: &Arc<Means>) -> Vec<Probe> {
    let instance = &engine_host.instance;
    let route = |engine: Option<&ContainerEngine>, name: &String| {
        let more = if images.first() == Some(name) { String::new() } else { format!(":{name}") };
        let host = Image::parse(name).and_then(|image| Some(image.url.host_str()?.to_owned()));
        let has_nerdctl =
            engine_host.guest_info.as_ref().is_ok_and(|guest_info| guest_info.has_nerdctl);
        let client = engine.map_or(instance.name.clone(), |engine| match engine.kind {
            EngineKind::Containerd if has_nerdctl => instance.title_of("containerd (not nerdctl)"),
            kind => instance.title_of(kind.title()),
        });
        let title = format!("{client} → {}", host.as_ref().unwrap_or(name));
        Route::untested(
            engine_host.route_id(engine) + &more,
            RouteKind::Registry,
            &instance.name,
            title,
            Route::PENDING,
        )
    };
    let hindrance = match &engine_host.guest_info {
        _ if !instance.is_running => Some("it is stopped"),
        Err(reason) => Some(reason.as_str()),
        Ok(guest_info) => guest_info.engines.is_empty().then_some("no container engine runs there"),
    };
    if let Some(reason) = hindrance {
        return images
            .iter()
            .take(1)
            .map(|name| Probe::settled(untested(route(None, name), reason)))
            .collect();
    }
    let probe = |engine: &ContainerEngine, name: &String| {
        let route = route(Some(engine), name);
        let Some(image) = Image::parse(name) else {
            return Probe::settled(untested(route, format!("`{name}` is not an image")));
        };
        let pull = Pull {
            engine_host: engine_host.clone(),
            engine: engine.clone(),
            name: name.clone(),
            image,
            means: means.clone(),
        };
        Probe::new(route, |route, ctx| async move {
            Box::pin(pull.probe(route.clone(), &ctx))
                .await
                .unwrap_or_else(|error| untested(route, error))
        })
    };
    engine_host
        .engines()
        .iter()
        .flat_map(|engine| images.iter().map(|name| probe(engine, name)))
        .collect()
}

/// An engine's proxy variables, without credentials. `None` if it does not say.
pub async fn variables(
    engine_host: &EngineHost,
    engine: &ContainerEngine,
    vars: &Vars,
    deadline: Instant,
) -> Option<Vars> {
    let asker = Asker { instance: &engine_host.instance, engine, vars, deadline };
    OptionFuture::from(engine_host.instance.is_running.then(|| asker.variables())).await?.ok()
}

fn untested(route: Route, reason: impl std::fmt::Display) -> Route {
    Route { summary: format!("Not tested: {}.", reason.to_string().trim_end_matches('.')), ..route }
}

impl Pull {
    async fn probe(&self, route: Route, ctx: &ProbeContext) -> Result<Route, ApiError> {
        let (instance, engine) = (&self.engine_host.instance, &self.engine);
        let asker = Asker { instance, engine, vars: &ctx.vars, deadline: ctx.deadline };
        let trip = self.trip(&asker.variables().await?, ctx);
        // The comparisons ask whether a way leads to the registry at all. Trust is the engine's affair.
        let request = Request::new(trip.url.clone(), ProxyChoice::Direct, Trust::unverified());
        let mut unanswered = None;
        let actual = async {
            self.fetch(asker, &trip, ctx).await.map_err(|error| unanswered = Some(error)).ok()
        };
        let explained = explain(&trip, &request, ctx, actual, ready(Alternatives::default()));

        // Only one of these two will be needed, but by then it would be too late to start it.
        let mut inside = pin!(maybe_done(self.look_inside(&trip, ctx)));
        let proxy = trip.from_here.as_ref().and_then(ProxyChoice::proxy);
        let layers = proxy.map(|proxy| layers::denied_host(&self.image, proxy, ctx));
        let mut layers = pin!(maybe_done(OptionFuture::from(layers)));
        let mut evidence: Evidence = tokio::select! {
            evidence = explained => evidence,
            never = async { tokio::join!(inside.as_mut(), layers.as_mut()); pending().await } => never,
        };
        unanswered.map_or(Ok(()), Err)?;
        if evidence.actual.as_ref().is_some_and(Attempt::reached_origin) {
            layers.as_mut().await;
            (evidence.inside, evidence.denied_layers_host) =
                (self.known_inside(ctx), layers.take_output().flatten().flatten());
        } else {
            inside.as_mut().await;
            self.add_inside(&mut evidence, inside.take_output().flatten(), ctx);
        }
        Ok(self.with_possible_fixes(diagnose(route, &trip, &evidence)))
    }

    fn trip(&self, vars: &Vars, ctx: &ProbeContext) -> Trip {
        let instance = &self.engine_host.instance;
        let is_in_shell =
            self.engine.kind == EngineKind::Podman && instance.place == Some(Location::Root);
        let trip = Trip::new(self.engine.kind.title(), Dialect::Go, vars, self.image.url.clone());
        let host = self
            .engine_host
            .guest_info
            .as_ref()
            .ok()
            .and_then(|guest_info| instance.host.address(guest_info, &ctx.network));
        let from_here = trip.decision.way().and_then(|way| match (way, &host) {
            // Docker Desktop shows its inner proxy, whatever lies behind that.
            (ProxyChoice::Proxy(proxy), _) if proxy.endpoint.host == "http.docker.internal" => None,
            (ProxyChoice::Proxy(proxy), Some(host)) => {
                Some(ProxyChoice::Proxy(host.seen_from_here(&proxy, ctx.relay)))
            }
            (way, _) => Some(way),
        });
        Trip {
            set_by: if is_in_shell { SetBy::EngineInShell } else { SetBy::Engine },
            from_here,
            ..trip
        }
    }

    async fn fetch(
        &self,
        asker: Asker<'_>,
        trip: &Trip,
        ctx: &ProbeContext,
    ) -> Result<Attempt, ApiError> {
        let (way, start) = (trip.decision.way().unwrap_or(ProxyChoice::Direct), Instant::now());
        let error = match asker.fetch(&self.name, &self.image).await {
            Err(ApiError::TimedOut) => Some("timed out waiting for the manifest".to_owned()),
            answer => answer?,
        };
        let millis = u32::try_from(start.elapsed().as_millis()).unwrap_or(u32::MAX);
        let mut attempt = protocol::attempt(way, &self.name, error.as_deref(), millis);
        if let Err(failure) = &mut attempt.outcome
            && let (FailureKind::UnknownIssuer(certificate), Some(way)) =
                (&mut failure.fault, &trip.from_here)
        {
            // Go does not name the issuer. With no root trusted, a handshake from here does.
            let mut look = Request::new(trip.url.clone(), way.clone(), Trust::of(Vec::new()));
            if failure.step == HopKind::Tls {
                look.proxy_trust = Trust::unverified();
            }
            let seen = ctx.attempt(&look).await;
            if let Some(seen) = seen.failure().and_then(|failure| failure.fault.certificate()) {
                *certificate = seen.clone();
            }
        }
        Ok(attempt)
    }

    fn known_inside(&self, ctx: &ProbeContext) -> Option<Inside> {
        let (guest_info, instance) =
            (self.engine_host.guest_info.clone().ok()?, &self.engine_host.instance);
        let host = instance.host.address(&guest_info, &ctx.network);
        let has_own_loopback = !host.is_some_and(|host| host.is_loopback());
        Some(Inside {
            guest_info,
            has_own_loopback,
            is_on_a_vpn: ctx.network.vpns().next().is_some(),
            ..Inside::default()
        })
    }

    async fn look_inside(&self, trip: &Trip, ctx: &ProbeContext) -> Option<Inside> {
        let known = self.known_inside(ctx)?;
        let Some((place, way)) = self.engine_host.instance.place.as_ref().zip(trip.decision.way())
        else {
            return Some(known);
        };
        sleep(HEAD_START).await;
        let hop = way.proxy().map_or_else(|| trip.endpoint(), |proxy| proxy.endpoint.clone());
        Some(inside::look(known, place, &hop, ctx).await)
    }

    fn add_inside(&self, evidence: &mut Evidence, inside: Option<Inside>, ctx: &ProbeContext) {
        // Of the proxies that work, an engine is best given the relay.
        evidence.proxies.sort_by_key(|attempt| !ctx.is_relay(&attempt.way));
        let Some(inside) = inside else { return };
        let relayed = evidence
            .proxies
            .first()
            .filter(|attempt| ctx.is_relay(&attempt.way) && attempt.found_a_server());
        let relay = relayed.and_then(|attempt| attempt.way.proxy()).cloned();
        let host = self.engine_host.instance.host.address(&inside.guest_info, &ctx.network);
        if host.is_some_and(|host| host.link.is_none()) {
            evidence.captured_by = None;
        }
        evidence.first_hop_is_local =
            inside.address.is_some_and(|address| ctx.network.is_local(address));
        evidence.free_range = guest::free_range(&ctx.network, Some(&inside.guest_info));
        evidence.inside = Some(Inside { relay, ..inside });
    }

    /// A fix that this runtime does not allow becomes the step to take by hand.
    fn with_possible_fixes(&self, mut route: Route) -> Route {
        let Means { user, proxy_config } = &*self.means;
        for fix in &mut route.fixes {
            if let Some(FixKind::Engine(mend)) = &fix.kind
                && let Err(advice) = self.engine_host.plan(user, &self.engine, mend, proxy_config)
            {
                *fix = Fix::advice(advice);
            }
        }
        route
    }
}
