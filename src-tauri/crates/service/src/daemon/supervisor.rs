//! Restarts the background service whenever it crashes, without a tray or a service manager.

use std::time::Duration;

use clearway_core::backoff::restart_delay;
use clearway_os::process::{shutdown_signal, terminate};
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

use super::shutdown::{is_deleted, remove_relay_address};
use crate::Error;
use crate::context::{AppContext, RunMode};
use crate::program::sibling;

/// The service's exit status when it cannot start, as when another one is running.
const CANNOT_START: i32 = 2;
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

/// Returns true when the service has stopped on purpose, and false if it cannot start.
pub async fn supervise(probe_timeout: Duration) -> Result<bool, Error> {
    let mut delay = Duration::ZERO;
    let mut stop = std::pin::pin!(shutdown_signal());
    loop {
        if is_deleted().await {
            remove_relay_address(&AppContext::new(RunMode::Background, probe_timeout)?, false)
                .await;
            return Ok(true);
        }
        let program = sibling("clearway");
        let mut command = Command::new(&program);
        command.arg("daemon").env("CLEARWAY_TIMEOUT", probe_timeout.as_secs_f64().to_string());
        let mut service =
            command.kill_on_drop(true).spawn().map_err(Error::io("start", &program))?;
        let started = Instant::now();
        let status = tokio::select! {
            biased;
            () = &mut stop => {
                return Ok(terminate(&mut service).is_ok() && timeout(STOP_TIMEOUT, service.wait()).await.is_ok());
            }
            status = service.wait() => status.map_err(Error::io("wait for", &program))?,
        };
        if matches!(status.code(), Some(0 | CANNOT_START)) {
            return Ok(status.success());
        }
        delay = restart_delay(delay, started.elapsed());
        sleep(delay).await;
    }
}
