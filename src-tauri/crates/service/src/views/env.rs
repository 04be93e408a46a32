//! What `clearway env` prints. Its output ends up in logs, so it holds no password that its caller lacks.

use clearway_core::problem::Problem;
use clearway_core::proxy::vars::{ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, NO_PROXY, Vars};
use clearway_core::shell::Shell;
use clearway_targets::shell;

use crate::Snapshot;

impl Snapshot {
    /// What a shell with `vars` would have under the profile, and a warning if a sign-in is left out of that.
    pub fn printable(&self, vars: &Vars) -> (Vars, Option<Problem>) {
        let (mut after, mut withheld) = (self.applied_to(vars), false);
        for (name, value) in after.clone().iter() {
            if let Some(address) = without_unknown_password(value, vars) {
                withheld |= after.proxies().any(|(proxy, _)| proxy == name);
                after.set(name, address);
            }
        }
        let warning = "the proxy's password from your start-up files is left out; run the command with `clearway exec --`, or switch the relay on";
        (after, withheld.then(|| Problem::new(warning)))
    }

    /// Commands that give any shell what a shell with `vars` would have under the profile.
    pub fn exports(&self, shell: Option<Shell>, vars: &Vars) -> String {
        let (mut before, (after, _)) = (vars.clone(), self.printable(vars));
        for name in [HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY].into_iter().flatten() {
            match after.raw(name) {
                // Naming a value that the shell has already would only put its password on show.
                Some(value) if value.contains('@') => {}
                Some(_) => before.unset(name),
                None => before.set(name, ""),
            }
        }
        let shell = shell.unwrap_or_else(|| clearway_os::env::default_shell(vars));
        shell::exports(shell, &before, &after)
    }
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
