//! The Profiles view: listing, testing and sharing.

use std::path::Path;

use clearway_core::problem::Problem;
use clearway_core::route::{Route, RouteState};
use clearway_core::settings::{CompanySettings, Profile, When};
use clearway_dial::{Account, Password};
use clearway_edit::{atomic_write, settings};
use clearway_relay::Relay;
use tokio::time::Instant;

use crate::api::form::ProfileForm;
use crate::api::status::Mode;
use crate::api::view::ProfileView;
use crate::{Action, App, Error, Snapshot, routes};

impl Snapshot {
    pub(crate) fn profiles(&self) -> Vec<ProfileView> {
        let view = |profile: &Profile| ProfileView {
            form: ProfileForm::of(profile),
            active: !self.is_off() && self.choice.profile.name == profile.name,
            matches: self.whereabouts().matches(&profile.when),
            checks: self.whereabouts().check(&profile.when),
            supplied: self.settings().supplied.contains(&profile.name),
        };
        self.settings().profiles.iter().map(view).collect()
    }

    pub(crate) fn export_profiles(&self, path: &Path) -> Result<(), Error> {
        Ok(atomic_write(path, &settings::export(&self.settings().profiles)?)?)
    }
}

/// Also gives the profiles' names. A profile that replaces one keeps that one's user.
pub(crate) fn plan_import(path: &Path) -> Result<(Action, Vec<String>), Error> {
    let profiles = settings::read(path, &CompanySettings::default())?.unwrap_or_default().profiles;
    if profiles.is_empty() {
        return Err(Problem::new("this file holds no profile").in_file(path).into());
    }
    let names = profiles.iter().map(|profile| profile.name.clone()).collect();
    let action = Action::new("Import profiles").configure(move |settings| {
        for profile in &profiles {
            let user = settings.profile(&profile.name).and_then(|own| own.user.clone());
            let profile = Profile { user, ..profile.without_account() };
            settings.save_profile(profile.clone(), Some(&profile.name));
        }
    });
    Ok((action, names))
}

impl App {
    /// The web, as a terminal would reach it under a profile that need not be saved.
    pub(crate) async fn test_profile(
        &self,
        snapshot: &Snapshot,
        form: &ProfileForm,
    ) -> Result<Vec<Route>, Error> {
        let filled = form.read(&[]).map_err(Error::Form)?;
        let typed = snapshot.password_to_store(&filled);
        let mut trial = snapshot.supposing(|stored| {
            stored.settings.profiles = vec![Profile { when: When::default(), ..filled.profile }];
            stored.memory.pick(Mode::Auto);
        });
        // The relay that is running follows the profile in force, so the trial gets one of its own.
        let mut _relay = None;
        if trial.effective.relay.is_some() {
            let mut policy = trial.policy();
            if let Some((user, password)) = typed {
                policy.auth.account = Some(Account { user, password: Password::Given(password) });
            }
            let named = trial.confirmation_of(&trial.effective.upstream, None).await;
            policy.confirmed.extend(named.proxies.into_keys());
            let relay = Relay::start(0, self.dialer.for_command(), policy).map_err(Problem::new)?;
            trial = trial.supposing(|stored| stored.settings.relay.port = relay.port());
            _relay = Some(relay);
        }
        trial.effective.problem.clone().map_or(Ok(()), Err)?;
        let vars = trial.applied_to(&trial.vars);
        let probes = trial.curl(&vars).grid(&trial.settings().probes.web, &[]);
        let ctx = self.probe_context(&trial, &vars, Instant::now() + self.timeout);
        let mut routes = routes::run(probes, &ctx).await;
        routes.retain(|route| route.state != RouteState::Skipped);
        Ok(routes)
    }
}
