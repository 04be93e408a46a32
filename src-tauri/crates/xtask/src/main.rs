//! Sets up, runs, tests and measures Clearway.

fn main() {}
