//! The loop, the API that the CLI and the tray call, and its local socket.
//!
//! Data goes one way: [`App::observe`] gives an [`Snapshot`], a `plan_` method turns that into an
//! [`Action`], [`App::perform`] carries it out, and [`App::status`] probes the result.

mod action;
pub mod api;
pub mod clusters;
pub mod daemon;
pub mod distro;
mod engine;
mod engine_hosts;
mod error;
mod explain;
mod ipc;
mod observe;
mod plan;
mod program;
mod recovery;
mod relay;
mod relay_users;
mod routes;
mod service;
mod sign_in;
mod store;
mod stores;
mod views;

pub use clearway_edit::UndoScope;
#[cfg(windows)]
pub use clearway_os::env::put_own_folder_on_path;
pub use clearway_os::process::exec;
pub use clearway_targets::kubeconfig::{Cluster, Kubeconfig};

pub use self::action::Action;
pub use self::engine::{App, USUAL_TIMEOUT};
pub use self::error::Error;
pub use self::ipc::{Client, ClientError, Events};
pub use self::observe::{Facts, Snapshot};
pub use self::relay_users::RelayUser;
