//! Each target against real files, and the shell's against real shells.

#![cfg(test)]

mod kubeconfig;
#[cfg(target_os = "linux")]
mod shell;
