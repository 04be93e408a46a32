//! A Negotiate token from the ticket that the user got at login. It never involves a password.

use clearway_core::route::FailureKind;
use cross_krb5::{ClientCtx, InitiateFlags};
use dns_lookup::{AddrInfoHints, getaddrinfo};
use tokio::time::Instant;

use crate::error::{DialError, within};

/// The same on Linux, macOS and Windows.
const AI_CANONNAME: i32 = 2;

/// Looks at the ticket cache each time, since a ticket may arrive long after we started.
pub(super) async fn token(proxy: &str, deadline: Instant) -> Result<Vec<u8>, DialError> {
    let proxy = proxy.to_owned();
    let asking = tokio::task::spawn_blocking(move || {
        // Where the proxy's name is an alias, its key may be under either name.
        token_for(&proxy).or_else(|error| token_for(&canonical_name(&proxy).ok_or(error)?))
    });
    let response =
        async { asking.await.map_err(|error| DialError::new(FailureKind::Other, error))? };
    within(deadline, response).await
}

fn token_for(host: &str) -> Result<Vec<u8>, DialError> {
    let flags = InitiateFlags::NEGOTIATE_TOKEN | InitiateFlags::DISABLE_CONFIDENTIALITY;
    match ClientCtx::new(flags, None, &format!("HTTP/{host}"), None) {
        Ok((_, token)) => Ok(token.to_vec()),
        Err(error) => Err(DialError::new(
            FailureKind::Other,
            format!("no Kerberos ticket for HTTP/{host}: {error}"),
        )),
    }
}

fn canonical_name(host: &str) -> Option<String> {
    let hints = AddrInfoHints { flags: AI_CANONNAME, ..AddrInfoHints::default() };
    let name = getaddrinfo(Some(host), None, Some(hints)).ok()?.flatten().find_map(|a| a.canonname);
    name.filter(|name| !name.eq_ignore_ascii_case(host))
}
