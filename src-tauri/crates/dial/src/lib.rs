//! One connection, direct or through a proxy, reported hop by hop.
//!
//! Probes call [`Dialer::attempt`]. The relay calls the parts that it is made of, so a probe and real traffic
//! travel by the same code.

mod attempt;
mod dialer;
mod digest;
pub mod http;
pub mod pac;
mod proxy;
mod resolve;
pub mod roots;
mod sign_in;
mod socks;
mod stream;
mod tcp;
mod tls;
mod trail;
mod trust;

pub use self::attempt::Request;
pub use self::dialer::{Dialer, Guard, Link, Trip};
pub use self::resolve::resolve;
pub use self::sign_in::{
    Account, Accounts, Ask, Confirmation, Login, Password, Permit, ProxySource,
};
pub use self::stream::Stream;
pub use self::tcp::reachable;
pub use self::trail::{DialError, Trail, report_header};
pub use self::trust::{Trust, TrustError};
