//! Linux: the Secret Service on the session bus.

/// The bus starts the service for this call if it can.
pub(super) async fn is_running() -> bool {
    let Ok(bus) = zbus::Connection::session().await else { return false };
    let (service, peer) = (Some("org.freedesktop.secrets"), Some("org.freedesktop.DBus.Peer"));
    bus.call_method(service, "/org/freedesktop/secrets", peer, "Ping", &()).await.is_ok()
}
