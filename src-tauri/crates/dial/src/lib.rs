//! One connection, direct or through a proxy, reported hop by hop.
//!
//! Probes call [`Dialer::attempt`]. The relay calls the parts that it is made of, so a probe and real traffic
//! travel by the same code.

mod attempt;
pub mod auth;
mod connection;
mod dialer;
mod digest;
mod error;
mod hop_recorder;
pub mod http;
mod proxy_response;
mod request;
mod resolve;
pub mod roots;
mod socks;
mod stream;
mod sync;
mod tcp;
mod tls;
mod trust;

pub use self::attempt::GetRequest;
pub use self::auth::{Account, Accounts, Confirmation, Password, Permit, ProxyAuth, ProxySource};
pub use self::connection::HopConnection;
pub use self::dialer::Dialer;
pub use self::digest::ScriptId;
pub use self::error::{DialError, within};
pub use self::hop_recorder::{HopRecorder, report_header};
pub use self::request::{AddressFilter, DialRequest, ProxyRequest};
pub use self::resolve::{DnsResolver, resolve};
pub use self::stream::Stream;
pub use self::sync::lock;
pub use self::tcp::reachable;
pub use self::trust::{Trust, TrustError};
