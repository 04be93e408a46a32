//! Proxies and the settings that name them: URLs, bypass lists and environment variables.

pub mod bypass;
pub mod endpoint;
pub mod upstream;
pub mod url;
pub mod vars;
