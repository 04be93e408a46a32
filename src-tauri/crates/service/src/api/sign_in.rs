//! Passwords, and the proxies that may have them.

use clearway_core::Secret;

use super::session::{Offer, Session};
use crate::action::Action;
use crate::snapshot::{ShellWait, Snapshot};
use crate::{Error, confirm, plan};

/// The user of the named profile, or of the one in use.
pub fn user_of(snapshot: &Snapshot, profile: Option<&str>) -> Result<String, Error> {
    snapshot.check_settings()?;
    let (settings, current) = (snapshot.settings(), &snapshot.choice.profile);
    let name = profile.unwrap_or(&current.name);
    let found = settings.profile(name).or(Some(current).filter(|current| current.name == name));
    let found = found.ok_or_else(|| {
        Error::unknown("profile", name, settings.profiles.iter().map(|profile| &profile.name))
    })?;
    found.user.clone().ok_or_else(|| Error::NoUser(name.to_owned()))
}

/// Stores a new password, and returns notes that say which proxies it may go to.
pub async fn login(
    session: &Session,
    snapshot: &Snapshot,
    user: String,
    password: Secret,
) -> Result<Vec<String>, Error> {
    session.perform(plan::profile::login(&session.app, snapshot, user, password).await).await
}

/// Gives every password its attempts again, as after IT has unlocked an account.
pub async fn retry(session: &Session) -> Result<(), Error> {
    session.perform(Action { renews_budgets: true, ..Action::default() }).await.map(drop)
}

/// Plans to confirm the current profile's proxies on this network.
pub async fn plan_confirm(session: &Session) -> Result<Offer, Error> {
    let snapshot = session.snapshot(ShellWait::Brief).await;
    let waiting = session.relay_state(&snapshot).await.unconfirmed;
    session.offer(confirm::plan(&session.app, &snapshot, waiting.as_deref()).await?).await
}

/// Confirms the proxy that the status names as unconfirmed, and the others in its PAC file.
pub(super) async fn confirm_proxy(session: &Session, proxy: String) -> Result<(), Error> {
    let snapshot = session.snapshot(ShellWait::Brief).await;
    // The user has agreed to the proxy on the screen, and the network may have changed since.
    if session.relay_state(&snapshot).await.unconfirmed.as_ref() != Some(&proxy) {
        return Err(Error::NothingToConfirm);
    }
    session.perform(confirm::plan(&session.app, &snapshot, Some(&proxy)).await?).await.map(drop)
}
