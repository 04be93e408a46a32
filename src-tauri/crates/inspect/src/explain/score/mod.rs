//! Weighs the causes that could lie behind each sighting.
//!
//! A weight is a rank and no probability: from 85 the wording names the cause, from 75 the wording and
//! the circumstances together do, and below that it is one of several that fit.

mod bypass;
mod context;
mod direct;
mod proxied;
mod settings;
mod table;
mod tls;

use std::cmp::Reverse;

use clearway_core::clients::dialect::{Destination, Dialect};
use clearway_core::route::cause::Cause;

use self::context::MatchContext;
use super::hint::Hint;
use super::hosts::Zone;
use super::read::Quote;
use super::scan::LogScan;
use super::symptom::Symptom;

const MAX_SHOWN: usize = 4;
/// A cause this far behind the first is not worth the user's time.
const WIDEST_GAP: u8 = 45;

pub(super) struct Candidate<'a> {
    pub(super) cause: Cause,
    pub(super) weight: u8,
    pub(super) reason: String,
    pub(super) quote: &'a Quote,
    pub(super) target: Option<(Destination, Zone)>,
    pub(super) client: Option<Dialect>,
    /// Whether all that shows is a pod that does not get ready.
    pub(super) is_a_pods: bool,
}

/// Each cause once, by its strongest sighting, the likeliest first.
pub(super) fn rank(scan: &LogScan) -> Vec<Candidate<'_>> {
    let cases: Vec<_> = scan.matches.iter().map(|seen| MatchContext::new(seen, scan)).collect();
    let mut all: Vec<_> = cases.iter().flat_map(candidates).collect();
    all.extend(settings::faults(&scan.variables, &cases));
    all.sort_by_key(|candidate| (Reverse(candidate.weight), candidate.quote.line));
    let mut ranked: Vec<Candidate> = Vec::new();
    for candidate in all {
        let is_near =
            ranked.first().is_none_or(|first| first.weight - candidate.weight <= WIDEST_GAP);
        if is_near
            && ranked.len() < MAX_SHOWN
            && ranked.iter().all(|one| one.cause != candidate.cause)
        {
            ranked.push(candidate);
        }
    }
    ranked
}

fn candidates<'a>(ctx: &MatchContext<'a>) -> Vec<Candidate<'a>> {
    use Symptom::*;
    match ctx.seen.symptom {
        _ if ctx.seen.symptom.is_vague() && ctx.has_more_to_say => Vec::new(),
        ProxyDown | ProxyHangsUp => proxied::unreachable(ctx),
        TunnelDenied | TunnelFailed | TunnelNotUnderstood | BlockPage => proxied::refused(ctx),
        BareDenial | BareFailure | BareConfusion => {
            let is_gos = ctx.has(Hint::GoRequest) && !ctx.has(Hint::NumberedStatus);
            if is_gos { proxied::refused(ctx) } else { Vec::new() }
        }
        SentToProxy | Dialing | InvalidUrl | AgentMismatch | ProbeFailed | GaveUp => {
            proxied::misrouted(ctx)
        }
        BadRequest | Forbidden | BadGateway | NotFound => proxied::status(ctx),
        NameNotFound | ResolverSilent | TimedOut | Refused | NoConnection | NoRoute | NoNetwork => {
            if ctx.dials_the_proxy() {
                proxied::unreachable(ctx)
            } else {
                direct::failed(ctx)
            }
        }
        Stalled | Closed | HandshakeStalled => {
            if ctx.has(Hint::AtProxy) {
                proxied::unreachable(ctx)
            } else {
                direct::unanswered(ctx)
            }
        }
        NotTls | UnknownIssuer | WrongName => tls::rejected(ctx),
        _ => table::named(ctx),
    }
}
