//! The engine as a process: one for each settings file, following the network and answering the faces.

mod board;
mod ferries;
mod follow;
mod guests;
mod hub;
pub(crate) mod log;
mod relay;
mod scouts;
mod serve;
mod supervise;
mod upkeep;

use std::time::Duration;

use clearway_os::channel::Listener;
use clearway_os::process::asked_to_stop;
use tokio::sync::mpsc;

use self::follow::Follower;
use self::hub::Hub;
pub use self::supervise::supervise;
use crate::engine::Face;
use crate::{Engine, Error};

/// A retry can afford to tell a slow route from a dead one.
const RETRY_PATIENCE: u32 = 4;

/// Runs until it is told to stop. `timeout` is how long a round of probes may take.
pub async fn run(timeout: Duration) -> Result<(), Error> {
    let engine = Engine::new(Face::Background, timeout)?;
    let _only_one = engine.store.try_lock("engine.lock")?.ok_or(Error::AlreadyRunning)?;
    log::start(&engine.paths.state);
    let socket = engine.paths.socket();
    let listener = Listener::bind(&socket).map_err(Error::io("listen on", &socket))?;
    tracing::info!(settings = %engine.paths.settings.display(), "started");
    if let Err(error) = engine.blocking(|engine| Ok(engine.journal.repair()?)).await {
        tracing::error!("{error}");
    }

    let (orders, inbox) = mpsc::unbounded_channel();
    let hub = Hub::new(engine, orders);
    tokio::select! {
        () = Follower::run(hub.clone(), inbox) => {}
        () = serve::all(listener, hub.clone()) => {}
        () = hub.stopped() => tracing::info!("stopped on request"),
        () = asked_to_stop() => tracing::info!("stopped"),
    }
    Ok(())
}
