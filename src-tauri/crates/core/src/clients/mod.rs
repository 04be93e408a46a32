//! How each HTTP client reads the proxy environment variables.

pub mod dialect;
pub mod why;
