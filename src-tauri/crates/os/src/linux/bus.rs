//! D-Bus. A machine without it, or without a given service, is normal.

use std::collections::HashMap;
use std::time::Duration;

use zbus::proxy::MethodFlags;
use zbus::zvariant::OwnedValue;
use zbus::{Connection, Proxy};

/// A local service answers in a millisecond or two, and a stuck one must not hold up a network change.
const TIMEOUT: Duration = Duration::from_millis(400);

/// The properties of one D-Bus object.
pub(crate) struct Properties(pub(crate) HashMap<String, OwnedValue>);

impl Properties {
    pub(crate) fn get<T: TryFrom<OwnedValue>>(&self, name: &str) -> Option<T> {
        self.0.get(name)?.try_clone().ok()?.try_into().ok()
    }
}

/// Runs `call` on the system bus, and gives up quietly.
pub(crate) async fn query<T, F>(call: impl FnOnce(Connection) -> F) -> Option<T>
where
    F: Future<Output = zbus::Result<T>>,
{
    let reply = async { call(Connection::system().await?).await };
    let Ok(reply) = tokio::time::timeout(TIMEOUT, reply).await else {
        tracing::warn!("a service on the system bus did not answer in time");
        return None;
    };
    reply.inspect_err(|error| tracing::trace!(%error, "no answer on D-Bus")).ok()
}

/// Never starts the service: one that is not running affects nothing.
pub(crate) async fn properties(
    bus: &Connection,
    service: &str,
    path: &str,
    interface: &str,
) -> zbus::Result<Properties> {
    let proxy = Proxy::new(bus, service, path, "org.freedesktop.DBus.Properties").await?;
    let all = proxy.call_with_flags("GetAll", MethodFlags::NoAutoStart.into(), &interface).await?;
    Ok(Properties(all.unwrap_or_default()))
}
