//! Answers a container's DNS query as this computer would.

use std::net::IpAddr;
use std::time::Duration;

use clearway_agent::protocol::{Answer, Query, is_host_name};
use clearway_core::proxy::Endpoint;
use tokio::time::{Instant, timeout_at};

use crate::router::Router;

/// The agent waits a little longer.
const TIMEOUT: Duration = Duration::from_millis(3500);

/// A company's DNS may know no public names, so a name that goes to the proxy is left for it to look up.
/// One that goes direct gets its real addresses, so that UDP and ping work.
pub(super) async fn resolve(router: &Router, Query { name, is_internal }: &Query) -> Answer {
    if !is_host_name(name) {
        return Answer::NotFound;
    }
    let deadline = Instant::now() + TIMEOUT;
    let is_direct = router.is_direct(&Endpoint::new(name, 443), deadline).await;
    if !is_direct && !is_internal {
        return Answer::ByName;
    }
    let addresses = match timeout_at(deadline, router.dialer.resolve(name)).await {
        Ok(Ok(addresses)) => addresses,
        Ok(Err(_)) => return Answer::NotFound,
        Err(_) => return Answer::TimedOut,
    };
    let ipv4 = |address| if let IpAddr::V4(address) = address { Some(address) } else { None };
    let ipv4: Vec<_> = addresses.into_iter().filter_map(ipv4).collect();
    if is_direct && !ipv4.is_empty() { Answer::Addresses(ipv4) } else { Answer::ByName }
}
