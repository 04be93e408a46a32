//! Why a connection through a proxy failed.

use clearway_core::clients::dialect::Decision;
use clearway_core::proxy::bypass::BypassList;
use clearway_core::proxy::url::{ProxyUrl, names_a_pac_file};
use clearway_core::route::attempt::{Attempt, Failure, FailureKind, HopKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};

use super::{Evidence, Finding, SetBy, Trip, direct, symptom, use_proxy};

pub(super) fn failed(
    trip: &Trip,
    evidence: &Evidence,
    proxy: &ProxyUrl,
    failure: &Failure,
) -> Finding {
    if matches!(failure.step, HopKind::Dns | HopKind::Tcp) {
        return unreachable(trip, evidence, proxy, failure);
    }
    if belongs_in_no_proxy(trip, evidence) {
        return not_bypassed(trip, evidence);
    }
    if evidence.local
        && let Some(failure) = evidence.direct.as_ref().and_then(Attempt::failure)
    {
        return direct::stopped(trip, failure);
    }
    if let Some(finding) = misaddressed(trip, evidence, proxy, failure) {
        return finding;
    }
    let (at, target) = (&proxy.endpoint, trip.endpoint());
    let finding = match &failure.fault {
        FailureKind::SignInRequired { schemes } if schemes.is_empty() => Finding::fail(
            Cause::ProxyAuthRequired,
            format!(
                "The proxy {at} wants a sign-in, and {} has none that it accepts.",
                trip.client
            ),
        ),
        FailureKind::SignInRequired { schemes } if proxy.credentials.is_none() => Finding::fail(
            Cause::ProxyAuthRequired,
            format!("The proxy {at} wants a sign-in ({}).", schemes.join(" or ")),
        )
        .fixed_by(
            evidence.through_relay.then(|| Fix::advice(format!("Sign in: {}.", failure.detail))),
        ),
        FailureKind::SignInRequired { schemes }
            if !schemes.iter().any(|name| name.eq_ignore_ascii_case("basic")) =>
        {
            Finding::fail(
                Cause::ProxyAuthRequired,
                format!(
                    "The proxy {at} wants {}, which {} does not speak.",
                    schemes.join(" or "),
                    trip.client
                ),
            )
            .fixed_by([Fix::advice("Switch on Clearway's relay, which signs in for every tool.")])
        }
        FailureKind::SignInRequired { .. } | FailureKind::PasswordRejected => Finding::fail(
            Cause::ProxyAuthRequired,
            format!("The proxy {at} does not accept this user and password."),
        )
        .fixed_by([Fix::advice(as_sentence(&failure.detail))]),
        FailureKind::PasswordInDoubt => Finding::fail(
            Cause::ProxyAuthRequired,
            format!(
                "The proxy {at} refuses either the password or the host, and does not say which."
            ),
        )
        .fixed_by([Fix::advice(as_sentence(&failure.detail))]),
        FailureKind::ProxyUnconfirmed => Finding::fail(
            Cause::ProxyAuthRequired,
            format!("The proxy {at} wants your sign-in, and gets it only once you allow that."),
        )
        .fixed_by([Fix::advice(as_sentence(&failure.detail))]),
        FailureKind::ProxyStatus(status @ ..500) => Finding::fail(
            Cause::ProxyDenied,
            format!("The proxy {at} refuses {target} (status {status})."),
        ),
        // As a local proxy does whose own upstream is gone. No entry in NO_PROXY mends that.
        _ if evidence.direct_works() && evidence.is_the_web => Finding::fail(
            Cause::ProxyUnreachable,
            format!("The proxy {at} does not get through to the web, which answers without it."),
        )
        .fixed_by([FixKind::NoProxy]),
        _ if evidence.direct_works() => return not_bypassed(trip, evidence),
        FailureKind::ProxyStatus(status) => Finding::fail(
            Cause::NotProxy,
            format!("{target} is out of reach, directly and for the proxy (status {status})."),
        ),
        _ => Finding::fail(None, format!("Through {at}, {target} {}.", symptom(failure))),
    };
    finding.fixed_by(evidence.working_proxy().and_then(|other| replace(trip, evidence, other)))
}

fn as_sentence(detail: &str) -> String {
    let mut rest = detail.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).chain(['.']).collect()
}

