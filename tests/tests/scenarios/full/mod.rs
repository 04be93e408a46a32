//! The slow scenarios, which only `cargo xtask test --full` runs.

mod gallery;
mod quiet_tunnel;
