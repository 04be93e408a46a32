//! Clearway's vocabulary and decisions, with no I/O and no clock.

pub mod attempt;
pub mod bypass;
pub mod cause;
pub mod change;
pub mod choice;
pub mod container;
pub mod diagnose;
pub mod dialect;
pub mod endpoint;
pub mod explanation;
pub mod fixing;
pub mod form;
pub mod guest;
pub mod handout;
pub mod herald;
pub mod listings;
pub mod memory;
pub mod network;
pub mod news;
pub mod pac;
pub mod pace;
pub mod ports;
pub mod problem;
pub mod proposal;
pub mod proxy_url;
pub mod registry;
pub mod relay;
pub mod resolver;
pub mod route;
pub mod secret;
pub mod settings;
pub mod shell;
pub mod sign_in;
pub mod socket;
pub mod status;
pub mod system;
pub mod text;
pub mod trust;
pub mod upstream;
pub mod vars;
pub mod view;
pub mod vpn;
pub mod why;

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
