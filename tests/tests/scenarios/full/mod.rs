//! The slow scenarios, which only `cargo xtask test --full` runs.

mod gallery;
mod long_log;
mod quiet_tunnel;
