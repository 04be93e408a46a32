//! Changes to container engines and their guests.

use clearway_core::ca_cert::CaCert;
use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::settings::Target;
use clearway_edit::{Location, Origin, Plan};
use clearway_targets::guest::{self, EngineFix, EngineKind};
use clearway_targets::runtimes::EngineHost;

use super::tool_sign_ins::SignInMover;
use crate::action::Step;
use crate::{Action, App, Snapshot};

/// One engine, and what is to be done to it.
pub(crate) type Mending<'s> = (&'s EngineHost, &'s guest::ContainerEngine, EngineFix);

impl App {
    /// Adds each change that can be made, and says why of the others. With `despite_no_edit`, an engine
    /// restarts although its files are right already: it is failing, so it has not read them.
    pub(crate) fn with_mendings(
        &self,
        mut action: Action,
        snapshot: &Snapshot,
        mendings: Vec<Mending<'_>>,
        despite_no_edit: bool,
    ) -> Action {
        let mut unmended = Vec::new();
        for (engine_host, engine, mend) in mendings {
            if mend == EngineFix::Leak && unmended.contains(&engine_host) {
                continue;
            }
            let title = engine_host.instance.title_of(engine.kind.title());
            if let Some(why) = snapshot.sign_in_at_stake(engine_host, &mend, &action.moved_sign_ins)
            {
                action = action.noting([format!("{title} is left as it is: {why}")]);
                continue;
            }
            let plan =
                match engine_host.plan(&snapshot.user, engine, &mend, &snapshot.proxy_config()) {
                    Ok(plan) => plan,
                    Err(advice) => {
                        action = action.noting([format!("{title}: {advice}")]);
                        continue;
                    }
                };
            if let Err(error) = self.journal.preview(&plan) {
                action.left_alone.push(Problem::from(error));
                unmended.push(engine_host);
                continue;
            }
            action = match &mend {
                EngineFix::Trust(root) => action.cautioning(root.caution()),
                EngineFix::Proxy(_) | EngineFix::Bypass(_) => {
                    let link = snapshot.link_of(engine_host);
                    let action = self.with_relay(action, snapshot, Origin::User);
                    action.remember(move |memory| memory.relay_links.extend(link.clone()))
                }
                EngineFix::Leak | EngineFix::Bridge(_) => action,
            };
            action = action.then(if despite_no_edit {
                Step::ApplyAndRestart(plan)
            } else {
                Step::Apply(plan, Origin::User)
            });
        }
        action
    }
}

impl Snapshot {
    /// What the `engines` target gives every engine. With no relay and no proxy, that is nothing.
    pub(crate) fn proxy_mendings<'s>(&self, engine_hosts: &'s [EngineHost]) -> Vec<Mending<'s>> {
        let proxy = self.expressible().ok().and_then(|(_, https)| https);
        engines(engine_hosts)
            .filter(|_| proxy.is_some())
            .map(|(engine_host, engine)| (engine_host, engine, EngineFix::Proxy(proxy.clone())))
            .collect()
    }

    /// The plans that need no prompt, each with the link that it needs the relay on.
    pub(crate) fn unattended_plans(
        &self,
        engine_hosts: &[EngineHost],
    ) -> Vec<(Plan, Option<String>)> {
        if !self.keeps(Target::Engines) {
            return Vec::new();
        }
        let mendings = self.proxy_mendings(engine_hosts).into_iter();
        let unattended = mendings.filter(|(engine_host, _, mend)| {
            engine_host.instance.location != Some(Location::Root)
                && self.effective.relay.is_some()
                && self.sign_in_at_stake(engine_host, mend, &[]).is_none()
        });
        let plan = |(engine_host, engine, mend): Mending<'_>| {
            Some((
                engine_host.plan(&self.user, engine, &mend, &self.proxy_config()).ok()?,
                self.link_of(engine_host),
            ))
        };
        unattended.filter_map(plan).collect()
    }

    /// Says why this change would cost an engine the sign-in that it has in its own settings. The sign-ins
    /// to the `moved` proxies go to the keychain in the same change.
    fn sign_in_at_stake(
        &self,
        engine_host: &EngineHost,
        mend: &EngineFix,
        moved: &[Endpoint],
    ) -> Option<String> {
        if matches!(mend, EngineFix::Trust(_) | EngineFix::Bridge(_)) {
            return None;
        }
        let relay = SignInMover::new(self, Vec::new(), &[], false);
        let at_stake = |proxy: Endpoint| {
            if self.effective.relay.is_none() {
                let is_in_use =
                    self.effective.upstream.proxies().iter().any(|url| url.endpoint == proxy);
                return is_in_use
                    .then(|| format!("it has {proxy} already, with a sign-in of its own."));
            }
            let name = relay.profile_without_sign_in(&proxy).filter(|_| !moved.contains(&proxy))?;
            Some(format!(
                "it signs in to {proxy}, and the relay cannot yet. Set `user` in profile `{name}` and run `clearway login {name}`, then try again."
            ))
        };
        engine_host.signs_in_to(&self.user).into_iter().find_map(at_stake)
    }

    fn link_of(&self, engine_host: &EngineHost) -> Option<String> {
        engine_host
            .instance
            .host
            .address(engine_host.guest_info.as_ref().ok()?, &self.network)?
            .link
            .filter(|_| self.effective.relay.is_some())
    }
}

pub(super) fn leak_mendings(engine_hosts: &[EngineHost]) -> Vec<Mending<'_>> {
    let leaking = engine_hosts.iter().filter(|engine_host| {
        engine_host.guest_info.as_ref().is_ok_and(|guest_info| !guest_info.leaks.is_empty())
    });
    leaking
        .filter_map(|engine_host| {
            Some((engine_host, engine_host.engines().first()?, EngineFix::Leak))
        })
        .collect()
}

pub(super) fn trust_mendings<'s>(
    engine_hosts: &'s [EngineHost],
    roots: &[CaCert],
) -> Vec<Mending<'s>> {
    let each = |(engine_host, engine)| {
        roots.iter().map(move |root| (engine_host, engine, EngineFix::Trust(root.clone())))
    };
    engines(engine_hosts).flat_map(each).collect()
}

/// Without this computer's Podman, which has the shell's variables.
fn engines(
    engine_hosts: &[EngineHost],
) -> impl Iterator<Item = (&EngineHost, &guest::ContainerEngine)> {
    let all = engine_hosts.iter().flat_map(|engine_host| {
        engine_host.engines().iter().map(move |engine| (engine_host, engine))
    });
    all.filter(|(engine_host, engine)| {
        engine.kind != EngineKind::Podman || engine_host.instance.location != Some(Location::Root)
    })
}
