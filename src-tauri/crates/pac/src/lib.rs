//! Proxy auto-configuration (PAC) files: fetching them, running them, and caching their answers.

mod clock;
mod error;
mod fetch;
mod functions;
mod resolver;
mod script;
pub mod syntax;

pub use self::error::PacError;
pub use self::fetch::{PacFile, fetch};
pub use self::resolver::{LastGoodScript, NamedProxies, PacResolver, PacStatus, named_proxies};
pub use self::script::Script;
