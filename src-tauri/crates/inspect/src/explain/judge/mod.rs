//! Weighs the causes that could lie behind each sighting.
//!
//! A weight is a rank and no probability: from 85 the wording names the cause, from 75 the wording and
//! the circumstances together do, and below that it is one of several that fit.

mod case;
mod direct;
mod lists;
mod plain;
mod proxied;
mod settings;
mod tls;

use std::cmp::Reverse;

use clearway_core::clients::dialect::{Destination, Dialect};
use clearway_core::route::cause::Cause;

use self::case::Case;
use super::clue::Clue;
use super::place::Zone;
use super::read::Quote;
use super::sighting::Notes;
use super::symptom::Symptom;

const MAX_SHOWN: usize = 4;
/// A cause this far behind the first is not worth the user's time.
const WIDEST_GAP: u8 = 45;

pub(super) struct Suspect<'a> {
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
pub(super) fn rank(notes: &Notes) -> Vec<Suspect<'_>> {
    let cases: Vec<_> = notes.sightings.iter().map(|seen| Case::new(seen, notes)).collect();
    let mut all: Vec<_> = cases.iter().flat_map(suspects).collect();
    all.extend(settings::faults(&notes.variables, &cases));
    all.sort_by_key(|suspect| (Reverse(suspect.weight), suspect.quote.line));
    let mut ranked: Vec<Suspect> = Vec::new();
    for suspect in all {
        let is_near =
            ranked.first().is_none_or(|first| first.weight - suspect.weight <= WIDEST_GAP);
        if is_near
            && ranked.len() < MAX_SHOWN
            && ranked.iter().all(|one| one.cause != suspect.cause)
        {
            ranked.push(suspect);
        }
    }
    ranked
}

fn suspects<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    use Symptom::*;
    match case.seen.symptom {
        _ if case.seen.symptom.is_vague() && case.has_more_to_say => Vec::new(),
        ProxyDown | ProxyHangsUp => proxied::unreachable(case),
        TunnelDenied | TunnelFailed | TunnelNotUnderstood | BlockPage => proxied::refused(case),
        BareDenial | BareFailure | BareConfusion => {
            let is_gos = case.has(Clue::GoRequest) && !case.has(Clue::NumberedStatus);
            if is_gos { proxied::refused(case) } else { Vec::new() }
        }
        SentToProxy | Dialling | InvalidUrl | AgentMismatch | ProbeFailed | GaveUp => {
            proxied::misrouted(case)
        }
        BadRequest | Forbidden | BadGateway | NotFound => proxied::status(case),
        NameNotFound | ResolverSilent | TimedOut | Refused | NoConnection | NoRoute | NoNetwork => {
            if case.dials_the_proxy() {
                proxied::unreachable(case)
            } else {
                direct::failed(case)
            }
        }
        Stalled | Closed | HandshakeStalled => {
            if case.has(Clue::AtProxy) {
                proxied::unreachable(case)
            } else {
                direct::unanswered(case)
            }
        }
        NotTls | UnknownIssuer | WrongName => tls::rejected(case),
        _ => plain::named(case),
    }
}