fn unreachable(trip: &Trip, evidence: &Evidence, proxy: &ProxyUrl, failure: &Failure) -> Finding {
    if evidence.portal && evidence.working_proxy().is_none() {
        return direct::portal();
    }
    let mut summary = format!("The proxy {} {}.", proxy.endpoint, symptom(failure));
    let mut fixes = Vec::new();
    if evidence.direct_works() {
        summary.push_str(&format!(" {} answers without it.", trip.host()));
        fixes
            .push(if trip.is_internal(evidence) { trip.bypass() } else { FixKind::NoProxy }.into());
    }
    if let Some(other) = evidence.working_proxy() {
        fixes.splice(..0, replace(trip, evidence, other));
    }
    Finding::fail(Cause::ProxyUnreachable, summary).fixed_by(fixes)
}

/// One internal host is no reason to change the proxy for everything.
fn replace(trip: &Trip, evidence: &Evidence, other: &ProxyUrl) -> Option<Fix> {
    use_proxy(other).filter(|_| !trip.is_internal(evidence)).map(Fix::from)
}

/// The setting does not say how to talk to the proxy, or names no proxy at all.
fn misaddressed(
    trip: &Trip,
    evidence: &Evidence,
    proxy: &ProxyUrl,
    failure: &Failure,
) -> Option<Finding> {
    let Decision::Proxy { variable, .. } = trip.decision else { return None };
    if trip.vars.get(variable).is_some_and(names_a_pac_file) {
        let summary = format!("{variable} names a PAC file, which {} cannot read.", trip.client);
        return Some(Finding::fail(Cause::PacUnsupported, summary));
    }
    let other = evidence.other_scheme.as_ref().filter(|other| other.proxy_spoke());
    let own_spoke = evidence.actual.as_ref().is_some_and(Attempt::proxy_spoke);
    let garbled = matches!(failure.fault, FailureKind::ProxyStatus(400));
    let no_tls = failure.step == HopKind::ProxyTls && failure.fault == FailureKind::WrongProtocol;
    if !(no_tls || other.is_some() && (!own_spoke || garbled)) {
        return None;
    }
    let right = proxy.with_other_scheme()?;
    let summary = format!(
        "{variable} says {}://, but the proxy {} speaks {}://.",
        proxy.scheme.name(),
        proxy.endpoint,
        right.scheme.name()
    );
    let works = other.is_some_and(Attempt::reached_origin);
    let finding = Finding::fail(Cause::ProxySchemeMismatch, summary);
    Some(finding.fixed_by(use_proxy(&right).filter(|_| works)))
}

/// The server answers without the proxy, and is either internal or meant to be bypassed.
fn belongs_in_no_proxy(trip: &Trip, evidence: &Evidence) -> bool {
    let answers = evidence.direct_works()
        || evidence.local && evidence.direct.as_ref().is_some_and(Attempt::found_a_server);
    answers && (trip.is_internal(evidence) || meant_entry(trip).is_some())
}

fn not_bypassed(trip: &Trip, evidence: &Evidence) -> Finding {
    let (client, host) = (&trip.client, trip.host());
    let (cause, summary) = match meant_entry(trip) {
        Some(Meant::UnderAnotherName { variable }) => (
            Cause::ProxyVarMismatch,
            format!("{host} is in {variable}, but {client} reads the list in another letter case."),
        ),
        Some(Meant::InAnotherForm { variable, entry }) => (
            Cause::BypassSyntax,
            format!("{client} does not read `{entry}`, as {variable} has it, to mean {host}."),
        ),
        None => (
            Cause::BypassMissing,
            format!("{client} sends {host} to the proxy, which does not let it through."),
        ),
    };
    Finding::fail(cause, format!("{summary} It answers directly."))
        .fixed_by([trip.bypass()])
        .fixed_by(trip.repoint(evidence.localhost.as_ref()))
}

/// How the user tried to bypass the server, in vain.
enum Meant<'a> {
    UnderAnotherName { variable: &'a str },
    InAnotherForm { variable: &'a str, entry: String },
}

fn meant_entry(trip: &Trip) -> Option<Meant<'_>> {
    if matches!(trip.set_by, SetBy::Kubeconfig | SetBy::Probe) {
        return None;
    }
    let endpoint = trip.endpoint();
    let readable =
        trip.vars.bypass_lists().find(|(_, list)| trip.dialect.bypasses(list, &endpoint));
    readable.map(|(variable, _)| Meant::UnderAnotherName { variable }).or_else(|| {
        trip.vars.bypass_lists().find_map(|(variable, list)| {
            let entry = BypassList::parse(list).matching(&endpoint)?.to_string();
            Some(Meant::InAnotherForm { variable, entry })
        })
    })
}
