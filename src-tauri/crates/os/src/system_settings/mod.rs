//! The OS's own settings that Clearway changes, each shown to the journal as a text.
//!
//! [`crate::system_settings::names`] names them.

pub mod names;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::time::Duration;

use clearway_core::proxy::vars::Vars;

pub use self::platform::network_services;
use crate::paths::Paths;
use crate::process::RunError;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Gives what a store, or a store's file, would hold without Clearway's own changes.
pub type OriginalText<'u> = &'u (dyn Fn(&std::path::Path, String) -> String + Sync);

#[derive(Debug, thiserror::Error)]
pub enum SystemSettingsError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("cannot change the system's settings: {0}")]
    Io(#[from] std::io::Error),
    #[error(
        "the system has not taken its new settings; run this inside your desktop session, and check that they are not locked"
    )]
    NotTaken,
}

/// `None` where this computer has no such store.
pub async fn read(
    name: &str,
    paths: &Paths,
    vars: &Vars,
) -> Result<Option<String>, SystemSettingsError> {
    platform::read(name, paths, vars).await
}

/// Makes the store read as `wanted`. Few writers report a failure, so only reading back shows one.
pub async fn write(
    name: &str,
    wanted: Option<&str>,
    paths: &Paths,
    vars: &Vars,
) -> Result<(), SystemSettingsError> {
    platform::write(name, wanted, paths, vars).await?;
    // The order of a dictionary's keys means nothing.
    let meaning = |text: &str| serde_json::from_str(text).unwrap_or(serde_json::Value::from(text));
    let now = read(name, paths, vars).await?;
    if now.as_deref().map(meaning) == wanted.map(meaning) {
        Ok(())
    } else {
        Err(SystemSettingsError::NotTaken)
    }
}

/// `sysproxy` blocks, and has no deadline of its own.
async fn run_sysproxy(
    write: impl FnOnce() -> sysproxy::Result<()> + Send + 'static,
) -> std::io::Result<()> {
    let written = tokio::time::timeout(TIMEOUT, tokio::task::spawn_blocking(write)).await??;
    written.map_err(|error| match error {
        sysproxy::Error::Io(cause) => cause,
        other => std::io::Error::other(other),
    })
}
