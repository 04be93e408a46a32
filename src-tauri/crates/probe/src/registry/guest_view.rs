//! How an engine's first hop looks from a shell in its guest.

use std::time::Duration;

use clearway_core::proxy::Endpoint;
use clearway_edit::Location;
use clearway_os::process::RunError;
use clearway_targets::runtimes::guest::CAN_CONNECT_SCRIPT;
use tokio::time::Instant;

use crate::diagnose::GuestView;
use crate::{ProbeContext, shell};

/// A lookup or connection that works on this computer counts as failed in the guest after this long.
const STUCK_AFTER: Duration = Duration::from_secs(1);

/// Completes `known` by resolving and connecting to `hop` from the guest.
pub(crate) async fn test_from_guest(
    known: GuestView,
    place: &Location,
    hop: &Endpoint,
    ctx: &ProbeContext,
) -> GuestView {
    let addresses = clearway_dial::resolve(&hop.host, ctx.deadline).await.unwrap_or_default();
    let Some(address) = addresses.into_iter().min_by_key(std::net::IpAddr::is_ipv6) else {
        return known;
    };
    let name = if hop.ip().is_some() { "" } else { hop.host.as_str() };
    let variables =
        [("name", name), ("address", &address.to_string()), ("port", &hop.port.to_string())];
    let (body, start) =
        ([CAN_CONNECT_SCRIPT, include_str!("guest_view.sh")].concat(), Instant::now());
    let (stdout, is_stuck) =
        match shell::run(place, &variables, &body, &ctx.vars, ctx.deadline).await {
            Ok(output) => (output.stdout, false),
            Err(RunError::TimedOut { stdout, .. }) => {
                (stdout.expose().to_owned(), start.elapsed() > STUCK_AFTER)
            }
            Err(_) => Default::default(),
        };
    let result = |key: &str| match stdout.lines().find_map(|line| line.strip_prefix(key)) {
        Some("yes") => Some(true),
        Some("no") => Some(false),
        Some(_) => None,
        None => (is_stuck && stdout.contains("looking")).then_some(false),
    };
    let tunnel = ctx.vpn_towards(address).map(|vpn| (vpn.clone(), clearway_os::network::mtu(&vpn)));
    let resolves = result("resolves=").filter(|_| !name.is_empty());
    GuestView { address: Some(address), resolves, connects: result("connects="), tunnel, ..known }
}
