//! Short digests that identify a text.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Identifies the text of a PAC script.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScriptId(u128);

impl ScriptId {
    pub fn of(text: &str) -> Self {
        Self(u128::from_str_radix(&digest(text, size_of::<u128>()), 16).unwrap_or_default())
    }
}

/// The first `bytes` of the text's SHA-256, in hex.
pub(crate) fn digest(text: &str, bytes: usize) -> String {
    let start = Sha256::digest(text).into_iter().take(bytes);
    let digits = start.flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
