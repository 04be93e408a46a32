//! What the wizard, the profile editor and `login` save.

use clearway_core::Secret;
use clearway_core::settings::{PROFILES, Profile, ProfileProxy, Settings, Target};
use clearway_edit::UndoScope;

use crate::action::{Action, Step};
use crate::context::AppContext;
use crate::form::{FieldError, ParsedProfile, ProfileForm, Setup};
use crate::reconcile::{Approval, Planning, add_all_targets};
use crate::snapshot::{Snapshot, endpoints_to_check, urls_of};
use crate::{Error, Mode, confirm};

/// Everything that the wizard writes.
pub(crate) async fn setup(
    app: &AppContext,
    snapshot: &Snapshot,
    setup: Setup,
) -> Result<Action, Error> {
    snapshot.check_settings()?;
    let (mut action, before) = (Action::new("Set Clearway up"), snapshot.settings());
    let mut profiles: Vec<Profile> = Vec::new();
    for form in &setup.profiles {
        let taken: Vec<_> = profiles.iter().map(|profile| profile.name.as_str()).collect();
        let parsed = form.parse(&taken).map_err(Error::Form)?;
        action.passwords.extend(password_to_store(snapshot, &parsed));
        let allow_basic = before.profile(&parsed.profile.name).is_some_and(|old| old.allow_basic);
        profiles.push(Profile { allow_basic, ..parsed.profile });
    }
    action.passwords.dedup();

    let mut dropped = before.targets.clone();
    dropped.retain(|&target| !setup.targets.contains(&target) && before.may_switch(target));
    if !dropped.is_empty() {
        action.push(Step::Undo(UndoScope::Targets(dropped)));
    }
    let endpoints = endpoints_to_check(&profiles, &snapshot.network);
    let reachable = app.reachability.check(&endpoints, &snapshot.network, app.timeout / 3).await;
    let configure = move |settings: &mut Settings| {
        if settings.is_locked(PROFILES) {
            let user_of =
                |name: &str| profiles.iter().find(|profile| profile.name == name)?.user.clone();
            settings.profiles.iter_mut().for_each(|profile| profile.user = user_of(&profile.name));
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
    let after = &snapshot.with(|copy| {
        copy.reachable = reachable;
        configure(&mut copy.stored.settings);
        copy.stored.persisted.set_mode(Mode::Auto);
    });
    action.push(Step::configure(configure));
    action.push(Step::persist(|saved| saved.set_mode(Mode::Auto)));
    confirm::add_profiles(&mut action, app, after, &after.settings().profiles).await;
    add_all_targets(&mut action, Planning::automatic(app, after, Approval::Prompted)).await?;
    action.push(Step::StartAtLogin(setup.start_at_login));
    Ok(action)
}

/// Reads the form of a new profile, or of one that `replaces` the profile of that name.
pub(crate) fn validate(
    snapshot: &Snapshot,
    form: &ProfileForm,
    replaces: Option<&str>,
) -> Result<ParsedProfile, Vec<FieldError>> {
    let settings = snapshot.settings();
    let names = settings.profiles.iter().map(|profile| profile.name.as_str());
    let parsed = form.parse(&names.filter(|&name| Some(name) != replaces).collect::<Vec<_>>())?;
    let changes_only_account = |old: &Profile| {
        ProfileForm::of(&old.without_account())
            == ProfileForm::of(&parsed.profile.without_account())
    };
    if settings.is_locked(PROFILES)
        && !replaces.and_then(|name| settings.profile(name)).is_some_and(changes_only_account)
    {
        let message =
            "Your company has locked the profiles, so only the user and password can change.";
        return Err(vec![FieldError::new("name", message)]);
    }
    Ok(parsed)
}

/// A password goes to the keychain, and confirms the profile's proxies.
pub(crate) async fn save(
    app: &AppContext,
    snapshot: &Snapshot,
    parsed: ParsedProfile,
    replaces: Option<String>,
) -> Action {
    let mut action = Action::new("Save the profile");
    if let Some(password) = password_to_store(snapshot, &parsed) {
        action.passwords.push(password);
        confirm::add_profiles(&mut action, app, snapshot, std::slice::from_ref(&parsed.profile))
            .await;
    }
    let (old, new) =
        (replaces.clone().map(Mode::Pinned), Mode::Pinned(parsed.profile.name.clone()));
    action.push(Step::configure(move |settings| {
        settings.save_profile(parsed.profile.clone(), replaces.as_deref())
    }));
    action.push(Step::persist(move |saved| {
        for mode in [&mut saved.mode, &mut saved.before_off] {
            if Some(&*mode) == old.as_ref() {
                *mode = new.clone();
            }
        }
    }));
    action
}

/// Stores a user's password, and confirms the proxies of every profile with that user.
pub(crate) async fn login(
    app: &AppContext,
    snapshot: &Snapshot,
    user: String,
    password: Secret,
) -> Action {
    let mut profiles = snapshot.settings().profiles.clone();
    profiles.retain(|profile| profile.user.as_ref() == Some(&user));
    let mut action = Action { passwords: vec![(user, password)], ..Action::new("Sign in") };
    confirm::add_profiles(&mut action, app, snapshot, &profiles).await;
    action
}

/// The password that was typed, or else the one that this computer has in a URL for that proxy and user.
pub(crate) fn password_to_store(
    snapshot: &Snapshot,
    parsed: &ParsedProfile,
) -> Option<(String, Secret)> {
    let Profile { user, proxy, name, .. } = &parsed.profile;
    let user = user.clone()?;
    if let Some(password) = &parsed.password {
        return Some((user, password.clone()));
    }
    let ProfileProxy::Url(proxy) = proxy else { return None };
    // A saved account's password may be newer than one left in a start-up file.
    if snapshot.settings().profile(name).is_some_and(|saved| saved.user.as_ref() == Some(&user)) {
        return None;
    }
    let urls = urls_of(&snapshot.settings().profiles).chain(snapshot.known_proxies());
    let urls = urls.filter(|url| url.endpoint == proxy.endpoint);
    let found = urls.filter_map(|url| url.credentials).find(|found| found.user == user)?;
    (!found.password.expose().is_empty()).then_some((user, found.password))
}
