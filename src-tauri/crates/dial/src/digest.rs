//! Short names for texts.

use sha2::{Digest, Sha256};

/// The first `bytes` of the text's SHA-256, in hex.
pub(crate) fn digest(text: &str, bytes: usize) -> String {
    let start = Sha256::digest(text).into_iter().take(bytes);
    let digits = start.flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
