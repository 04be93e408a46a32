//! Weighs the causes that could lie behind each sighting.
//!
//! A weight is a rank and no probability: from 85 the wording names the cause, from 75 the wording and
//! the circumstances together do, and below that it is one of several that fit.

mod case;
mod direct;
mod proxied;
mod settings;
mod tls;

use std::cmp::Reverse;

use clearway_core::cause::Cause::{self, *};
use clearway_core::dialect::{Destination, Dialect};

use self::case::Case;
use super::clue::Clue;
use super::place::Zone;
use super::read::Quote;
use super::sighting::Notes;
use super::symptom::Symptom;

const MOST_SHOWN: usize = 4;
/// A cause this far behind the first is not worth the user's time.
const WIDEST_GAP: u8 = 45;

pub(super) struct Suspect<'a> {
    pub(super) cause: Cause,
    pub(super) weight: u8,
    pub(super) reason: String,
    pub(super) quote: &'a Quote,
    pub(super) target: Option<(Destination, Zone)>,
    pub(super) client: Option<Dialect>,
}

/// Each cause once, by its strongest sighting, the likeliest first.
pub(super) fn rank(notes: &Notes) -> Vec<Suspect<'_>> {
    let cases: Vec<_> =
        notes.sightings.iter().map(|seen| Case::new(seen, &notes.variables)).collect();
    let mut all: Vec<_> = cases.iter().flat_map(suspects).collect();
    all.extend(settings::faults(&notes.variables, &cases));
    all.sort_by_key(|suspect| (Reverse(suspect.weight), suspect.quote.line));
    let mut ranked: Vec<Suspect> = Vec::new();
    for suspect in all {
        let is_near =
            ranked.first().is_none_or(|first| first.weight - suspect.weight <= WIDEST_GAP);
        if is_near
            && ranked.len() < MOST_SHOWN
            && ranked.iter().all(|one| one.cause != suspect.cause)
        {
            ranked.push(suspect);
        }
    }
    ranked
}

fn suspects<'a>(case: &Case<'a>) -> Vec<Suspect<'a>> {
    use Symptom as S;
    let one = |cause, weight, reason: &str| vec![case.suspect(cause, weight, reason)];
    match case.seen.symptom {
        S::BadProxyValue | S::SocksRefused
            if case.has(Clue::Socks) || case.seen.symptom == S::SocksRefused =>
        {
            one(
                SocksUnsupported,
                93,
                "The client gives up on the proxy's SOCKS scheme before it connects.",
            )
        }
        S::BadProxyValue | S::SocksRefused => {
            one(ProxyUrlMalformed, 92, "The client cannot make out the proxy's host and port.")
        }
        S::PacAsProxy => one(
            PacUnsupported,
            90,
            "What is set as the proxy is a web server, such as the one with the PAC file.",
        ),
        S::PacBroken => one(PacFailed, 90, "The PAC file could not be fetched or run."),
        S::SignInWanted => one(
            ProxyAuthRequired,
            95,
            "The proxy answers 407, or asks for a sign-in in its own words.",
        ),
        S::ProxySpeaksNoTls => one(
            ProxySchemeMismatch,
            95,
            "The client starts TLS with a proxy that speaks plain HTTP.",
        ),
        S::ProxyDown | S::ProxyHangsUp => proxied::unreachable(case),
        S::TunnelDenied | S::TunnelFailed | S::TunnelNotUnderstood | S::BlockPage => {
            proxied::refused(case)
        }
        S::BareDenial | S::BareFailure | S::BareConfusion => {
            let is_gos = case.has(Clue::GoRequest) && !case.has(Clue::NumberedStatus);
            if is_gos { proxied::refused(case) } else { Vec::new() }
        }
        S::SentToProxy | S::AgentMismatch | S::ProbeFailed | S::GaveUp => proxied::misrouted(case),
        S::Forbidden | S::BadGateway | S::NotFound => proxied::status(case),
        S::NameNotFound
        | S::ResolverSilent
        | S::TimedOut
        | S::Refused
        | S::NoRoute
        | S::NoNetwork => {
            if case.dials_the_proxy() {
                proxied::unreachable(case)
            } else {
                direct::failed(case)
            }
        }
        S::Stalled | S::Closed | S::HandshakeStalled if case.has(Clue::AtProxy) => {
            proxied::unreachable(case)
        }
        S::Stalled | S::Closed | S::HandshakeStalled => direct::unanswered(case),
        S::NotTls | S::UnknownIssuer | S::WrongName => tls::rejected(case),
        S::StrictTls => one(
            TlsInspectionIncompatible,
            92,
            "The handshake fails a check that public servers pass and inspecting devices often do not.",
        ),
        S::Revocation => one(
            TlsRevocationUnchecked,
            93,
            "The certificate's revocation list is missing or out of reach, as is usual under TLS inspection.",
        ),
        S::KeyExchangeStalled if case.has(Clue::KeysExchanged) => Vec::new(),
        S::KeyExchangeStalled => {
            one(MtuBlackHole, 85, "SSH connects, then stalls at the first large packet.")
        }
        S::PacketTooBig => one(MtuBlackHole, 85, "Packets of the usual size do not fit the path."),
        S::RangesCollide => one(
            SubnetOverlap,
            90,
            "A local range collides with a route that this computer has, often a VPN's.",
        ),
        S::Portal => one(CaptivePortal, 88, "The network answers in the server's place."),
        S::UpgradeRefused => {
            one(UpgradeStripped, 82, "The request arrives, but is not switched to a stream.")
        }
        S::StreamCut => {
            let weight = if case.has(Clue::LongStream) { 78 } else { 58 };
            let reason = "A stream that had been open is cut off.";
            vec![
                case.suspect(IdleTimeout, weight, reason),
                case.suspect(NotProxy, 42, "The server may have restarted."),
            ]
        }
        S::StreamReset => {
            let weight = if case.has(Clue::UnixSocket) { 94 } else { 72 };
            one(
                GrpcBadAuthority,
                weight,
                "A gRPC call is reset at its headers, as strict servers do when :authority is a path.",
            )
        }
        S::OriginRefuses => {
            one(NotProxy, 89, "The connection worked, and the fault is in the server's own answer.")
        }
        S::LocalFault => {
            one(NotProxy, 80, "The fault is on the machine itself, and no connection is involved.")
        }
    }
}
