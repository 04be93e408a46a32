//! The tray icon: draws what [`menu`] describes, and carries out its actions.

#[cfg(target_os = "linux")]
mod host;
mod menu;

use std::error::Error;

use clearway_service::ipc::Client;
use clearway_service::status::{Health, Notification};
use tauri::image::Image;
use tauri::menu::{CheckMenuItem, IsMenuItem, Menu, MenuItem, PredefinedMenuItem, Submenu};
use tauri::tray::{TrayIcon, TrayIconBuilder};
use tauri::{AppHandle, Manager, Wry, async_runtime};
use tokio::sync::mpsc;

#[cfg(target_os = "linux")]
pub(crate) use self::host::is_shown;
use self::menu::{MenuCommand, MenuEntry, TrayView};
use crate::clipboard::Clipboard;
use crate::link::Current;
use crate::{notice, window};

/// Windows and macOS always have a tray.
#[cfg(not(target_os = "linux"))]
pub(crate) async fn is_shown() -> bool {
    true
}

pub(crate) fn start(app: &AppHandle) -> tauri::Result<()> {
    let view = menu::view(&app.state::<Current>().borrow());
    let (clicked, clicks) = mpsc::channel(1);
    let tray = TrayIconBuilder::with_id("clearway")
        .icon_templated(icon(view.health)?)
        .tooltip(&view.tooltip)
        .menu(&native_menu(app, &view.entries)?)
        .on_menu_event(move |app, event| {
            let Ok(action) = serde_json::from_str(event.id().as_ref()) else { return };
            let (app, clicked) = (app.clone(), clicked.clone());
            async_runtime::spawn(async move {
                if let Err(error) = perform(&app, action).await {
                    let title = "Clearway could not do that".to_owned();
                    notice::show(&app, &Notification { title, body: error.to_string() });
                }
                clicked.send(()).await
            });
        })
        .build(app)?;
    async_runtime::spawn(follow(tray, view, clicks));
    Ok(())
}

/// Redraws only what has changed, since a new menu closes one that is open.
async fn follow(tray: TrayIcon, mut drawn: TrayView, mut clicks: mpsc::Receiver<()>) {
    let mut link = tray.app_handle().state::<Current>().subscribe();
    link.mark_changed();
    loop {
        tokio::select! {
            Ok(()) = link.changed() => {}
            // The toolkit flips a check mark by itself, even if the click changed nothing.
            Some(()) = clicks.recv() => drawn.entries.clear(),
            else => return,
        }
        let view = menu::view(&link.borrow_and_update());
        match redraw(&tray, &drawn, &view) {
            Ok(()) => drawn = view,
            Err(error) => tracing::warn!("cannot update the tray: {error}"),
        }
    }
}

fn redraw(tray: &TrayIcon, drawn: &TrayView, view: &TrayView) -> tauri::Result<()> {
    if view.health != drawn.health {
        tray.set_icon_templated(Some(icon(view.health)?))?;
    }
    if view.entries != drawn.entries {
        tray.set_menu(Some(native_menu(tray.app_handle(), &view.entries)?))?;
    }
    tray.set_tooltip(Some(&view.tooltip))
}

async fn perform(app: &AppHandle, action: MenuCommand) -> Result<(), Box<dyn Error + Send + Sync>> {
    let client = app.state::<Client>();
    match action {
        MenuCommand::Open => window::open(app),
        MenuCommand::Call(request) => drop(client.forward(&request).await?),
        MenuCommand::CopyVariables(shell) => {
            let commands = client.exports(shell).await?;
            app.state::<Clipboard>().copy(&commands)?;
        }
        MenuCommand::Quit => app.exit(0),
        MenuCommand::TurnOffAndQuit => {
            client.switch(false).await?;
            app.exit(0);
        }
    }
    Ok(())
}

fn native_menu(app: &AppHandle, entries: &[MenuEntry]) -> tauri::Result<Menu<Wry>> {
    let menu = Menu::new(app)?;
    for entry in entries {
        menu.append(&*native_item(app, entry)?)?;
    }
    Ok(menu)
}

/// An item's id is its action, so a click on a menu that has just been replaced still does what it said.
fn native_item(app: &AppHandle, entry: &MenuEntry) -> tauri::Result<Box<dyn IsMenuItem<Wry>>> {
    const NO_SHORTCUT: Option<&str> = None;
    let id = serde_json::to_string::<MenuCommand>;
    // A single ampersand would underline the next letter.
    let text = |label: &str| label.replace('&', "&&");
    Ok(match entry {
        MenuEntry::Separator => Box::new(PredefinedMenuItem::separator(app)?),
        MenuEntry::Text(label) => Box::new(MenuItem::new(app, text(label), false, NO_SHORTCUT)?),
        MenuEntry::Item(label, action) => {
            Box::new(MenuItem::with_id(app, id(action)?, text(label), true, NO_SHORTCUT)?)
        }
        MenuEntry::Check(label, checked, action) => {
            let (id, label) = (id(action)?, text(label));
            Box::new(CheckMenuItem::with_id(app, id, label, true, *checked, NO_SHORTCUT)?)
        }
        MenuEntry::Submenu(label, entries) => {
            let submenu = Submenu::new(app, text(label), true)?;
            for entry in entries {
                submenu.append(&*native_item(app, entry)?)?;
            }
            Box::new(submenu)
        }
    })
}

fn icon(health: Health) -> tauri::Result<Image<'static>> {
    macro_rules! png {
        ($name:literal) => {
            if cfg!(target_os = "macos") {
                &include_bytes!(concat!("../../../icons/tray/", $name, "-template.png"))[..]
            } else {
                &include_bytes!(concat!("../../../icons/tray/", $name, ".png"))[..]
            }
        };
    }
    Image::from_bytes(match health {
        Health::Ok => png!("ok"),
        Health::Attention => png!("attention"),
        Health::Failing => png!("failing"),
        Health::Off => png!("off"),
    })
}
