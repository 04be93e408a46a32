//! Keeps the engine running, and passes on what it says.

use std::time::Duration;

use clearway_core::backoff::restart_delay;
use clearway_service::api::Event;
use clearway_service::api::status::Status;
use clearway_service::{Client, ClientError};
use serde::Serialize;
use tauri::{AppHandle, Manager};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::notice;

/// What is known of the engine.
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

pub(crate) async fn keep(app: AppHandle) {
    let mut pause = Duration::ZERO;
    loop {
        let (reason, lived) = match follow(&app).await {
            Ok(lived) => ("It stopped unexpectedly.".to_owned(), lived),
            Err(error) => (error.to_string(), Duration::ZERO),
        };
        tracing::warn!("the engine is down: {reason}");
        app.state::<Current>().send_replace(ServiceState::Down { reason });
        pause = restart_delay(pause, lived);
        sleep(pause).await;
    }
}

/// Returns, once the engine has gone, for how long it was followed.
async fn follow(app: &AppHandle) -> Result<Duration, ClientError> {
    let client = app.state::<Client>();
    client.ensure_running().await?;
    let mut events = client.subscribe().await?;
    let began = Instant::now();
    while let Some(event) = events.next().await {
        match event {
            Event::Status(status) => {
                drop(app.state::<Current>().send_replace(ServiceState::Up { status }))
            }
            Event::Notice(notice) => notice::show(app, &notice),
            Event::Quit => {
                app.exit(0);
                std::future::pending::<()>().await;
            }
        }
    }
    Ok(began.elapsed())
}
