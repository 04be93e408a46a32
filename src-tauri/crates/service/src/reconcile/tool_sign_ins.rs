//! Decides what becomes of the sign-ins that tools have in their own settings, when the relay is on.
//!
//! A tool is given the relay only once the relay can sign in wherever the tool could. Until then it
//! keeps going to the proxy by itself.

use std::collections::BTreeMap;

use clearway_core::proxy::{Credentials, Endpoint, ProxyUrl, Upstream};
use clearway_core::settings::{PROFILES, Profile};
use clearway_core::{Problem, Secret};
use clearway_dial::Confirmation;
use clearway_os::keychain;
use clearway_os::system_proxy::Source;

use crate::action::{Action, ProxyConsent, Step};
use crate::confirm;
use crate::snapshot::{Snapshot, upstream, urls_of};

/// Goes through the tools of one change.
pub(super) struct SignInMover<'s> {
    snapshot: &'s Snapshot,
    /// Whether the user sees the change first.
    is_reviewed: bool,
    /// Those of all the tools.
    sign_ins: Vec<ProxyUrl>,
    /// With the users that they have been given so far.
    profiles: Vec<Profile>,
    /// What the keychain has for each user once the change is made, or why it does not say.
    passwords: BTreeMap<String, Result<Option<Secret>, Problem>>,
}

/// What has to happen for the relay to stand in for one sign-in.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct SignInMove {
    user: String,
    proxy: Endpoint,
    /// Unless the keychain has one.
    password: Option<Secret>,
    /// The profiles that get the user.
    profiles: Vec<String>,
    /// Whether the keychain's password is not the tool's.
    has_other_password: bool,
}

/// The inputs to the decision about one sign-in.
struct MoveInputs<'c> {
    own: &'c Credentials,
    proxy: &'c Endpoint,
    /// Those that may use this proxy.
    profiles: Vec<String>,
    /// The user that they have already.
    account: Option<String>,
    stored: Result<Option<Secret>, Problem>,
    is_rejected: bool,
    /// Whether another tool has another user or password for these profiles.
    has_conflict: bool,
    is_reviewed: bool,
}

impl<'s> SignInMover<'s> {
    /// `pending` are the passwords that the change stores anyway.
    pub(super) fn new(
        snapshot: &'s Snapshot,
        sign_ins: Vec<ProxyUrl>,
        pending: &[(String, Secret)],
        is_reviewed: bool,
    ) -> Self {
        let mut profiles = snapshot.settings().profiles.clone();
        let is_built_in = snapshot.settings().profile(&snapshot.choice.profile.name).is_none();
        if is_built_in {
            profiles.push(snapshot.choice.profile.clone());
        }
        let passwords = pending.iter().cloned().map(|(user, password)| (user, Ok(Some(password))));
        Self { snapshot, is_reviewed, sign_ins, profiles, passwords: passwords.collect() }
    }

