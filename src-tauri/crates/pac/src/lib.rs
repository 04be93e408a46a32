//! Proxy auto-configuration (PAC) files: fetching them, running them, and caching their answers.

mod clock;
mod error;
mod fetch;
mod functions;
mod resolver;
mod script;
pub mod syntax;

pub use self::error::PacError;
pub use self::fetch::{Fetched, fetch};
pub use self::resolver::{LastGood, NamedProxies, Pac, PacStatus, named_proxies};
pub use self::script::Script;
