//! Why a connection through a proxy failed.

use clearway_core::clients::dialect::Decision;
use clearway_core::proxy::bypass::BypassList;
use clearway_core::proxy::url::{ProxyUrl, names_a_pac_file};
use clearway_core::route::attempt::{Attempt, Failure, FailureKind, HopKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, FixKind};

use super::{ClientCall, Diagnosis, Evidence, SetBy, direct, symptom, use_proxy};

pub(super) fn failed(
    call: &ClientCall,
    evidence: &Evidence,
    proxy: &ProxyUrl,
    failure: &Failure,
) -> Diagnosis {
    if matches!(failure.step, HopKind::Dns | HopKind::Tcp) {
        return unreachable(call, evidence, proxy, failure);
    }
    if belongs_in_no_proxy(call, evidence) {
        return not_bypassed(call, evidence);
    }
    if evidence.local
        && let Some(failure) = evidence.direct.as_ref().and_then(Attempt::failure)
    {
        return direct::stopped(call, failure);
    }
    if let Some(diagnosis) = misaddressed(call, evidence, proxy, failure) {
        return diagnosis;
    }
    let (at, target) = (&proxy.endpoint, call.endpoint());
    let diagnosis = match &failure.fault {
        FailureKind::SignInRequired { schemes } if schemes.is_empty() => Diagnosis::fail(
            Cause::ProxyAuthRequired,
            format!(
                "The proxy {at} wants a sign-in, and {} has none that it accepts.",
                call.client
            ),
        ),
        FailureKind::SignInRequired { schemes } if proxy.credentials.is_none() => Diagnosis::fail(
            Cause::ProxyAuthRequired,
            format!("The proxy {at} wants a sign-in ({}).", schemes.join(" or ")),
        )
        .fixed_by(
            evidence.through_relay.then(|| Fix::advice(format!("Sign in: {}.", failure.detail))),
        ),
        FailureKind::SignInRequired { schemes }
            if !schemes.iter().any(|name| name.eq_ignore_ascii_case("basic")) =>
        {
            Diagnosis::fail(
                Cause::ProxyAuthRequired,
                format!(
                    "The proxy {at} wants {}, which {} does not speak.",
                    schemes.join(" or "),
                    call.client
                ),
            )
            .fixed_by([Fix::advice("Switch on Clearway's relay, which signs in for every tool.")])
        }
        FailureKind::SignInRequired { .. } | FailureKind::PasswordRejected => Diagnosis::fail(
            Cause::ProxyAuthRequired,
            format!("The proxy {at} does not accept this user and password."),
        )
        .fixed_by([Fix::advice(as_sentence(&failure.detail))]),
        FailureKind::PasswordInDoubt => Diagnosis::fail(
            Cause::ProxyAuthRequired,
            format!(
                "The proxy {at} refuses either the password or the host, and does not say which."
            ),
        )
        .fixed_by([Fix::advice(as_sentence(&failure.detail))]),
        FailureKind::ProxyUnconfirmed => Diagnosis::fail(
            Cause::ProxyAuthRequired,
            format!("The proxy {at} wants your sign-in, and gets it only once you allow that."),
        )
        .fixed_by([Fix::advice(as_sentence(&failure.detail))]),
        FailureKind::ProxyStatus(status @ ..500) => Diagnosis::fail(
            Cause::ProxyDenied,
            format!("The proxy {at} refuses {target} (status {status})."),
        ),
        // As a local proxy does whose own upstream is gone. No entry in NO_PROXY mends that.
        _ if evidence.direct_works() && evidence.is_the_web => Diagnosis::fail(
            Cause::ProxyUnreachable,
            format!("The proxy {at} does not get through to the web, which answers without it."),
        )
        .fixed_by([FixKind::NoProxy]),
        _ if evidence.direct_works() => return not_bypassed(call, evidence),
        FailureKind::ProxyStatus(status) => Diagnosis::fail(
            Cause::NotProxy,
            format!("{target} is out of reach, directly and for the proxy (status {status})."),
        ),
        _ => Diagnosis::fail(None, format!("Through {at}, {target} {}.", symptom(failure))),
    };
    diagnosis.fixed_by(evidence.working_proxy().and_then(|other| replace(call, evidence, other)))
}

