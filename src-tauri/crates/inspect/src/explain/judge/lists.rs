//! What the bypass lists have to do with a request that went to the proxy.

use clearway_core::clients::dialect::{Dialect, Ruling};
use clearway_core::proxy::bypass::{BypassList, split};
use clearway_core::route::cause::Cause::*;

use super::{Case, Suspect};
use crate::explain::place::Zone;

/// Why a target that should have gone direct did not.
pub(super) fn not_bypassed<'a>(case: &Case<'a>, weight: u8) -> Suspect<'a> {
    listed_in_vain(case, weight).or_else(|| hidden_list(case, weight)).unwrap_or_else(|| {
        let host = case.host();
        let reason = match case.zone() {
            _ if case.should_use_the_proxy() && case.target.is_some() => {
                format!(
                    "By these variables {host} goes to the proxy, and no entry is meant for it."
                )
            }
            Some(Zone::Public) => {
                format!("If {host} is inside the company, the proxy should not be asked for it.")
            }
            _ => format!("The request for {host} seems to go to the proxy, which cannot reach it."),
        };
        case.suspect(BypassMissing, weight, reason)
    })
}

/// The target is in a bypass list, and went to the proxy all the same.
pub(super) fn listed_in_vain<'a>(case: &Case<'a>, weight: u8) -> Option<Suspect<'a>> {
    let ((to, _), client, host) = (case.target.as_ref()?, case.client(), case.host());
    let meant = |list: &str| Some(BypassList::parse(list).matching(&to.endpoint)?.to_string());
    let (name, list, entry) =
        case.vars.bypass_lists().find_map(|(name, list)| Some((name, list, meant(list)?)))?;
    let who = case.seen.client().map_or("the client", Dialect::title);
    let is_bypassed = match case.ruling() {
        Some(ruling) => matches!(ruling, Ruling::Bypassed(..) | Ruling::Loopback),
        None => client.entry_for(list, to).is_some(),
    };
    // Go reads more forms than most, so of an unknown client only an exact entry says that it reads none.
    let is_plain = case.seen.client().is_some() || entry.eq_ignore_ascii_case(host);
    let readable = case.vars.bypass_lists().find(|(_, list)| client.entry_for(list, to).is_some());
    let (cause, reason) = match readable {
        _ if is_bypassed && is_plain || client.bypass_variables().is_empty() => {
            (BypassIgnored, format!("{name} has `{entry}`, yet the request goes to the proxy."))
        }
        Some((holder, _)) if !is_bypassed => (
            ProxyVarMismatch,
            format!("{host} is in {holder}, but {who} reads the list in another letter case."),
        ),
        _ => (
            BypassSyntax,
            format!("`{entry}` in {name} is meant for {host}, but {who} does not read it so."),
        ),
    };
    Some(case.suspect(cause, weight, reason))
}

/// With the target unnamed, an entry that only the other letter case has is the likeliest one for it.
fn hidden_list<'a>(case: &Case<'a>, weight: u8) -> Option<Suspect<'a>> {
    let own = case.client().list_in(case.vars).filter(|_| case.target.is_none())?;
    let is_unread = |entry: &&str| split(own.value).all(|read| read != *entry);
    let (name, entry) = case
        .vars
        .bypass_lists()
        .find_map(|(name, list)| Some((name, split(list).find(is_unread)?)))?;
    let reason = format!("The client reads {}, which lacks the `{entry}` of {name}.", own.name);
    Some(case.suspect(ProxyVarMismatch, weight, reason))
}
