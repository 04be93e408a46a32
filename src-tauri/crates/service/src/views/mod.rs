//! What the window's views show besides the status.

mod discovery;
mod env;
pub(crate) mod profiles;
mod report;
mod tools;
