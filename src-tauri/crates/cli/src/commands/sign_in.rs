//! `login` and `confirm-proxy`.

use std::io::stdin;

use anyhow::{Context, Result, ensure};
use clearway_core::Secret;
use clearway_service::api::{Session, changes, sign_in};
use clearway_service::snapshot::ShellWait;

use crate::arguments::Consent;
use crate::show;

pub(super) async fn login(
    session: &Session,
    profile: Option<String>,
    from_stdin: bool,
) -> Result<()> {
    let snapshot = session.snapshot(ShellWait::Brief).await;
    let user = sign_in::user_of(&snapshot, profile.as_deref())?;
    let password = if from_stdin {
        stdin().lines().next().transpose()?.unwrap_or_default()
    } else {
        rpassword::prompt_password(format!("Proxy password for {user}: "))
            .context("Cannot ask for the password without a terminal. Pass --password-stdin.")?
    };
    ensure!(!password.is_empty(), "The password is empty, so nothing was stored.");
    let notes = sign_in::login(session, &snapshot, user.clone(), Secret::new(password)).await?;
    show::line(format!("The password for {user} is in your keychain."));
    notes.iter().for_each(show::line);
    Ok(())
}

pub(super) async fn retry(session: &Session) -> Result<()> {
    sign_in::retry(session).await?;
    show::line("Each password gets two more attempts. `clearway status` shows whether it works.");
    Ok(())
}

pub(super) async fn confirm_proxy(session: &Session, consent: Consent) -> Result<()> {
    let offer = sign_in::plan_confirm(session).await?;
    show::heading(&offer.preview.title);
    offer.preview.notes.iter().for_each(show::line);
    show::line(
        "Anyone who runs a network can pose as a proxy. Confirm only on your company's network or VPN.",
    );
    if consent.is_given()? {
        changes::accept(session, offer.id).await?;
        show::line("Confirmed.");
    }
    Ok(())
}
