//! What the relay's connections share.

use std::net::IpAddr;
use std::sync::Arc;

use tokio::sync::{Notify, watch};

use crate::router::Router;
use crate::traffic::TrafficLog;
use crate::wsl_owner::ForwarderRegistry;

pub(crate) struct RelayContext {
    pub(crate) port: u16,
    pub(crate) router: watch::Sender<Arc<Router>>,
    pub(crate) log: TrafficLog,
    pub(crate) changed: Arc<Notify>,
    pub(crate) forwarders: ForwarderRegistry,
}

impl RelayContext {
    /// Ends when `router` is no longer the current one.
    pub(crate) async fn router_replaced(&self, router: &Arc<Router>) {
        // It fails only without a sender, and `self` holds that.
        let _ = self.router.subscribe().wait_for(|current| !Arc::ptr_eq(current, router)).await;
    }

    /// Ends when this computer no longer has a connection's source address. The connection would otherwise
    /// hang for minutes.
    pub(crate) async fn address_lost(&self, source: IpAddr) {
        let mut routers = self.router.subscribe();
        while routers.changed().await.is_ok() && routers.borrow().has_address(source) {}
    }
}
