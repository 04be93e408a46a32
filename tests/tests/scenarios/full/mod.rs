//! The slow scenarios, which only `cargo xtask test --full` runs.

mod editors;
mod flaps;
mod gallery;
mod installers;
mod kills;
mod quiet_tunnel;