fn as_sentence(detail: &str) -> String {
    let mut rest = detail.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).chain(['.']).collect()
}

fn unreachable(
    call: &ClientCall,
    evidence: &Evidence,
    proxy: &ProxyUrl,
    failure: &Failure,
) -> Diagnosis {
    if evidence.portal && evidence.working_proxy().is_none() {
        return direct::portal();
    }
    let mut summary = format!("The proxy {} {}.", proxy.endpoint, symptom(failure));
    let mut fixes = Vec::new();
    if evidence.direct_works() {
        summary.push_str(&format!(" {} answers without it.", call.host()));
        fixes
            .push(if call.is_internal(evidence) { call.bypass() } else { FixKind::NoProxy }.into());
    }
    if let Some(other) = evidence.working_proxy() {
        fixes.splice(..0, replace(call, evidence, other));
    }
    Diagnosis::fail(Cause::ProxyUnreachable, summary).fixed_by(fixes)
}

/// One internal host is no reason to change the proxy for everything.
fn replace(call: &ClientCall, evidence: &Evidence, other: &ProxyUrl) -> Option<Fix> {
    use_proxy(other).filter(|_| !call.is_internal(evidence)).map(Fix::from)
}

/// The setting does not say how to talk to the proxy, or names no proxy at all.
fn misaddressed(
    call: &ClientCall,
    evidence: &Evidence,
    proxy: &ProxyUrl,
    failure: &Failure,
) -> Option<Diagnosis> {
    let Decision::Proxy { variable, .. } = call.decision else { return None };
    if call.vars.get(variable).is_some_and(names_a_pac_file) {
        let summary = format!("{variable} names a PAC file, which {} cannot read.", call.client);
        return Some(Diagnosis::fail(Cause::PacUnsupported, summary));
    }
    let other = evidence.other_scheme.as_ref().filter(|other| other.proxy_responded());
    let own_spoke = evidence.actual.as_ref().is_some_and(Attempt::proxy_responded);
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
    let diagnosis = Diagnosis::fail(Cause::ProxySchemeMismatch, summary);
    Some(diagnosis.fixed_by(use_proxy(&right).filter(|_| works)))
}

/// The server answers without the proxy, and is either internal or meant to be bypassed.
fn belongs_in_no_proxy(call: &ClientCall, evidence: &Evidence) -> bool {
    let answers = evidence.direct_works()
        || evidence.local && evidence.direct.as_ref().is_some_and(Attempt::found_a_server);
    answers && (call.is_internal(evidence) || meant_entry(call).is_some())
}

fn not_bypassed(call: &ClientCall, evidence: &Evidence) -> Diagnosis {
    let (client, host) = (&call.client, call.host());
    let (cause, summary) = match meant_entry(call) {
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
    Diagnosis::fail(cause, format!("{summary} It answers directly."))
        .fixed_by([call.bypass()])
        .fixed_by(call.repoint(evidence.localhost.as_ref()))
}

/// How the user tried to bypass the server, in vain.
enum Meant<'a> {
    UnderAnotherName { variable: &'a str },
    InAnotherForm { variable: &'a str, entry: String },
}

fn meant_entry(call: &ClientCall) -> Option<Meant<'_>> {
    if matches!(call.set_by, SetBy::Kubeconfig | SetBy::Probe) {
        return None;
    }
    let endpoint = call.endpoint();
    let readable =
        call.vars.bypass_lists().find(|(_, list)| call.dialect.bypasses(list, &endpoint));
    readable.map(|(variable, _)| Meant::UnderAnotherName { variable }).or_else(|| {
        call.vars.bypass_lists().find_map(|(variable, list)| {
            let entry = BypassList::parse(list).matching(&endpoint)?.to_string();
            Some(Meant::InAnotherForm { variable, entry })
        })
    })
}
