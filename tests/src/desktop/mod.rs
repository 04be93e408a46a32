//! A desktop session on the laptop: a real X server, session bus, dconf and keyring, with
//! stand-ins for the panel's tray and notifications.

mod notifications;
mod tray;
mod webdriver;

use std::time::Duration;

pub use notifications::Notification;
use notifications::NotificationServer;
use tray::Watcher;
pub use tray::{MenuItem, Tray};
pub use webdriver::Window;
use zbus::blocking::Connection;
use zbus::blocking::connection::Builder;

use crate::laptop::RUNTIME_FOLDER;
use crate::wait::WAIT_TIMEOUT;
use crate::{Lab, Process, eventually};

/// A running desktop session. Whatever runs in the laptop's open terminal is part of it.
pub struct Desktop<'l> {
    lab: &'l Lab,
    bus: Connection,
    watcher: Watcher,
    notifications: NotificationServer,
}

/// Leaves time for several tries at an app that is too busy to answer one.
const CALL_TIMEOUT: Duration = Duration::from_secs(WAIT_TIMEOUT.as_secs() / 4);

impl Lab {
    pub fn start_desktop(&self) -> Desktop<'_> {
        let laptop = &self.laptop;
        laptop.administer(
            "mount -t tmpfs -o X-mount.mkdir tmpfs /tmp/.X11-unix && mkdir /run/dbus-services && \
             cp /usr/share/dbus-1/services/ca.desrt.dconf.service /run/dbus-services",
        );
        laptop.start(
            "xvfb",
            "Xvfb :0 -screen 0 1280x800x24 -nolock -noreset -ac -nolisten tcp -fbdir /run",
        );
        for (name, value) in session_variables() {
            laptop.set_variable(name, value);
        }
        let bus = "dbus-daemon --nofork --config-file=/run/lab/laptop/session-bus.conf";
        laptop.start_command("bus", laptop.fresh_command(bus).envs(session_variables()));
        let socket = format!("{RUNTIME_FOLDER}/bus");
        laptop.await_listener("bus", &socket);
        laptop.await_listener("xvfb", "/tmp/.X11-unix/X0");

        let (watcher, notifications) = <(Watcher, NotificationServer)>::default();
        let address = format!("unix:path={}", laptop.outside_path(&socket).display());
        let bus = Builder::address(address.as_str())
            .and_then(|bus| watcher.serve(bus))
            .and_then(|bus| notifications.serve(bus))
            .and_then(|bus| bus.method_timeout(CALL_TIMEOUT).build())
            .expect("joining the session bus");
        Desktop { lab: self, bus, watcher, notifications }
    }
}

impl<'l> Desktop<'l> {
    /// Starts a program as a launcher would: with the session's variables, not the terminal's.
    pub fn launch(&self, line: &str) -> Process {
        self.lab.laptop.fresh_command(line).envs(session_variables()).spawn("app")
    }

    /// Launches `clearway-desktop` with these variables besides the session's, and drives its window.
    pub fn open_window(&self, variables: &[(&str, &str)]) -> Window<'l> {
        Window::open(self.lab, variables)
    }

    /// Starts gnome-keyring, unlocked. Until then the session has no Secret Service.
    pub fn start_keyring(&self) {
        let laptop = &self.lab.laptop;
        let daemon =
            "gnome-keyring-daemon --foreground --unlock --components=secrets <<END\nlogin\nEND";
        laptop.start_command("keyring", laptop.fresh_command(daemon).envs(session_variables()));
        let unlocked = "dbus-send --session --print-reply --dest=org.freedesktop.secrets \
            /org/freedesktop/secrets/aliases/default org.freedesktop.DBus.Properties.Get \
            string:org.freedesktop.Secret.Collection string:Locked | grep false";
        laptop.await_service("keyring", || laptop.run(unlocked).result());
    }

    /// Waits for a tray icon, and returns the one that appeared last.
    #[track_caller]
    pub fn tray(&self) -> Tray {
        eventually("a tray icon", || self.watcher.latest(&self.bus).ok_or("none has registered"))
    }

    /// Leaves the session as one whose panel has no tray.
    pub fn remove_tray(&self) {
        self.bus.release_name("org.kde.StatusNotifierWatcher").expect("giving up the tray's name");
    }

    /// Asks the app to close its window, as the button in a title bar would.
    #[track_caller]
    pub fn close_window(&self) {
        let laptop = &self.lab.laptop;
        if !laptop.runs("openbox") {
            laptop.start_command(
                "openbox",
                laptop.fresh_command("openbox").envs(session_variables()),
            );
        }
        eventually("the window manager", || laptop.run("wmctrl -F -c Clearway").result());
    }

    /// Every notification so far, oldest first.
    pub fn notifications(&self) -> Vec<Notification> {
        self.notifications.received()
    }

    /// Waits for a notification with `text` in its summary or body.
    #[track_caller]
    pub fn await_notification(&self, text: &str) -> Notification {
        eventually(&format!("a notification that says {text:?}"), || {
            let all = self.notifications();
            let found =
                all.iter().find(|one| one.summary.contains(text) || one.body.contains(text));
            found.cloned().ok_or_else(|| format!("there are only {all:#?}"))
        })
    }

    /// Whether any pixel on the screen has this colour.
    pub fn shows(&self, rgb: u32) -> bool {
        let screen = std::fs::read(self.lab.laptop.outside_path("/run/Xvfb_screen0"));
        let screen = screen.expect("reading the X server's screen");
        // The file starts with a header of any length.
        screen.as_rchunks().1.iter().any(|&pixel| u32::from_ne_bytes(pixel) & 0xff_ffff == rgb)
    }
}

fn session_variables() -> [(&'static str, String); 5] {
    [
        ("DISPLAY", ":0".into()),
        ("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={RUNTIME_FOLDER}/bus")),
        ("XDG_CURRENT_DESKTOP", "GNOME".into()),
        ("XDG_SESSION_TYPE", "x11".into()),
        // There is no accessibility bus for GTK to wait for.
        ("NO_AT_BRIDGE", "1".into()),
    ]
}
