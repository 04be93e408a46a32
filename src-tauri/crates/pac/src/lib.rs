//! Proxy auto-configuration (PAC) files: fetching them, running them, and caching their answers.

mod clock;
mod error;
mod fetch;
mod functions;
mod loader;
mod resolver;
mod script;
pub mod syntax;

pub use self::error::PacError;
pub use self::fetch::{PacFile, fetch};
pub use self::loader::{LastGoodScript, NamedProxies, named_proxies};
pub use self::resolver::{PacResolver, PacStatus};
pub use self::script::Script;
