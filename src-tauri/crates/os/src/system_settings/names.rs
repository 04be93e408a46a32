//! The names that stand for paths in the journal, where the OS keeps settings in no file of their own.

pub const GNOME: &str = crate::system_proxy::parse::gnome::SCHEMA;

pub const ENVIRONMENT: &str = r"HKCU\Environment";
pub const INTERNET_SETTINGS: &str =
    r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings";
/// Each value under it has a name of its own.
pub const RUN: &str = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run";

pub const LAUNCHD: &str = "launchd's variables";
pub const NETWORK_SERVICES: &str = "macOS's network services";
