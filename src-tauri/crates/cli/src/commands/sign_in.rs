//! `login` and `confirm-proxy`.

use std::io::stdin;

use anyhow::{Context, Result, ensure};
use clearway_core::secret::Secret;
use clearway_service::App;

use crate::arguments::Consent;
use crate::show;

pub(super) async fn login(engine: &App, profile: Option<String>, from_stdin: bool) -> Result<()> {
    let snapshot = engine.glance().await;
    let profile = profile.unwrap_or_else(|| snapshot.choice.profile.name.clone());
    let user = snapshot.user_of(&profile)?;
    let password = if from_stdin {
        stdin().lines().next().transpose()?.unwrap_or_default()
    } else {
        rpassword::prompt_password(format!("Proxy password for {user}: "))
            .context("there is no terminal to ask on; pass --password-stdin")?
    };
    ensure!(!password.is_empty(), "the password is empty; nothing was stored");
    let action = engine.plan_login(&snapshot, &profile, Secret::new(password)).await?;
    let notes = engine.perform(action).await?;
    show::line(format!("The password for {user} is in your keychain."));
    notes.iter().for_each(show::line);
    Ok(())
}

pub(super) async fn retry(engine: &App) -> Result<()> {
    engine.perform(engine.plan_retry()).await?;
    show::line("Each password gets two more attempts. `clearway status` shows whether it works.");
    Ok(())
}

pub(super) async fn confirm_proxy(engine: &App, consent: Consent) -> Result<()> {
    let action = engine.plan_confirm(&engine.glance().await).await?;
    let preview = engine.preview(&action).await?;
    show::heading(&preview.title);
    preview.notes.iter().for_each(show::line);
    show::line(
        "Anyone who runs a network can pose as a proxy. Agree only on your company's network or VPN.",
    );
    if consent.is_given()? {
        engine.perform(action).await?;
        show::line("Confirmed.");
    }
    Ok(())
}
