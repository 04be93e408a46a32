//! The connection that carries a client's plain HTTP requests onward.

use std::sync::{Arc, Weak};

use clearway_core::proxy::{Endpoint, ProxyChoice};
use clearway_core::route::{Failure, FailureKind};
use clearway_dial::{Dialer, HopConnection};

use crate::error_response::ErrorResponse;
use crate::request::ClientRequest;
use crate::request_target::upgrade;
use crate::router::Router;

pub(crate) struct UpstreamConnection {
    pub(crate) conn: HopConnection,
    pub(crate) via: ProxyChoice,
    /// The origin and whether it is https, unless this is a proxy that takes any URL.
    pub(crate) origin: Option<(Endpoint, bool)>,
    router: Weak<Router>,
}

impl UpstreamConnection {
    pub(crate) async fn open(
        request: &mut ClientRequest<'_>,
        choices: &[ProxyChoice],
    ) -> Result<Self, ErrorResponse> {
        let (via, conn) = request.connect(choices).await?;
        let reached = reach_origin(conn, &via, request).await;
        let (conn, origin) = reached.map_err(|failure| request.record_failure(&via, failure))?;
        Ok(Self { conn, via, origin, router: Arc::downgrade(&request.router) })
    }

    pub(crate) fn serves(&self, request: &ClientRequest<'_>, choices: &[ProxyChoice]) -> bool {
        let (target, is_upgrade) = (&request.target, upgrade(&request.head.fields).is_some());
        std::ptr::eq(self.router.as_ptr(), &*request.router)
            && choices.first() == Some(&self.via)
            && self.origin.as_ref().map_or(!target.is_https && !is_upgrade, |(origin, is_https)| {
                (origin, *is_https) == (&target.endpoint, target.is_https)
            })
    }
}

/// Extends the connection to the origin, unless it leads to a proxy that takes the URL itself.
async fn reach_origin(
    conn: HopConnection,
    via: &ProxyChoice,
    request: &mut ClientRequest<'_>,
) -> Result<(HopConnection, Option<(Endpoint, bool)>), Failure> {
    let (router, target, recorder) = (&request.router, &request.target, &mut request.recorder);
    let dial = router.dial_request(&target.endpoint, via, request.is_probe);
    let takes_urls = dial.http_proxy().is_some() && !target.is_https;
    if takes_urls && upgrade(&request.head.fields).is_none() {
        return Ok((conn, None));
    }
    let mut wire = match router.dialer.tunnel(conn, dial, "", recorder).await {
        // Proxies drop an upgrade, but one that tunnels to no such port is still worth asking.
        Err(Failure { fault: FailureKind::ProxyStatus(..500), .. }) if takes_urls => {
            return Ok((router.dialer.open(dial, recorder).await?, None));
        }
        tunnelled => tunnelled?,
    };
    if target.is_https {
        wire = Dialer::start_tls(wire, &target.endpoint.host, router.trust(), recorder).await?;
    }
    Ok((wire.into(), Some((target.endpoint.clone(), target.is_https))))
}
