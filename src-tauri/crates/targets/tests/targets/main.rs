//! Each target against real files, and the shell's against real shells.

mod kubeconfig;
#[cfg(unix)]
mod shell;
