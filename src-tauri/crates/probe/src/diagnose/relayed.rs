//! A client that goes through Clearway's relay is diagnosed by the leg behind it.

use clearway_core::clients::dialect::Decision;
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::route::Fix;
use clearway_core::route::attempt::{Failure, HopKind};
use clearway_core::route::cause::Cause;

use super::{ClientCall, Diagnosis, Evidence};

/// The trip as if the client itself had taken the way that the relay reported.
pub(super) fn behind(call: &ClientCall, evidence: &Evidence) -> Option<ClientCall> {
    let way = &evidence.actual.as_ref().filter(|_| evidence.through_relay)?.way;
    let decision = match way {
        _ if call.decision.way().as_ref() == Some(way) => return None,
        ProxyChoice::Direct => Decision::Unset,
        ProxyChoice::Proxy(proxy) => {
            Decision::Proxy { variable: "the profile", proxy: proxy.clone() }
        }
    };
    Some(ClientCall { decision, ..call.clone() })
}

/// The faults that are the relay's own.
pub(super) fn failed(call: &ClientCall, evidence: &Evidence) -> Option<Diagnosis> {
    let actual = evidence.actual.as_ref().filter(|_| evidence.through_relay)?;
    let is_own_leg = call.decision.way().as_ref() == Some(&actual.way);
    match actual.failure()? {
        Failure { step: HopKind::Pac, detail, .. } => {
            Some(Diagnosis::fail(Cause::PacFailed, format!("The PAC file gives no way: {detail}.")))
        }
        Failure { step: HopKind::Tcp, .. } if is_own_leg => Some(
            Diagnosis::fail(Cause::ProxyUnreachable, "Clearway's relay is not running.")
                .fixed_by([Fix::advice("Open Clearway, or run `clearway apply`.")]),
        ),
        _ => None,
    }
}
