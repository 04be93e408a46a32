//! Clearway's tray, window and notifications.

fn main() {}
