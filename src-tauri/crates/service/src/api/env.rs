//! The profile's environment variables, for one shell or one command.
//!
//! Printed variables end up in logs, so they never hold a password that the caller does not have already.

use std::sync::Arc;

use clearway_core::Problem;
use clearway_core::proxy::{ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, NO_PROXY, Vars};
use clearway_core::shell::Shell;
use clearway_os::env::{HOOK, default_shell};

use super::session::Session;
use crate::snapshot::{ShellWait, Snapshot};
use crate::{Error, lifecycle};

/// Whether the caller is a start-up file, in a shell that Clearway has started to read the user's own variables.
pub fn is_suppressed(session: &Session) -> bool {
    session.app.is_nested() && session.vars().get(HOOK) == Some("off")
}

/// A snapshot whose variables are safe to hand out: if they name the relay, it is listening.
pub async fn prepare(session: &Session) -> Result<Arc<Snapshot>, Error> {
    let snapshot = session.snapshot(ShellWait::Full).await;
    snapshot.check_settings()?;
    if let Some(relay) = &snapshot.effective.relay {
        lifecycle::ensure_relay(&session.app, relay.endpoint.port).await?;
    }
    Ok(snapshot)
}

/// Commands that give a shell the profile's variables.
pub(super) async fn exports(session: &Session, shell: Shell) -> Result<String, Error> {
    let snapshot = session.snapshot(ShellWait::Full).await;
    Ok(export_commands(&snapshot, Some(shell), &snapshot.vars))
}

/// What a shell with `vars` would have under the profile, and a warning if a password is left out.
pub fn printable(snapshot: &Snapshot, vars: &Vars) -> (Vars, Option<Problem>) {
    let (mut after, mut is_withheld) = (snapshot.applied_to(vars), false);
    for (name, value) in after.clone().iter() {
        if let Some(address) = without_unknown_password(value, vars) {
            is_withheld |= after.proxies().any(|(proxy, _)| proxy == name);
            after.set(name, address);
        }
    }
    let warning = "The proxy's password from your startup files is left out. Run the command with `clearway exec --`, or turn the relay on.";
    (after, is_withheld.then(|| Problem::new(warning)))
}

/// Commands that give any shell what a shell with `vars` would have under the profile.
pub fn export_commands(snapshot: &Snapshot, shell: Option<Shell>, vars: &Vars) -> String {
    let (mut before, (after, _)) = (vars.clone(), printable(snapshot, vars));
    for name in [HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY].into_iter().flatten() {
        match after.raw(name) {
            // Printing a value that the shell has already would only expose its password.
            Some(value) if value.contains('@') => {}
            Some(_) => before.unset(name),
            None => before.set(name, ""),
        }
    }
    clearway_targets::shell::exports(shell.unwrap_or_else(|| default_shell(vars)), &before, &after)
}

/// The value without its user and password, if it has a password that is in none of `known`.
fn without_unknown_password(value: &str, known: &Vars) -> Option<String> {
    let (head, address) = value.rsplit_once('@')?;
    let scheme = head.split_once("://").filter(|(scheme, _)| !scheme.contains(':'));
    let (scheme, login) = head.split_at(scheme.map_or(0, |(scheme, _)| scheme.len() + "://".len()));
    let has_password = login.split_once(':').is_some_and(|(_, password)| !password.is_empty());
    let login = format!("{login}@");
    let is_known = known.iter().any(|(_, own)| own.contains(&login));
    (has_password && !is_known).then(|| format!("{scheme}{address}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_password_that_the_caller_lacks_is_left_out() {
        let known = Vars::from_iter([("http_proxy", "al:mine@proxy:1")]);
        for (value, printed) in [
            ("http://al:mine@proxy:1", None),
            ("http://:@proxy:1", None),
            ("http://al@proxy:1", None),
            ("http://al:mine2@proxy:1", Some("http://proxy:1")),
            ("http://al:p@s#s/ x@proxy:1/", Some("http://proxy:1/")),
            ("al:a://b@proxy", Some("proxy")),
            ("http://http://al:other@proxy", Some("http://proxy")),
        ] {
            assert_eq!(without_unknown_password(value, &known).as_deref(), printed, "{value}");
        }
    }
}
