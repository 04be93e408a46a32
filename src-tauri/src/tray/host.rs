//! Whether a Linux desktop has a tray. GNOME has none without an extension.

use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::timeout;
use zbus::fdo::DBusProxy;

const WATCHER: &str = "org.kde.StatusNotifierWatcher";
/// At login the panel may start after Clearway.
const PANEL_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn is_shown() -> bool {
    matches!(timeout(PANEL_TIMEOUT, watcher_appears()).await, Ok(Ok(true)))
}

async fn watcher_appears() -> zbus::Result<bool> {
    let bus = DBusProxy::new(&zbus::Connection::session().await?).await?;
    let mut owners = bus.receive_name_owner_changed_with_args(&[(0, WATCHER)]).await?;
    Ok(bus.name_has_owner(WATCHER.try_into()?).await? || owners.next().await.is_some())
}
