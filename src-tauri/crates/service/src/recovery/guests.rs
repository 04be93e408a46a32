//! Searches the container engines' files, and WSL distros. Nothing that is stopped is started.

use clearway_core::settings::Target;
use clearway_edit::{Leftover, Place, Restart};
use clearway_probe::shell;
use clearway_targets::guest::Mend;
use clearway_targets::leftovers::{self, GUEST_LISTING, Given, Pattern};
use clearway_targets::runtimes::{Runtime, Site, Wsl, guest};
use tokio::time::Instant;

use super::Search;
use crate::sites::SLACK;
use crate::{Engine, Observation};

impl Engine {
    pub(super) async fn search_engines(
        &self,
        seen: &Observation,
        given: &Given,
        search: &mut Search<'_>,
    ) {
        let sites = self.find_sites(seen).await;
        let is_kept = given.kept.contains(&Target::Engines);
        for site in &sites {
            search.look_for(&leftovers::of_runtime(site, &seen.user, given), &[]);
            let Some(place @ Place::Guest { .. }) = &site.instance.place else { continue };
            let listed = match &site.survey {
                Ok(survey) => self.list(seen, place, survey.bundle.as_deref()).await,
                Err(why) => Err(why.clone()),
            };
            match listed {
                Ok(patterns) => search.look_for(&patterns, &restarts(seen, site)),
                Err(why) => {
                    let is_a_home = site.runtime.title() == Wsl.title() && !given.kept.is_empty();
                    let was_mended = !seen.memory().relay_links.is_empty();
                    search.miss_guest(
                        &site.instance.name,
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
        let here = sites.iter().find(|site| site.instance.place == Some(Place::Root));
        let bundle = here.and_then(|site| site.survey.as_ref().ok()?.bundle.as_deref());
        match self.list(seen, &Place::Root, bundle).await {
            Ok(mut patterns) => {
                // Root's files may be those of another user's Clearway.
                patterns
                    .retain(|one| one.target != Target::Trust || !seen.memory().roots.is_empty());
                let known = search.found.len();
                search.look_for(
                    &patterns,
                    &here.map(|site| restarts(seen, site)).unwrap_or_default(),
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
        seen: &Observation,
        given: &Given,
        search: &mut Search<'_>,
    ) {
        for distro in self.find_distros(seen).await {
            match self.distro_patterns(seen, &distro, given).await {
                Ok(patterns) => search.look_for(&patterns, &[]),
                Err(why) => search.miss_guest(&distro.name, &why, !given.kept.is_empty()),
            }
        }
    }

    async fn list(
        &self,
        seen: &Observation,
        place: &Place,
        bundle: Option<&str>,
    ) -> Result<Vec<Pattern>, String> {
        let script = guest::script(place, &[("bundle", bundle.unwrap_or("-"))], GUEST_LISTING);
        let output =
            shell::feed(place, &script, &seen.vars, Instant::now() + self.timeout * SLACK).await;
        let output = output.map_err(|error| error.to_string())?;
        leftovers::in_guest(place, bundle, &output.stdout).ok_or_else(|| output.complaint())
    }
}

fn restarts(seen: &Observation, site: &Site) -> Vec<Restart> {
    let plan = |engine| site.plan(&seen.user, engine, &Mend::Proxy(None), &seen.giving()).ok();
    site.engines().iter().filter_map(plan).flat_map(|plan| plan.restarts).collect()
}

fn names_another_relay(found: &[Leftover], given: &Given) -> bool {
    let texts = found.iter().filter_map(|one| one.after.as_deref());
    let text: String = texts.map(String::from_utf8_lossy).collect();
    text.contains("127.0.0.1:")
        && !given.relay_ports.iter().any(|port| text.contains(&format!("127.0.0.1:{port}")))
}
