//! Serves a connection whose client does not know that it has reached a proxy.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use clearway_agent::protocol::{Connection, Destination, is_host_name};
use clearway_core::network::is_private;
use clearway_core::proxy::Endpoint;
use clearway_dial::Stream;
use clearway_dial::http::{RequestHead, Wire};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::first_bytes::FirstBytes;
use crate::client::ClientConnection;
use crate::context::RelayContext;
use crate::request::{CONNECT_TIMEOUT, ClientRequest, Peer};
use crate::router::Router;
use crate::tunnel;

const HTTP: u16 = 80;
const HTTPS: u16 = 443;
/// On the web's ports the client speaks first, though it may have connected ahead of time.
const WEB_TIMEOUT: Duration = Duration::from_secs(60);
/// On another port the server may speak first, as a database or mail server does.
const OTHER_TIMEOUT: Duration = Duration::from_millis(250);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
const TUNNEL_REQUEST: &[u8] = b"CONNECT intercepted:1 HTTP/1.1\r\n\r\n";

/// Where a container's connection goes.
#[derive(Debug)]
pub(crate) struct Intercepted {
    /// Such as `web in build`.
    pub(crate) source: String,
    /// By name if one is known.
    pub(crate) endpoint: Endpoint,
    /// For a `Host` header.
    pub(crate) authority: String,
    /// What to dial with no proxy, whatever the profile says about `endpoint`.
    pub(crate) direct_to: Option<Endpoint>,
}

/// How a connection is passed on.
struct Plan {
    host: String,
    direct_to: Option<String>,
    /// As ordinary requests, since most proxies tunnel only to port 443.
    is_http: bool,
}

pub(super) async fn serve(
    socket: TcpStream,
    connection: Connection,
    source: String,
    context: Arc<RelayContext>,
) {
    // It fails only on a connection that has ended already.
    let _ = socket.set_nodelay(true);
    let (mut wire, port) = (Wire::new(Stream::Tcp(socket)), connection.port);
    let planning = async {
        let router = context.router.borrow().clone();
        plan(&router, connection, &mut wire).await
    };
    // Boxed, so that a tunnel does not carry the memory of its setting up.
    let Some(Plan { host, direct_to, is_http }) = Box::pin(planning).await else { return };
    let endpoint = Endpoint::new(&host, port);
    let intercepted = Intercepted {
        source,
        authority: if port == HTTP { host } else { endpoint.to_string() },
        direct_to: direct_to.map(|host| Endpoint::new(&host, port)),
        endpoint,
    };
    let peer = Peer::Container(&intercepted);
    if is_http {
        return Box::pin(ClientConnection::serve_wire(wire, peer, &context)).await;
    }
    let opening = async {
        let head = RequestHead::take(&mut TUNNEL_REQUEST.into()).ok()??;
        ClientRequest::new(&head, peer, &context).ok()?.open_tunnel().await.ok()
    };
    match Box::pin(opening).await {
        Some(open) => tunnel::join(wire, open.upstream, context.address_lost(open.source)).await,
        None => tunnel::reset(&wire),
    }
}

/// `None` if there is nothing to pass on.
async fn plan(router: &Router, connection: Connection, wire: &mut Wire) -> Option<Plan> {
    let Connection { destination, port, .. } = connection;
    let deadline = Instant::now() + CONNECT_TIMEOUT;
    let is_direct = async |host: &str| router.is_direct(&Endpoint::new(host, port), deadline).await;
    let tunnel = |host, direct_to| Some(Plan { host, direct_to, is_http: false });
    let is_web = matches!(port, HTTP | HTTPS);
    let patience = if is_web { WEB_TIMEOUT } else { OTHER_TIMEOUT };
    match destination {
        Destination::Name(name) => {
            let name = Some(name).filter(|name| is_host_name(name))?;
            if port == HTTPS || is_direct(&name).await {
                tunnel(name, None)
            // A database's client reads no proxy variable, so few bypass lists name its server.
            } else if !is_web && has_private_address(router, &name).await {
                tunnel(name.clone(), Some(name))
            } else {
                let is_http = FirstBytes::read(wire, patience).await?.is_http;
                Some(Plan { host: name, direct_to: None, is_http })
            }
        }
        Destination::Address { address, name } => {
            let name = name.filter(|name| is_host_name(name));
            let is_intranet = is_private(IpAddr::V4(address)) && (name.is_none() || !is_web);
            let host = name.unwrap_or_else(|| address.to_string());
            if is_intranet || is_direct(&host).await {
                return tunnel(host, Some(address.to_string()));
            }
            let FirstBytes { is_http, host: named } = FirstBytes::read(wire, patience).await?;
            match named {
                Some(named) if is_direct(&named).await => tunnel(named, Some(address.to_string())),
                named => Some(Plan { host: named.unwrap_or(host), direct_to: None, is_http }),
            }
        }
    }
}

async fn has_private_address(router: &Router, name: &str) -> bool {
    let addresses = timeout(LOOKUP_TIMEOUT, router.dialer.resolve(name)).await;
    matches!(addresses, Ok(Ok(all)) if !all.is_empty() && all.iter().copied().all(is_private))
}
