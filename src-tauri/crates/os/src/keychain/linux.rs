//! Linux: the Secret Service on the session bus.

use keyring::Entry;
use keyring_core::api::CredentialStoreApi;
use zbus_secret_service_keyring_store::Store;

/// Opens a new session each time. `keyring` would keep one for ever, and it breaks when the keychain restarts.
pub(super) fn open(service: &str, account: &str) -> keyring::Result<Entry> {
    Ok(Entry { inner: Store::new()?.build(service, account, None)? })
}

/// The bus starts the service for this call if it can.
pub(super) async fn is_running() -> bool {
    let Ok(bus) = zbus::Connection::session().await else { return false };
    let (service, peer) = (Some("org.freedesktop.secrets"), Some("org.freedesktop.DBus.Peer"));
    bus.call_method(service, "/org/freedesktop/secrets", peer, "Ping", &()).await.is_ok()
}
