//! What the wizard and the profile editor write.

use clearway_core::secret::Secret;
use clearway_core::settings::{PROFILES, Profile, ProfileProxy, Settings, Target};
use clearway_edit::{Origin, UndoScope};

use crate::action::Step;
use crate::api::form::{FieldError, FilledProfile, ProfileForm, Setup};
use crate::api::status::Mode;
use crate::observe::choice::worth_reaching;
use crate::{Action, App, Error, Snapshot};

impl App {
    pub(crate) async fn plan_setup(
        &self,
        snapshot: &Snapshot,
        setup: Setup,
    ) -> Result<Action, Error> {
        snapshot.check_settings()?;
        let mut action = Action::new("Set Clearway up");
        let mut profiles: Vec<Profile> = Vec::new();
        for form in &setup.profiles {
            let taken: Vec<_> = profiles.iter().map(|profile| profile.name.as_str()).collect();
            let filled = form.read(&taken).map_err(Error::Form)?;
            action.passwords.extend(snapshot.password_to_store(&filled));
            let allow_basic = snapshot
                .settings()
                .profile(&filled.profile.name)
                .is_some_and(|old| old.allow_basic);
            profiles.push(Profile { allow_basic, ..filled.profile });
        }
        action.passwords.dedup();

        let dropped = snapshot.settings().targets.iter().copied();
        let dropped: Vec<Target> = dropped
            .filter(|&on| !setup.targets.contains(&on) && snapshot.settings().may_switch(on))
            .collect();
        if !dropped.is_empty() {
            action = action.then(Step::Undo(UndoScope::Targets(dropped)));
        }
        let wanted = worth_reaching(&profiles, &snapshot.network);
        let reached = self.reach.of(&wanted, &snapshot.network, self.timeout / 3).await;
        let configure = move |settings: &mut Settings| {
            if settings.is_locked(PROFILES) {
                let user_of =
                    |name: &str| profiles.iter().find(|one| one.name == name)?.user.clone();
                settings.profiles.iter_mut().for_each(|one| one.user = user_of(&one.name));
            } else {
                settings.profiles.clone_from(&profiles);
            }
            if settings.may_switch(Target::Shell) {
                settings.targets.clone_from(&setup.targets);
            }
            if settings.may_switch(Target::Relay) {
                settings.relay.enabled = setup.relay;
            }
        };
        let set_up = snapshot.having_reached(reached).supposing(|stored| {
            configure(&mut stored.settings);
            stored.memory.pick(Mode::Auto);
        });
        let action = action.configure(configure).remember(|memory| memory.pick(Mode::Auto));
        let action = action.confirming(&set_up, &set_up.settings().profiles).await;
        let action = self.with_targets(action, &set_up, Origin::Automatic, true).await?;
        Ok(action.then(Step::StartAtLogin(setup.start_at_login)))
    }
}

impl Snapshot {
    /// Like [`Self::plan_profile`]. A password that was typed also confirms the profile's proxies.
    pub(crate) async fn plan_profile_and_sign_in(
        &self,
        form: &ProfileForm,
        replaces: Option<String>,
    ) -> Result<Action, Vec<FieldError>> {
        let action = self.plan_profile(form, replaces)?;
        Ok(action.confirming_for_passwords(self, &[form.read(&[])?.profile]).await)
    }

    pub(crate) fn plan_profile(
        &self,
        form: &ProfileForm,
        replaces: Option<String>,
    ) -> Result<Action, Vec<FieldError>> {
        let names = self.settings().profiles.iter().map(|profile| profile.name.as_str());
        let others: Vec<_> = names.filter(|&name| Some(name) != replaces.as_deref()).collect();
        let filled = form.read(&others)?;
        let is_only_the_account = |old: &Profile| {
            ProfileForm::of(&old.without_account())
                == ProfileForm::of(&filled.profile.without_account())
        };
        if self.settings().is_locked(PROFILES)
            && !replaces
                .as_ref()
                .and_then(|name| self.settings().profile(name))
                .is_some_and(is_only_the_account)
        {
            return Err(vec![FieldError::new(
                "name",
                "your company has locked the profiles, so only the user and password can change",
            )]);
        }
        let passwords = self.password_to_store(&filled).into_iter().collect();
        let (profile, old_name) = (filled.profile, replaces.clone().map(Mode::Pinned));
        let new_name = Mode::Pinned(profile.name.clone());
        Ok(Action { passwords, ..Action::new("Save the profile") }
            .configure(move |settings| settings.save_profile(profile.clone(), replaces.as_deref()))
            .remember(move |memory| {
                let modes = [&mut memory.mode, &mut memory.before_off].into_iter();
                modes
                    .filter(|mode| Some(&**mode) == old_name.as_ref())
                    .for_each(|mode| *mode = new_name.clone());
            }))
    }

    /// The one that was typed, or else the one that this computer has in a URL for that proxy and user.
    pub(crate) fn password_to_store(&self, filled: &FilledProfile) -> Option<(String, Secret)> {
        let Profile { user, proxy, name, .. } = &filled.profile;
        let user = user.clone()?;
        let known = || {
            let ProfileProxy::Url(proxy) = proxy else { return None };
            // A saved account's password may be newer than one left in a start-up file.
            if self.settings().profile(name).is_some_and(|saved| saved.user.as_ref() == Some(&user))
            {
                return None;
            }
            let saved = self.settings().profiles.iter().filter_map(|saved| match &saved.proxy {
                ProfileProxy::Url(url) => Some(url.clone()),
                _ => None,
            });
            let same =
                saved.chain(self.known_proxies()).filter(|url| url.endpoint == proxy.endpoint);
            let own = same.filter_map(|url| url.credentials).find(|own| own.user == user)?;
            Some(own.password).filter(|password| !password.expose().is_empty())
        };
        let password = filled.password.clone().or_else(known)?;
        Some((user, password))
    }
}
