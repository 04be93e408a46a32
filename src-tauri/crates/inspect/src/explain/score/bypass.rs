//! What the bypass lists have to do with a request that went to the proxy.

use clearway_core::clients::dialect::{Dialect, Evaluation};
use clearway_core::proxy::{BypassList, split_bypass_list};
use clearway_core::route::Cause::*;

use super::{Candidate, MatchContext};
use crate::explain::hosts::Zone;

/// Why a target that should have gone direct did not.
pub(super) fn not_bypassed<'a>(ctx: &MatchContext<'a>, weight: u8) -> Candidate<'a> {
    ineffective_entry(ctx, weight).or_else(|| hidden_list(ctx, weight)).unwrap_or_else(|| {
        let host = ctx.host();
        let reason = match ctx.zone() {
            _ if ctx.should_use_the_proxy() && ctx.target.is_some() => {
                format!(
                    "With these variables, {host} goes to the proxy, because no NO_PROXY entry covers it."
                )
            }
            Some(Zone::Public) => {
                format!("If {host} is an internal host, it should not be sent to the proxy.")
            }
            _ => format!("The request for {host} seems to go to the proxy, which cannot reach it."),
        };
        ctx.candidate(BypassMissing, weight, reason)
    })
}

/// The target is in a bypass list, and went to the proxy all the same.
pub(super) fn ineffective_entry<'a>(ctx: &MatchContext<'a>, weight: u8) -> Option<Candidate<'a>> {
    let ((to, _), client, host) = (ctx.target.as_ref()?, ctx.client(), ctx.host());
    let meant = |list: &str| Some(BypassList::parse(list).matching(&to.endpoint)?.to_string());
    let (name, list, entry) =
        ctx.vars.bypass_lists().find_map(|(name, list)| Some((name, list, meant(list)?)))?;
    let who = ctx.matched.client().map_or("the client", Dialect::title);
    let is_bypassed = match ctx.ruling() {
        Some(ruling) => matches!(ruling, Evaluation::Bypassed(..) | Evaluation::Loopback),
        None => client.entry_for(list, to).is_some(),
    };
    // Go reads more forms than most, so of an unknown client only an exact entry says that it reads none.
    let is_plain = ctx.matched.client().is_some() || entry.eq_ignore_ascii_case(host);
    let readable = ctx.vars.bypass_lists().find(|(_, list)| client.entry_for(list, to).is_some());
    let (cause, reason) = match readable {
        _ if is_bypassed && is_plain || client.bypass_variables().is_empty() => {
            (BypassIgnored, format!("{name} has `{entry}`, yet the request goes to the proxy."))
        }
        Some((holder, _)) if !is_bypassed => (
            ProxyVarMismatch,
            format!("{host} is in {holder}, but {who} reads that name in the other letter case."),
        ),
        _ => (
            BypassSyntax,
            format!("`{entry}` in {name} is meant for {host}, but {who} ignores that form."),
        ),
    };
    Some(ctx.candidate(cause, weight, reason))
}

/// With the target unnamed, an entry that only the other letter case has is the likeliest one for it.
fn hidden_list<'a>(ctx: &MatchContext<'a>, weight: u8) -> Option<Candidate<'a>> {
    let own = ctx.client().list_in(ctx.vars).filter(|_| ctx.target.is_none())?;
    let is_unread = |entry: &&str| split_bypass_list(own.value).all(|read| read != *entry);
    let mut lists = ctx.vars.bypass_lists();
    let (name, entry) =
        lists.find_map(|(name, list)| Some((name, split_bypass_list(list).find(is_unread)?)))?;
    let reason =
        format!("The client reads {}, which lacks the entry `{entry}` from {name}.", own.name);
    Some(ctx.candidate(ProxyVarMismatch, weight, reason))
}
