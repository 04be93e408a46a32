use clearway_core::proxy::Vars;

use super::{Result, SystemSettingsError, platform};
use crate::paths::Paths;

/// Makes the settings read as `wanted`. Few writers report a failure, so only reading back shows one.
pub async fn write(name: &str, wanted: Option<&str>, paths: &Paths, vars: &Vars) -> Result<()> {
    platform::set(name, wanted, paths, vars).await?;
    // The order of a dictionary's keys means nothing.
    let meaning = |text: &str| serde_json::from_str(text).unwrap_or(serde_json::Value::from(text));
    let now = platform::read(name, paths, vars).await?;
    let is_applied = now.as_deref().map(meaning) == wanted.map(meaning);
    if is_applied { Ok(()) } else { Err(SystemSettingsError::NotApplied) }
}