    /// `None` if the relay has no need of this sign-in. The error says why the tool has to keep it.
    pub(super) async fn consider(&mut self, url: &ProxyUrl) -> Result<Option<SignInMove>, Problem> {
        // `http://:@proxy` asks for single sign-on, which the relay does by itself.
        let Some(own) = url.credentials.as_ref().filter(|own| !own.user.is_empty()) else {
            return Ok(None);
        };
        let (proxy, profiles) = (&url.endpoint, self.profiles_for(&url.endpoint));
        if profiles.is_empty() {
            return Ok(None);
        }
        match self.plan_move(own, proxy, profiles).await {
            Err(_) if self.account_for(proxy).is_none() && self.relay_has_url_for(proxy) => {
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// A profile that may use this proxy, if the relay has no sign-in for it.
    pub(super) fn profile_without_sign_in(&self, proxy: &Endpoint) -> Option<String> {
        let signs_in = self.account_for(proxy).is_some() || self.relay_has_url_for(proxy);
        self.profiles_for(proxy).into_iter().next().filter(|_| !signs_in)
    }

    fn account_for(&self, proxy: &Endpoint) -> Option<String> {
        let names = self.profiles_for(proxy);
        let mut named = self.profiles.iter().filter(|one| names.contains(&one.name));
        named.find_map(|one| one.user.clone())
    }

    async fn plan_move(
        &mut self,
        own: &Credentials,
        proxy: &Endpoint,
        profiles: Vec<String>,
    ) -> Result<SignInMove, Problem> {
        let account = self.account_for(proxy);
        let settings = self.snapshot.settings();
        let is_unsaved = profiles.iter().any(|name| settings.profile(name).is_none());
        if account.is_none() && is_unsaved && settings.is_locked(PROFILES) {
            return Err(Problem::new(
                "your company has locked the profiles, and none of them is for this network",
            ));
        }
        let user = account.clone().unwrap_or_else(|| own.user.clone());
        // With no account and nobody to ask, the answer would change nothing.
        let is_of_use = account.is_some() || self.is_reviewed;
        let stored = if is_of_use { self.password_of(&user).await } else { Ok(None) };
        let has_conflict = self.sign_ins.iter().any(|other| {
            let differs = |other: &Credentials| !other.password.expose().is_empty() && other != own;
            other.credentials.as_ref().is_some_and(differs)
                && self.profiles_for(&other.endpoint) == profiles
        });
        let moved = MoveInputs {
            own,
            proxy,
            profiles,
            account,
            stored,
            is_rejected: self.snapshot.rejected_users.contains(&user),
            has_conflict,
            is_reviewed: self.is_reviewed,
        }
        .decide()?;
        for profile in self.profiles.iter_mut().filter(|one| moved.profiles.contains(&one.name)) {
            profile.user = Some(user.clone());
        }
        self.passwords.extend(moved.password.clone().map(|password| (user, Ok(Some(password)))));
        Ok(moved)
    }

    /// Those that name this proxy, or else those with a PAC file, which may name any.
    fn profiles_for(&self, proxy: &Endpoint) -> Vec<String> {
        let system = self.snapshot.detected.system();
        let named = |fits: &dyn Fn(&Upstream) -> bool| -> Vec<String> {
            let fitting = self.profiles.iter().filter(|one| fits(&upstream(one, &system)));
            fitting.map(|one| one.name.clone()).collect()
        };
        let fixed = named(&|upstream| upstream.proxies().iter().any(|url| url.endpoint == *proxy));
        if fixed.is_empty() {
            named(&|upstream| matches!(upstream, Upstream::Pac(_)))
        } else {
            fixed
        }
    }

    /// Without a user in the profile, the relay signs in with what a variable or the profile's URL has.
    fn relay_has_url_for(&self, proxy: &Endpoint) -> bool {
        // The background service does not have the variables of this terminal.
        let saved =
            self.snapshot.detected.proxies().into_iter().filter(|row| row.source != Source::Caller);
        let saved = saved.filter_map(|row| ProxyUrl::repair(&row.url).ok());
        let mut urls = urls_of(&self.profiles).chain(saved).filter(|url| url.endpoint == *proxy);
        urls.any(|url| url.credentials.is_some_and(|own| !own.password.expose().is_empty()))
    }

    async fn password_of(&mut self, user: &str) -> Result<Option<Secret>, Problem> {
        if let Some(known) = self.passwords.get(user) {
            return known.clone();
        }
        let found = keychain::get(user).await.map_err(Problem::new);
        self.passwords.insert(user.to_owned(), found.clone());
        found
    }
}

impl MoveInputs<'_> {
    fn decide(self) -> Result<SignInMove, Problem> {
        let Self { own, proxy, profiles, account, .. } = self;
        let user = account.clone().unwrap_or_else(|| own.user.clone());
        let name = profiles.first().cloned().unwrap_or_default();
        let next_step = match &account {
            Some(_) => format!("run `clearway login {name}`"),
            None => {
                format!("set `user = '{user}'` in profile `{name}` and run `clearway login {name}`")
            }
        };
        let refuse = |reason: &str| Err(Problem::new(format!("{reason}; {next_step}")));
        let stored = self.stored?;
        let password = Some(&own.password)
            .filter(|password| own.user == user && !password.expose().is_empty());
        let has_other_password =
            stored.as_ref().zip(password).is_some_and(|(stored, own)| stored != own);
        if stored.is_some() && self.is_rejected {
            return refuse(&format!("the proxy has rejected {user}'s password in your keychain"));
        }
        if account.is_none() || stored.is_none() {
            if !self.is_reviewed {
                return Err(Problem::new("`clearway apply` moves that sign-in to your keychain"));
            }
            if has_other_password {
                return refuse(&format!("your keychain has another password for {user}"));
            }
            if stored.is_none() && password.is_none() {
                return refuse(&format!("Clearway cannot read {user}'s password there"));
            }
            if stored.is_none() && self.has_conflict {
                return refuse("your tools have different sign-ins for it");
            }
        }
        Ok(SignInMove {
            password: password.filter(|_| stored.is_none()).cloned(),
            profiles: if account.is_none() { profiles } else { Vec::new() },
            proxy: proxy.clone(),
            has_other_password,
            user,
        })
    }
}

impl SignInMove {
    /// Adds the password, the profiles' user, and the words that the user agrees to.
    pub(super) fn add_to(self, action: &mut Action, tool: &str, is_reviewed: bool) {
        let Self { user, proxy, password, profiles, has_other_password } = self;
        let sign_in = format!("{tool}'s sign-in to {proxy}");
        let effect = match (&password, has_other_password) {
            (Some(_), _) => {
                format!("{sign_in} moves to your keychain, and the relay signs in as {user}.")
            }
            (None, true) => format!(
                "{sign_in} is replaced by {user}'s in your keychain, which has another password."
            ),
            (None, false) => format!("{sign_in} is replaced by {user}'s in your keychain."),
        };
        action.passwords.extend(password.map(|password| (user.clone(), password)));
        action.moved_sign_ins.push(proxy.clone());
        // The user wrote this name beside the password. What it resolves to on this network is another matter.
        if is_reviewed {
            let confirmation = Confirmation::by_name(proxy);
            confirm::add(action, ProxyConsent { user: Some(user.clone()), confirmation });
        }
        action.cautions.push(effect);
        action.push(Step::configure(move |settings| {
            for name in &profiles {
                if settings.profile(name).is_none() {
                    settings.profiles.push(Profile { name: name.clone(), ..Profile::system() });
                }
                let named = settings.profiles.iter_mut().filter(|profile| profile.name == *name);
                named.for_each(|profile| profile.user = Some(user.clone()));
            }
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_loses_its_sign_in_only_once_the_relay_has_one() {
        let credentials =
            |password| Credentials { user: "pat".into(), password: Secret::new(password) };
        let (own, user_only, proxy) = (credentials("own"), credentials(""), Endpoint::new("p", 1));
        let case = || MoveInputs {
            own: &own,
            proxy: &proxy,
            profiles: vec!["work".into()],
            account: None,
            stored: Ok(None),
            is_rejected: false,
            has_conflict: false,
            is_reviewed: true,
        };
        let (stored, account) =
            (|text| Ok(Some(Secret::new(text))), |user: &str| Some(user.to_owned()));
        // Whether the password is stored, and whether the profile gets the user.
        let cases = [
            (case(), Ok((true, true))),
            (MoveInputs { stored: stored("own"), ..case() }, Ok((false, true))),
            (MoveInputs { own: &user_only, stored: stored("any"), ..case() }, Ok((false, true))),
            (MoveInputs { account: account("pat"), ..case() }, Ok((true, false))),
            (
                MoveInputs {
                    account: account("pat"),
                    stored: stored("newer"),
                    is_reviewed: false,
                    ..case()
                },
                Ok((false, false)),
            ),
            (MoveInputs { stored: stored("other"), ..case() }, Err("another password")),
            (MoveInputs { stored: Err(Problem::new("no keychain")), ..case() }, Err("no keychain")),
            (MoveInputs { is_reviewed: false, ..case() }, Err("clearway apply")),
            (
                MoveInputs { account: account("pat"), is_reviewed: false, ..case() },
                Err("clearway apply"),
            ),
            (MoveInputs { own: &user_only, ..case() }, Err("cannot read pat's")),
            (MoveInputs { account: account("kim"), ..case() }, Err("cannot read kim's")),
            (MoveInputs { has_conflict: true, ..case() }, Err("different sign-ins")),
            (
                MoveInputs {
                    account: account("pat"),
                    stored: stored("x"),
                    is_rejected: true,
                    ..case()
                },
                Err("rejected"),
            ),
        ];
        for (at, (case, expected)) in cases.into_iter().enumerate() {
            match (case.decide(), expected) {
                (Ok(moved), Ok(expected)) => {
                    assert_eq!(
                        (moved.password.is_some(), !moved.profiles.is_empty()),
                        expected,
                        "case {at}"
                    );
                }
                (Err(why), Err(expected)) => {
                    assert!(why.message.contains(expected), "case {at}: {why}")
                }
                (found, _) => panic!("case {at}: {found:?}"),
            }
        }
    }
}
