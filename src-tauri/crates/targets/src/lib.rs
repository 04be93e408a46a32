//! Finds the tools that Clearway configures and plans their edits.

pub mod docker;
pub mod kubeconfig;
pub mod session;
pub mod shell;
