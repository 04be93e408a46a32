//! Fetches and runs PAC files.

mod fetch;
mod script;

pub use self::fetch::{Fetched, fetch};
pub use self::script::Script;
use crate::digest::digest;

/// Recognises a script's text again.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct ScriptId(u128);

impl ScriptId {
    pub fn of(text: &str) -> Self {
        Self(u128::from_str_radix(&digest(text, size_of::<u128>()), 16).unwrap_or_default())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PacError {
    #[error("it cannot be fetched: {0}")]
    OutOfReach(String),
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("a web page came in its place; if this network wants a sign-in, open a browser")]
    WebPage,
    #[error("it does not finish in time")]
    Endless,
    #[error("its script fails: {0}")]
    Script(String),
}
