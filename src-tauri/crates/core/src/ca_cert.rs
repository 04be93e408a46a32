//! A company's CA certificate.

use serde::{Deserialize, Serialize};

/// A CA certificate that the user has agreed to trust.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaCert {
    /// Its subject's common name.
    pub name: String,
    /// SHA-256, as pairs of hex digits with colons between.
    pub fingerprint: String,
    pub pem: String,
}

impl CaCert {
    /// A file name without an extension, unique to this certificate.
    pub fn file_stem(&self) -> String {
        let digits = self.fingerprint.chars().filter(char::is_ascii_hexdigit).take(16);
        format!("clearway-{}", digits.collect::<String>().to_lowercase())
    }

    /// What the user has to see before agreeing.
    pub fn caution(&self) -> String {
        format!(
            "Whoever holds the key of {} can read and change the HTTPS traffic of every program that trusts it. Check its SHA-256 fingerprint with your IT team: {}.",
            self.name, self.fingerprint
        )
    }
}
