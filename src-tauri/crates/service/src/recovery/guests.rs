//! Searches the container engines' files, and WSL distros. Nothing that is stopped is started.

use clearway_core::settings::Target;
use clearway_edit::{LeftoverChange, Location, Restart};
use clearway_probe::shell;
use clearway_targets::guest::EngineFix;
use clearway_targets::leftovers::{self, GUEST_LISTING_SCRIPT, Pattern, RecoveryHints};
use clearway_targets::runtimes::{EngineHost, Runtime, Wsl, guest};
use tokio::time::Instant;

use super::Search;
use crate::engine_hosts::SLACK;
use crate::{App, Snapshot};

impl App {
    pub(super) async fn search_engines(
        &self,
        snapshot: &Snapshot,
        given: &RecoveryHints,
        search: &mut Search<'_>,
    ) {
        let engine_hosts = self.find_sites(snapshot).await;
        let is_kept = given.kept.contains(&Target::Engines);
        for engine_host in &engine_hosts {
            search.look_for(&leftovers::of_runtime(engine_host, &snapshot.user, given), &[]);
            let Some(place @ Location::Guest { .. }) = &engine_host.instance.location else {
                continue;
            };
            let listed = match &engine_host.guest_info {
                Ok(guest_info) => self.list(snapshot, place, guest_info.bundle.as_deref()).await,
                Err(why) => Err(why.to_string()),
            };
            match listed {
                Ok(patterns) => search.look_for(&patterns, &restarts(snapshot, engine_host)),
                Err(why) => {
                    let is_a_home =
                        engine_host.runtime.title() == Wsl.title() && !given.kept.is_empty();
                    let was_mended = !snapshot.memory().relay_links.is_empty();
                    search.miss_guest(
                        &engine_host.instance.name,
                        &why,
                        is_kept || is_a_home || was_mended,
                    );
                }
            }
        }
        if !cfg!(target_os = "linux") {
            return;
        }
        // This computer is no site while its engine is stopped.
        let here = engine_hosts
            .iter()
            .find(|engine_host| engine_host.instance.location == Some(Location::Root));
        let bundle =
            here.and_then(|engine_host| engine_host.guest_info.as_ref().ok()?.bundle.as_deref());
        match self.list(snapshot, &Location::Root, bundle).await {
            Ok(mut patterns) => {
                // Root's files may be those of another user's Clearway.
                patterns.retain(|one| {
                    one.target != Target::Trust || !snapshot.memory().roots.is_empty()
                });
                let known = search.found.len();
                search.look_for(
                    &patterns,
                    &here.map(|engine_host| restarts(snapshot, engine_host)).unwrap_or_default(),
                );
                if !is_kept && names_another_relay(&search.found[known..], given) {
                    search.found.truncate(known);
                }
            }
            Err(why) => search.miss_guest("this computer's /etc", &why, is_kept),
        }
    }

    pub(super) async fn search_distros(
        &self,
        snapshot: &Snapshot,
        given: &RecoveryHints,
        search: &mut Search<'_>,
    ) {
        for distro in self.find_distros(snapshot).await {
            match self.distro_patterns(snapshot, &distro, given).await {
                Ok(patterns) => search.look_for(&patterns, &[]),
                Err(why) => search.miss_guest(&distro.name, &why, !given.kept.is_empty()),
            }
        }
    }

    async fn list(
        &self,
        snapshot: &Snapshot,
        place: &Location,
        bundle: Option<&str>,
    ) -> Result<Vec<Pattern>, String> {
        let script =
            guest::script(place, &[("bundle", bundle.unwrap_or("-"))], GUEST_LISTING_SCRIPT);
        let output = shell::run_script(
            place,
            &script,
            &snapshot.vars,
            Instant::now() + self.timeout * SLACK,
        )
        .await;
        let output = output.map_err(|error| error.to_string())?;
        leftovers::in_guest(place, bundle, &output.stdout).ok_or_else(|| output.error_message())
    }
}

fn restarts(snapshot: &Snapshot, engine_host: &EngineHost) -> Vec<Restart> {
    let plan = |engine| {
        engine_host
            .plan(&snapshot.user, engine, &EngineFix::Proxy(None), &snapshot.proxy_config())
            .ok()
    };
    engine_host.engines().iter().filter_map(plan).flat_map(|plan| plan.restarts).collect()
}

fn names_another_relay(found: &[LeftoverChange], given: &RecoveryHints) -> bool {
    let texts = found.iter().filter_map(|one| one.after.as_deref());
    let text: String = texts.map(String::from_utf8_lossy).collect();
    text.contains("127.0.0.1:")
        && !given.relay_ports.iter().any(|port| text.contains(&format!("127.0.0.1:{port}")))
}
