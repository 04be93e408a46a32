//! A client that uses the relay is diagnosed by the relay's upstream connection.

use clearway_core::clients::dialect::Decision;
use clearway_core::proxy::ProxyChoice;
use clearway_core::route::{Cause, Failure, HopKind};

use super::{ClientCall, Diagnosis, Evidence};

/// The call as if the client had used the relay's upstream proxy itself.
pub(super) fn behind(call: &ClientCall, evidence: &Evidence) -> Option<ClientCall> {
    let via = &evidence.actual.as_ref().filter(|_| evidence.through_relay)?.via;
    let decision = match via {
        _ if call.decision.via().as_ref() == Some(via) => return None,
        ProxyChoice::Direct => Decision::Unset,
        ProxyChoice::Proxy(proxy) => {
            Decision::Proxy { variable: "the profile", proxy: proxy.clone() }
        }
    };
    Some(ClientCall { decision, ..call.clone() })
}

/// Failures of the relay itself.
pub(super) fn failed(call: &ClientCall, evidence: &Evidence) -> Option<Diagnosis> {
    let actual = evidence.actual.as_ref().filter(|_| evidence.through_relay)?;
    let is_own_leg = call.decision.via().as_ref() == Some(&actual.via);
    match actual.failure()? {
        Failure { step: HopKind::Pac, detail, .. } => Some(Diagnosis::fail(
            Cause::PacFailed,
            format!("The PAC file gave no usable result: {detail}."),
        )),
        Failure { step: HopKind::Tcp, .. } if is_own_leg => Some(
            Diagnosis::fail(Cause::ProxyUnreachable, "Clearway's relay is not running.")
                .with_advice("Open Clearway, or run `clearway apply`."),
        ),
        _ => None,
    }
}
