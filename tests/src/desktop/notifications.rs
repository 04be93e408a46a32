//! A stand-in for the desktop's notification server. It only records.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use zbus::blocking::connection::Builder;
use zbus::zvariant::OwnedValue;

use crate::host::lock;

/// A notification that an app has sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification {
    pub app: String,
    pub summary: String,
    pub body: String,
}

#[derive(Clone, Default)]
pub(super) struct NotificationServer(Arc<Mutex<Vec<Notification>>>);

impl NotificationServer {
    pub(super) fn serve<'b>(&self, bus: Builder<'b>) -> zbus::Result<Builder<'b>> {
        bus.serve_at("/org/freedesktop/Notifications", self.clone())?
            .name("org.freedesktop.Notifications")
    }

    pub(super) fn received(&self) -> Vec<Notification> {
        lock(&self.0).clone()
    }
}

#[zbus::interface(name = "org.freedesktop.Notifications")]
impl NotificationServer {
    #[expect(clippy::too_many_arguments, reason = "the specification sets them")]
    fn notify(
        &self,
        app: String,
        _replaces: u32,
        _icon: &str,
        summary: String,
        body: String,
        _actions: Vec<String>,
        _hints: HashMap<String, OwnedValue>,
        _timeout: i32,
    ) -> u32 {
        let mut received = lock(&self.0);
        received.push(Notification { app, summary, body });
        u32::try_from(received.len()).unwrap_or(u32::MAX)
    }

    fn get_capabilities(&self) -> Vec<&str> {
        vec!["body"]
    }

    fn get_server_information(&self) -> (&str, &str, &str, &str) {
        ("lab", "Clearway", "1", "1.2")
    }
}
