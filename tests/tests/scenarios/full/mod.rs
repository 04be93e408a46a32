//! The slow scenarios, which only `cargo xtask test --full` runs.

mod gallery;
mod installers;
mod quiet_tunnel;
