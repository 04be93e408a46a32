//! The types that Clearway's crates share. Nothing here does I/O or reads a clock.

pub mod backoff;
mod ca_cert;
pub mod clients;
pub mod network;
mod problem;
pub mod proxy;
pub mod redact;
pub mod relay;
pub mod route;
mod secret;
pub mod settings;
pub mod shell;
pub mod text;

use std::collections::HashSet;
use std::hash::Hash;

pub use self::ca_cert::CaCert;
pub use self::problem::Problem;
pub use self::secret::Secret;

/// Keeps the first of each item, in order.
pub fn unique<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// Serialises a type as the text that it prints and parses.
macro_rules! text_serde {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use text_serde;
