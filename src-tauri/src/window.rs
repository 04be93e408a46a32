//! The window. It is built when opened and destroyed when closed, so that the webview costs nothing in between.

use std::sync::{Mutex, PoisonError};

use tauri::async_runtime::{self, JoinHandle};
use tauri::ipc::Channel;
use tauri::{AppHandle, Manager, Url, WebviewUrl, WebviewWindowBuilder, WindowEvent};
use tokio::sync::watch;

use crate::link::ServiceState;

const LABEL: &str = "main";
const SIZE: (f64, f64) = (920.0, 660.0);
/// At 200% this still fits a 1366 by 768 screen.
const SMALLEST_SIZE: (f64, f64) = (520.0, 360.0);

/// The task that feeds the open page.
#[derive(Default)]
pub(crate) struct Page(Mutex<Option<JoinHandle<()>>>);

impl Page {
    pub(crate) fn feed(
        &self,
        mut link: watch::Receiver<ServiceState>,
        channel: Channel<ServiceState>,
    ) {
        link.mark_changed();
        self.replace(Some(async_runtime::spawn(async move {
            while link.changed().await.is_ok() {
                let latest = link.borrow_and_update().clone();
                if channel.send(latest).is_err() {
                    break;
                }
            }
        })));
    }

    fn replace(&self, feed: Option<JoinHandle<()>>) {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(old) = std::mem::replace(&mut *slot, feed) {
            old.abort();
        }
    }
}

/// Opens the window, or raises it if it is open.
pub(crate) fn open(app: &AppHandle) {
    let app = app.clone();
    // On Windows, building a webview inside an event handler deadlocks.
    async_runtime::spawn(async move {
        let opened = match app.get_webview_window(LABEL) {
            Some(window) => window.unminimize().and_then(|()| window.set_focus()),
            None => build(&app),
        };
        if let Err(error) = opened {
            tracing::error!("cannot open the window: {error}");
        }
    });
}

fn build(app: &AppHandle) -> tauri::Result<()> {
    let window = WebviewWindowBuilder::new(app, LABEL, WebviewUrl::default())
        .title("Clearway")
        .inner_size(SIZE.0, SIZE.1)
        .min_inner_size(SMALLEST_SIZE.0, SMALLEST_SIZE.1)
        .prevent_overflow()
        .center()
        .on_navigation(is_own_page)
        .build()?;
    let app = app.clone();
    window.on_window_event(move |event| {
        if matches!(event, WindowEvent::Destroyed) {
            app.state::<Page>().replace(None);
        }
    });
    Ok(())
}

/// The embedded files are served as `tauri://localhost`, or on Windows as `http://tauri.localhost`.
fn is_own_page(url: &Url) -> bool {
    url.scheme() == "tauri" || (cfg!(windows) && url.host_str() == Some("tauri.localhost"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_never_leaves_its_own_page() {
        assert!(is_own_page(&"tauri://localhost/index.html".parse().unwrap()));
        for url in ["https://www.example.test/", "file:///tmp/dropped.html"] {
            assert!(!is_own_page(&url.parse().unwrap()), "{url}");
        }
    }
}
