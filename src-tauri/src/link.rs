//! Keeps the engine running, and passes on what it says.

use std::time::Duration;

use clearway_core::status::Status;
use clearway_engine::api::Event;
use clearway_engine::{Client, ClientError};
use serde::Serialize;
use tauri::{AppHandle, Manager};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::notice;

/// Short, since tools that use the relay have no network until the engine is back.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// An engine that cannot stay up must not keep the processor busy.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// An engine that lived this long was stopped by something other than a fault at its start.
const STEADY: Duration = Duration::from_secs(3);

/// What is known of the engine.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "state", rename_all = "kebab-case")]
pub(crate) enum EngineState {
    #[default]
    Starting,
    Up {
        status: Box<Status>,
    },
    Down {
        reason: String,
    },
}

/// The latest [`EngineState`], which the tray and the window each follow.
pub(crate) type Current = watch::Sender<EngineState>;

pub(crate) async fn keep(app: AppHandle) {
    let mut pause = Duration::ZERO;
    loop {
        let (reason, lived) = match follow(&app).await {
            Ok(lived) => ("It stopped unexpectedly.".to_owned(), lived),
            Err(error) => (error.to_string(), Duration::ZERO),
        };
        tracing::warn!("the engine is down: {reason}");
        app.state::<Current>().send_replace(EngineState::Down { reason });
        pause = next_pause(pause, lived);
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
                drop(app.state::<Current>().send_replace(EngineState::Up { status }))
            }
            Event::Notice(notice) => notice::show(app, &notice),
        }
    }
    Ok(began.elapsed())
}

fn next_pause(last: Duration, lived: Duration) -> Duration {
    if lived >= STEADY { SHORTEST_PAUSE } else { (last * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_engine_that_keeps_dying_is_restarted_slowly() {
        let crash = |pause, _| next_pause(pause, Duration::ZERO);
        assert_eq!((0..1).fold(Duration::ZERO, crash), SHORTEST_PAUSE);
        assert_eq!((0..20).fold(Duration::ZERO, crash), LONGEST_PAUSE);
        assert_eq!(next_pause(LONGEST_PAUSE, STEADY), SHORTEST_PAUSE);
    }
}
