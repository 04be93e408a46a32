//! Changes to container engines and their guests.

use clearway_core::ca_cert::Root;
use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::settings::Target;
use clearway_edit::{Origin, Place, Plan};
use clearway_targets::guest::{self, EngineKind, Mend};
use clearway_targets::runtimes::Site;

use super::tool_sign_ins::SignInMover;
use crate::action::Step;
use crate::{Action, Engine, Observation};

/// One engine, and what is to be done to it.
pub(crate) type Mending<'s> = (&'s Site, &'s guest::Engine, Mend);

impl Engine {
    /// Adds each change that can be made, and says why of the others. With `despite_no_edit`, an engine
    /// restarts although its files are right already: it is failing, so it has not read them.
    pub(crate) fn with_mendings(
        &self,
        mut action: Action,
        seen: &Observation,
        mendings: Vec<Mending<'_>>,
        despite_no_edit: bool,
    ) -> Action {
        let mut unmended = Vec::new();
        for (site, engine, mend) in mendings {
            if mend == Mend::Leak && unmended.contains(&site) {
                continue;
            }
            let title = site.instance.title_of(engine.kind.title());
            if let Some(why) = seen.sign_in_at_stake(site, &mend, &action.moved_sign_ins) {
                action = action.noting([format!("{title} is left as it is: {why}")]);
                continue;
            }
            let plan = match site.plan(&seen.user, engine, &mend, &seen.giving()) {
                Ok(plan) => plan,
                Err(advice) => {
                    action = action.noting([format!("{title}: {advice}")]);
                    continue;
                }
            };
            if let Err(error) = self.journal.preview(&plan) {
                action.left_alone.push(Problem::from(error));
                unmended.push(site);
                continue;
            }
            action = match &mend {
                Mend::Trust(root) => action.cautioning(root.caution()),
                Mend::Proxy(_) | Mend::Bypass(_) => {
                    let link = seen.link_of(site);
                    let action = self.with_relay(action, seen, Origin::User);
                    action.remember(move |memory| memory.relay_links.extend(link.clone()))
                }
                Mend::Leak | Mend::Bridge(_) => action,
            };
            action = action.then(if despite_no_edit {
                Step::Mend(plan)
            } else {
                Step::Apply(plan, Origin::User)
            });
        }
        action
    }
}

impl Observation {
    /// What the `engines` target gives every engine. With no relay and no proxy, that is nothing.
    pub(crate) fn proxy_mendings<'s>(&self, sites: &'s [Site]) -> Vec<Mending<'s>> {
        let proxy = self.expressible().ok().and_then(|(_, https)| https);
        engines(sites)
            .filter(|_| proxy.is_some())
            .map(|(site, engine)| (site, engine, Mend::Proxy(proxy.clone())))
            .collect()
    }

    /// The plans that need no prompt, each with the link that it needs the relay on.
    pub(crate) fn unattended_plans(&self, sites: &[Site]) -> Vec<(Plan, Option<String>)> {
        if !self.keeps(Target::Engines) {
            return Vec::new();
        }
        let mendings = self.proxy_mendings(sites).into_iter();
        let unattended = mendings.filter(|(site, _, mend)| {
            site.instance.place != Some(Place::Root)
                && self.handout.relay.is_some()
                && self.sign_in_at_stake(site, mend, &[]).is_none()
        });
        let plan = |(site, engine, mend): Mending<'_>| {
            Some((site.plan(&self.user, engine, &mend, &self.giving()).ok()?, self.link_of(site)))
        };
        unattended.filter_map(plan).collect()
    }

    /// Says why this change would cost an engine the sign-in that it has in its own settings. The sign-ins
    /// to the `moved` proxies go to the keychain in the same change.
    fn sign_in_at_stake(&self, site: &Site, mend: &Mend, moved: &[Endpoint]) -> Option<String> {
        if matches!(mend, Mend::Trust(_) | Mend::Bridge(_)) {
            return None;
        }
        let relay = SignInMover::new(self, Vec::new(), &[], false);
        let at_stake = |proxy: Endpoint| {
            if self.handout.relay.is_none() {
                let is_in_use =
                    self.handout.upstream.proxies().iter().any(|url| url.endpoint == proxy);
                return is_in_use
                    .then(|| format!("it has {proxy} already, with a sign-in of its own."));
            }
            let name = relay.profile_without_sign_in(&proxy).filter(|_| !moved.contains(&proxy))?;
            Some(format!(
                "it signs in to {proxy}, and the relay cannot yet. Set `user` in profile `{name}` and run `clearway login {name}`, then try again."
            ))
        };
        site.signs_in_to(&self.user).into_iter().find_map(at_stake)
    }

    fn link_of(&self, site: &Site) -> Option<String> {
        site.instance
            .host
            .address(site.survey.as_ref().ok()?, &self.network)?
            .link
            .filter(|_| self.handout.relay.is_some())
    }
}

pub(super) fn leak_mendings(sites: &[Site]) -> Vec<Mending<'_>> {
    let leaking = sites
        .iter()
        .filter(|site| site.survey.as_ref().is_ok_and(|survey| !survey.leaks.is_empty()));
    leaking.filter_map(|site| Some((site, site.engines().first()?, Mend::Leak))).collect()
}

pub(super) fn trust_mendings<'s>(sites: &'s [Site], roots: &[Root]) -> Vec<Mending<'s>> {
    let each =
        |(site, engine)| roots.iter().map(move |root| (site, engine, Mend::Trust(root.clone())));
    engines(sites).flat_map(each).collect()
}

/// Without this computer's Podman, which has the shell's variables.
fn engines(sites: &[Site]) -> impl Iterator<Item = (&Site, &guest::Engine)> {
    let all = sites.iter().flat_map(|site| site.engines().iter().map(move |engine| (site, engine)));
    all.filter(|(site, engine)| {
        engine.kind != EngineKind::Podman || site.instance.place != Some(Place::Root)
    })
}
