//! Starts the engine again whenever it dies, with no tray and no service manager.

use std::process::ExitStatus;
use std::time::Duration;

use clearway_core::backoff::restart_delay;
use clearway_os::process::{shutdown_signal, terminate};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::ending::{is_deleted, take_address_out};
use crate::engine::RunMode;
use crate::program::sibling;
use crate::{App, Error};

/// The engine's own exit status when it cannot start, as when another runs already.
const COULD_NOT: i32 = 2;
const TO_STOP: Duration = Duration::from_secs(20);

/// Ends when the engine stops on purpose or cannot start, and says which.
pub async fn supervise(probe_timeout: Duration) -> Result<bool, Error> {
    let mut pause = Duration::ZERO;
    let mut stop = std::pin::pin!(shutdown_signal());
    loop {
        if is_deleted().await {
            take_address_out(&App::new(RunMode::Background, probe_timeout)?, false).await;
            return Ok(true);
        }
        let program = sibling("clearway");
        let mut command = Command::new(&program);
        command.arg("daemon").env("CLEARWAY_TIMEOUT", probe_timeout.as_secs_f64().to_string());
        let mut engine =
            command.kill_on_drop(true).spawn().map_err(Error::io("start", &program))?;
        let began = Instant::now();
        let status: ExitStatus = tokio::select! {
            biased;
            () = &mut stop => return Ok(stop_engine(engine).await),
            status = engine.wait() => status.map_err(Error::io("wait for", &program))?,
        };
        if matches!(status.code(), Some(0 | COULD_NOT)) {
            return Ok(status.success());
        }
        pause = restart_delay(pause, began.elapsed());
        sleep(pause).await;
    }
}

async fn stop_engine(mut engine: Child) -> bool {
    terminate(&mut engine).is_ok() && timeout(TO_STOP, engine.wait()).await.is_ok()
}
