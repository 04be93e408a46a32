//! Keeps the background service running, and passes on what it says.

use std::time::Duration;

use clearway_core::backoff::restart_delay;
use clearway_service::ipc::{Client, ClientError, Push};
use clearway_service::status::Status;
use serde::Serialize;
use tauri::{AppHandle, Manager};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::notice;

/// What is known of the background service.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "state", rename_all = "kebab-case")]
pub(crate) enum ServiceState {
    #[default]
    Starting,
    Up {
        status: Box<Status>,
    },
    Down {
        reason: String,
    },
}

/// The latest [`ServiceState`], which the tray and the window each follow.
pub(crate) type Current = watch::Sender<ServiceState>;

pub(crate) async fn keep_connected(app: AppHandle) {
    let mut delay = Duration::ZERO;
    loop {
        let (reason, uptime) = match follow(&app).await {
            Ok(uptime) => ("It stopped unexpectedly.".to_owned(), uptime),
            Err(error) => (error.to_string(), Duration::ZERO),
        };
        tracing::warn!("the background service is down: {reason}");
        app.state::<Current>().send_replace(ServiceState::Down { reason });
        delay = restart_delay(delay, uptime);
        sleep(delay).await;
    }
}

/// Returns, once the background service has gone, for how long it was followed.
async fn follow(app: &AppHandle) -> Result<Duration, ClientError> {
    let client = app.state::<Client>();
    client.ensure_running().await?;
    let mut events = client.subscribe().await?;
    let began = Instant::now();
    while let Some(event) = events.next().await {
        match event {
            Push::Status(status) => {
                drop(app.state::<Current>().send_replace(ServiceState::Up { status }))
            }
            Push::Notice(notice) => notice::show(app, &notice),
            Push::Quit => {
                app.exit(0);
                std::future::pending::<()>().await;
            }
        }
    }
    Ok(began.elapsed())
}
