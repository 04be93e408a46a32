//! Runs against the real kernel, shells, dconf, D-Bus and GNOME Keyring, each test in a sandbox of its own.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod keychain;
mod network;
mod process;
mod sandbox;
mod services;
mod shells;
mod stores;
mod trust;
mod watch;
