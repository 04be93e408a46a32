//! Storing a password, and confirming the proxies that may have it.

use std::collections::BTreeSet;
use std::time::Duration;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::Upstream;
use clearway_core::secret::Secret;
use clearway_core::settings::{Profile, ProfileProxy, When};
use clearway_dial::{Confirmation, resolve};
use clearway_os::keychain;
use clearway_pac::named_proxies;
use futures_util::future::join_all;
use tokio::time::Instant;
use url::Url;

use crate::api::status::Mode;
use crate::{Action, App, Error, Snapshot};

/// Away from the office, a proxy's name may never resolve.
const LOOK_UP_TIMEOUT: Duration = Duration::from_secs(1);
/// Each look-up takes a thread. A proxy past this is confirmed without its address.
const MAX_LOOK_UPS: usize = 64;
const MAX_NAMES_SHOWN: usize = 5;

/// Proxies that an account is to answer from now on.
#[derive(Clone)]
pub(crate) struct ProxyConsent {
    /// `None` stands for the Kerberos ticket, and for Windows's sign-on.
    user: Option<String>,
    confirmation: Confirmation,
}

impl App {
    /// Plans to store a new password for a profile's user, for every profile that has that user.
    pub async fn plan_login(
        &self,
        snapshot: &Snapshot,
        profile: &str,
        password: Secret,
    ) -> Result<Action, Error> {
        let passwords = vec![(snapshot.user_of(profile)?.to_owned(), password)];
        let action = Action { passwords, ..Action::new("Sign in") };
        Ok(action.confirming_for_passwords(snapshot, &snapshot.settings().profiles).await)
    }

    /// Plans to have every password tried again, as after IT has unlocked an account.
    pub fn plan_retry(&self) -> Action {
        Action { renews_budgets: true, ..Action::new("Try the passwords again") }
    }

    /// Plans to confirm the proxies of the profile in force, on this network.
    pub async fn plan_confirm(&self, snapshot: &Snapshot) -> Result<Action, Error> {
        self.plan_confirm_with(snapshot, self.relay_state(snapshot).await.unconfirmed.as_deref())
            .await
    }

    /// `waiting` is the proxy that the relay has held a sign-in back from.
    pub(crate) async fn plan_confirm_with(
        &self,
        snapshot: &Snapshot,
        waiting: Option<&str>,
    ) -> Result<Action, Error> {
        let waiting: Option<Endpoint> = waiting.and_then(|proxy| proxy.parse().ok());
        let (user, upstream) = (snapshot.choice.profile.user.clone(), &snapshot.effective.upstream);
        let mut consents = Vec::new();
        if waiting.is_some() || user.is_some() || needs_consent_without_account(upstream) {
            let confirmation = snapshot.confirmation_of(upstream, waiting.clone()).await;
            consents.push(ProxyConsent { user, confirmation });
        }
        for proxy in snapshot.known_proxies() {
            if let Some(credentials) = proxy.credentials {
                consents.push(snapshot.consent_to(credentials.user, proxy.endpoint).await);
            }
        }
        let accounts = self.dialer.accounts();
        consents.retain(|one| !accounts.has_confirmed(one.user.as_deref(), &one.confirmation));
        let proxies: BTreeSet<_> =
            consents.iter().flat_map(|one| one.confirmation.proxies.keys()).collect();
        let first = waiting.as_ref().or(proxies.first().copied()).ok_or(Error::NothingToConfirm)?;
        let title = format!("Sign in to {first} on the network {}", snapshot.network.label());
        Ok(consents.into_iter().fold(Action::new(title), Action::with_consent))
    }

    pub(crate) async fn store_sign_ins(&self, action: &Action) -> Result<(), Error> {
        let accounts = self.dialer.accounts();
        let folder = self.paths.sign_in_dir();
        let unsaved = || Error::io("write to", &folder);
        for (user, password) in &action.passwords {
            keychain::set(user, password).await?;
            accounts.renew(user, password).map_err(unsaved())?;
        }
        if action.renews_budgets {
            accounts.renew_all().map_err(unsaved())?;
        }
        for ProxyConsent { user, confirmation } in &action.consents {
            accounts.confirm(user.as_deref(), confirmation).map_err(unsaved())?;
        }
        Ok(())
    }
}

impl Action {
    /// Typing a password accepts the proxies that its profiles have now.
    pub(crate) async fn confirming_for_passwords(
        self,
        snapshot: &Snapshot,
        profiles: &[Profile],
    ) -> Self {
        let is_typed = |user: &String| self.passwords.iter().any(|(typed, _)| typed == user);
        let profiles =
            profiles.iter().filter(|profile| profile.user.as_ref().is_some_and(is_typed));
        let profiles: Vec<_> = profiles.cloned().collect();
        self.confirming(snapshot, &profiles).await
    }

