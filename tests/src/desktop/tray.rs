//! A stand-in for the panel's tray: it speaks StatusNotifier and dbusmenu, and draws nothing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use zbus::blocking::Connection;
use zbus::blocking::connection::Builder;
use zbus::message::Header;
use zbus::zvariant::{OwnedObjectPath, OwnedValue, Value};

use crate::eventually;
use crate::host::lock;

const MENU: Option<&str> = Some("com.canonical.dbusmenu");

/// An app's icon in the tray.
pub struct Tray {
    bus: Connection,
    item: Registration,
}

/// An item in a tray icon's menu.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MenuItem {
    pub label: String,
    pub enabled: bool,
    /// `None` unless it is a check or radio item.
    pub checked: Option<bool>,
    id: i32,
}

#[derive(Clone)]
struct Registration {
    owner: String,
    path: String,
}

/// An id, its properties, and children that are each a `Layout` again.
type Layout = (i32, HashMap<String, OwnedValue>, Vec<OwnedValue>);

impl Tray {
    /// The menu's items from top to bottom, each submenu after its parent, without separators.
    #[track_caller]
    pub fn menu(&self) -> Vec<MenuItem> {
        eventually("the tray menu", || self.read_menu())
    }

    /// Waits for an item whose label contains `text`.
    #[track_caller]
    pub fn item(&self, text: &str) -> MenuItem {
        eventually(&format!("{text:?} in the tray menu"), || self.find(text))
    }

    /// Waits for an item whose label contains `text`, and clicks it.
    #[track_caller]
    pub fn click(&self, text: &str) {
        // An app that rebuilds its menu between the two calls refuses the old id.
        eventually(&format!("a click on {text:?}"), || -> Result<_> {
            let event = (self.find(text)?.id, "clicked", Value::from(0), 0_u32);
            Ok(self.bus.call_method(self.owner(), self.menu_path()?, MENU, "Event", &event)?)
        });
    }

    /// A text property of the icon, such as `Title` or `IconName`.
    #[track_caller]
    pub fn text_property(&self, name: &str) -> String {
        eventually(name, || -> Result<_> { Ok(self.property(name)?.try_into()?) })
    }

    fn find(&self, text: &str) -> Result<MenuItem> {
        let menu = self.read_menu()?;
        let exact = menu.iter().find(|item| item.label == text);
        let found = exact.or_else(|| menu.iter().find(|item| item.label.contains(text)));
        found.cloned().ok_or_else(|| anyhow!("it has only {menu:#?}"))
    }

    fn read_menu(&self) -> Result<Vec<MenuItem>> {
        let everything = (0, -1, Vec::<&str>::new());
        let reply = self.bus.call_method(
            self.owner(),
            self.menu_path()?,
            MENU,
            "GetLayout",
            &everything,
        )?;
        let (_revision, (_, _, children)): (u32, Layout) = reply.body().deserialize()?;
        flatten(children)
    }

    fn menu_path(&self) -> Result<OwnedObjectPath> {
        Ok(self.property("Menu")?.try_into()?)
    }

    fn property(&self, name: &str) -> Result<OwnedValue> {
        let (path, properties) = (self.item.path.as_str(), Some("org.freedesktop.DBus.Properties"));
        let which = ("org.kde.StatusNotifierItem", name);
        let reply = self.bus.call_method(self.owner(), path, properties, "Get", &which)?;
        Ok(reply.body().deserialize()?)
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.item.owner)
    }
}

fn flatten(layouts: Vec<OwnedValue>) -> Result<Vec<MenuItem>> {
    let mut items = Vec::new();
    for layout in layouts {
        let (id, properties, children) = Layout::try_from(layout)?;
        let get = |name: &str| properties.get(name).map(|value| &**value);
        if let Some(Value::Str(label)) = get("label") {
            items.push(MenuItem {
                // A single underscore marks the access key, and a double one is an underscore.
                label: label
                    .split("__")
                    .map(|part| part.replace('_', ""))
                    .collect::<Vec<_>>()
                    .join("_"),
                enabled: get("enabled") != Some(&Value::Bool(false)),
                checked: get("toggle-state").map(|state| *state == Value::I32(1)),
                id,
            });
        }
        items.extend(flatten(children)?);
    }
    items.retain(|item| !item.label.is_empty());
    Ok(items)
}

#[derive(Clone, Default)]
pub(super) struct Watcher(Arc<Mutex<Vec<Registration>>>);

impl Watcher {
    pub(super) fn serve<'b>(&self, bus: Builder<'b>) -> zbus::Result<Builder<'b>> {
        bus.serve_at("/StatusNotifierWatcher", self.clone())?.name("org.kde.StatusNotifierWatcher")
    }

    /// The newest icon whose app still answers.
    pub(super) fn latest(&self, bus: &Connection) -> Option<Tray> {
        let item = lock(&self.0).last()?.clone();
        Some(Tray { bus: bus.clone(), item }).filter(|tray| tray.menu_path().is_ok())
    }
}

#[zbus::interface(name = "org.kde.StatusNotifierWatcher")]
impl Watcher {
    /// AppIndicator names an object path here, and other libraries a bus name.
    fn register_status_notifier_item(&self, service: String, #[zbus(header)] header: Header<'_>) {
        lock(&self.0).push(match header.sender() {
            Some(sender) if service.starts_with('/') => {
                Registration { owner: sender.to_string(), path: service }
            }
            _ => Registration { owner: service, path: "/StatusNotifierItem".into() },
        });
    }

    #[zbus(property)]
    fn is_status_notifier_host_registered(&self) -> bool {
        true
    }

    #[zbus(property)]
    fn protocol_version(&self) -> i32 {
        0
    }
}
