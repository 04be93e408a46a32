//! The engine's log: on standard error, and a file a day in the state folder.

use std::path::Path;

use tracing_appender::rolling::{Builder, Rotation};
use tracing_subscriber::filter::{EnvFilter, LevelFilter};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

const DAYS_KEPT: usize = 7;

pub(super) fn start(state: &Path) {
    let folder = state.join("logs");
    let files = Builder::new().rotation(Rotation::DAILY).filename_suffix("log");
    let created = std::fs::create_dir_all(&folder).ok();
    let files = created.and_then(|()| files.max_log_files(DAYS_KEPT).build(&folder).ok());
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into());
    let subscriber = tracing_subscriber::registry()
        .with(filter.with_env_var("CLEARWAY_LOG").from_env_lossy())
        .with(fmt::layer().with_ansi(false).with_target(false).with_writer(std::io::stderr))
        .with(
            files.map(|files| fmt::layer().with_ansi(false).with_target(false).with_writer(files)),
        );
    // It fails only where a log has been started already.
    let _ = subscriber.try_init();
}
