//! The engine as a process: one for each settings file, following the network and answering the faces.

mod board;
mod ending;
mod ferries;
mod follow;
mod guests;
mod hub;
pub(crate) mod log;
pub mod notifier;
mod relay;
mod scouts;
mod serve;
pub mod status_diff;
mod supervise;
mod upkeep;

use std::time::Duration;

use clearway_os::channel::Listener;
use clearway_os::paths::sockets;
use clearway_os::process::shutdown_signal;
use tokio::sync::mpsc;

use self::follow::Follower;
use self::hub::Hub;
pub use self::supervise::supervise;
use crate::engine::RunMode;
use crate::program::is_installed;
use crate::{App, Client, Error};

/// A retry can afford to tell a slow route from a dead one.
const RETRY_TIMEOUT_FACTOR: u32 = 4;

/// Runs until it is told to stop. `timeout` is how long a round of probes may take.
pub async fn run(timeout: Duration) -> Result<(), Error> {
    let engine = App::new(RunMode::Background, timeout)?;
    let lock = engine.store.try_service_lock();
    if matches!(lock, Ok(None)) || Client::new(&engine.paths).is_running().await {
        return Err(Error::AlreadyRunning);
    }
    log::start(&engine.paths.state);
    // Held until the process ends, so that whoever gets it next finds the relay's ports free.
    std::mem::forget(lock.inspect_err(|error| tracing::warn!("{error}")));
    let listener = sockets(&engine.paths.state).iter().find_map(|socket| {
        let bound = Listener::bind(socket).map_err(Error::io("listen on", socket));
        bound.inspect_err(|error| tracing::warn!("{error}")).ok()
    });
    tracing::info!(settings = %engine.paths.settings.display(), "started");
    if let Err(error) = engine.blocking(|engine| Ok(engine.journal.repair()?)).await {
        tracing::error!("{error}");
    }
    // This also puts a damaged memory right, from its copy.
    engine.note(|memory| (memory.stopped, memory.ports.former) = Default::default()).await;

    let (orders, inbox) = mpsc::unbounded_channel();
    let hub = Hub::new(engine, orders);
    tokio::select! {
        () = Follower::run(hub.clone(), inbox) => {}
        () = serve::all(listener, hub.clone()) => {}
        () = ending::watch(&hub) => {}
        () = hub.stopped() => tracing::info!("stopped on request"),
        () = shutdown_signal() => tracing::info!("stopped"),
    }
    if !is_installed() {
        ending::take_address_out(&hub.engine, false).await;
    }
    Ok(())
}