    /// Accepts the proxies that these profiles have now, each for its own account.
    pub(crate) async fn confirming(self, snapshot: &Snapshot, profiles: &[Profile]) -> Self {
        let consents = profiles.iter().map(|profile| async {
            let (user, upstream) = (profile.user.clone(), snapshot.upstream_of(profile));
            let is_written = matches!(profile.proxy, ProfileProxy::Url(_));
            if user.is_none() && (is_written || !needs_consent_without_account(&upstream)) {
                return None;
            }
            Some(ProxyConsent {
                user,
                confirmation: snapshot.confirmation_of(&upstream, None).await,
            })
        });
        join_all(consents).await.into_iter().flatten().fold(self, Self::with_consent)
    }

    pub(crate) fn with_consent(mut self, consent: ProxyConsent) -> Self {
        let names: Vec<_> = consent.confirmation.proxies.keys().map(ToString::to_string).collect();
        if !names.is_empty() {
            let mut list = names[..names.len().min(MAX_NAMES_SHOWN)].join(", ");
            if names.len() > MAX_NAMES_SHOWN {
                list += &format!(" and {} more", names.len() - MAX_NAMES_SHOWN);
            }
            let who = consent.user.as_deref().unwrap_or("you");
            self.notes.push(format!("Clearway may sign in as {who} to {list}."));
        }
        self.consents.push(consent);
        self
    }
}

impl Snapshot {
    pub fn user_of(&self, profile: &str) -> Result<&str, Error> {
        self.check_settings()?;
        let names = self.settings().profiles.iter().map(|profile| &profile.name);
        let found = self.settings().profile(profile);
        let found =
            found.or(Some(&self.choice.profile).filter(|in_force| in_force.name == profile));
        let found = found.ok_or_else(|| Error::unknown("profile", profile, names))?;
        found.user.as_deref().ok_or_else(|| Error::NoUser(profile.to_owned()))
    }

    /// The proxies that need no other confirmation under the profile in force.
    pub(crate) fn written_proxies(&self) -> BTreeSet<Endpoint> {
        let mut proxies = self.memory().confirmed_at(&self.network.label());
        if let ProfileProxy::Url(proxy) = &self.choice.profile.proxy {
            proxies.insert(proxy.endpoint.clone());
        }
        proxies
    }

    pub(crate) async fn consent_to(&self, user: String, proxy: Endpoint) -> ProxyConsent {
        let confirmation = self.confirmation_of(&Upstream::Direct, Some(proxy)).await;
        ProxyConsent { user: Some(user), confirmation }
    }

    /// The proxies that `upstream` names on this network, and one more. A PAC file that is out of reach names none.
    pub(crate) async fn confirmation_of(
        &self,
        upstream: &Upstream,
        extra: Option<Endpoint>,
    ) -> Confirmation {
        let mut confirmation = Confirmation::default();
        let mut proxies: BTreeSet<_> =
            upstream.proxies().into_iter().map(|proxy| proxy.endpoint).chain(extra).collect();
        if let Upstream::Pac(source) = upstream
            && let Ok(named) = named_proxies(source, &self.network, &self.sample_urls()).await
        {
            proxies.extend(named.proxies);
            confirmation.scripts.insert(named.script);
        }
        let deadline = Instant::now() + LOOK_UP_TIMEOUT;
        let look_ups = proxies.into_iter().enumerate().map(|(index, proxy)| async move {
            let found =
                if index < MAX_LOOK_UPS { resolve(&proxy.host, deadline).await.ok() } else { None };
            (proxy, found.unwrap_or_default())
        });
        confirmation.proxies.extend(join_all(look_ups).await);
        // An address that is written out resolves everywhere, so it shows nothing about this network.
        let is_resolved = |(proxy, addresses): (&Endpoint, &Vec<_>)| {
            proxy.ip().is_none() && !addresses.is_empty()
        };
        let is_in_sight = confirmation.proxies.iter().any(is_resolved)
            || is_discovered(upstream) && !confirmation.proxies.is_empty();
        confirmation.network = is_in_sight.then(|| self.network.label());
        confirmation
    }

    fn upstream_of(&self, profile: &Profile) -> Upstream {
        let in_force = self.supposing(|stored| {
            stored.settings.profiles = vec![Profile { when: When::default(), ..profile.clone() }];
            stored.memory.pick(Mode::Auto);
        });
        in_force.effective.upstream
    }

    fn sample_urls(&self) -> Vec<Url> {
        let web = &self.settings().probes.web;
        ["https", "http"]
            .iter()
            .filter_map(|scheme| format!("{scheme}://{web}/").parse().ok())
            .collect()
    }
}

fn needs_consent_without_account(upstream: &Upstream) -> bool {
    cfg!(windows) || is_discovered(upstream)
}

fn is_discovered(upstream: &Upstream) -> bool {
    matches!(upstream, Upstream::Pac(source) if source.is_discovered())
}
