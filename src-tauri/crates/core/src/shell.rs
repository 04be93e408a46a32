//! What Clearway does to a shell's variables.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::proxy_url::ProxyUrl;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Each field covers both letter cases of its variable.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShellSettings {
    pub http_proxy: Setting,
    pub https_proxy: Setting,
    pub all_proxy: Setting,
    /// Entries for NO_PROXY, after those that the user's shell has of its own.
    pub bypass: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Setting {
    #[default]
    Keep,
    Unset,
    /// Credentials are never written to a file.
    Set(ProxyUrl),
    /// The user's own value of this variable, which may hold a password. Where it has none, like `Keep`.
    CopyOf(String),
}
