//! Asking a proxy that may want a sign-in. `docs/relay.md` has the rules.
//!
//! `exchange` drives one request. Before it sends a password it asks `consent` whether this proxy may have
//! it, and `admission` whether the account's `budget` allows an attempt. The `permit` enters the answer.

mod accounts;
mod admission;
mod budget;
mod challenge;
mod confirmed;
mod consent;
mod exchange;
mod kerberos;
mod legacy;
mod ntlm;
mod permit;
pub mod scheme;
mod session;
mod shared_file;
#[cfg(windows)]
mod sspi;
mod verdict;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::Credentials;
use clearway_core::route::attempt::HopKind;
use clearway_core::secret::Secret;
use futures_util::future::BoxFuture;

pub use self::accounts::Accounts;
use self::budget::PasswordId;
pub use self::confirmed::{Confirmation, ProxySource};
pub(crate) use self::consent::Location;
pub use self::permit::Permit;
use crate::auth::scheme::AuthMethods;
use crate::dialer::DialRequest;
use crate::digest::digest;

/// Who signs in, and with what.
#[derive(Clone)]
pub struct ProxyAuth {
    pub methods: AuthMethods,
    pub account: Option<Account>,
}

/// A user at the proxy.
#[derive(Clone)]
pub struct Account {
    pub user: String,
    pub password: Password,
}

/// Where a password comes from.
#[derive(Clone)]
pub enum Password {
    /// One from a URL or a form.
    Given(Secret),
    /// The keychain's, which is read when a proxy asks for it. An error says why there is none.
    Keychain(Arc<dyn Fn() -> BoxFuture<'static, Result<Secret, Problem>> + Send + Sync>),
}

/// A request for a proxy.
#[derive(Clone, Copy)]
pub struct ProxyRequest<'a> {
    pub method: &'a str,
    /// All of the head but its last, empty line.
    pub head: &'a [u8],
    pub body: &'a [u8],
}

impl ProxyAuth {
    /// As a client has it whose proxy URL holds a user and password.
    pub fn from_url(credentials: &Credentials) -> Self {
        let (user, password) = (credentials.user.clone(), credentials.password.clone());
        Self {
            methods: AuthMethods::BasicOnly,
            account: Some(Account { user, password: Password::Given(password) }),
        }
    }
}

impl ProxyRequest<'_> {
    fn is_tunnel(self) -> bool {
        self.method == "CONNECT"
    }

    fn step(self) -> HopKind {
        if self.is_tunnel() { HopKind::Connect } else { HopKind::Http }
    }

    /// The head of a HEAD for the same URL, which can be sent any number of times and does no harm.
    pub fn as_head_request(self) -> Vec<u8> {
        if self.is_tunnel() {
            return self.head.to_vec();
        }
        let mut lines = self.head.split_inclusive(|&byte| byte == b'\n');
        let start = lines.next().and_then(|line| line.get(self.method.len()..)).unwrap_or_default();
        let host =
            lines.find(|line| line.get(..5).is_some_and(|n| n.eq_ignore_ascii_case(b"host:")));
        [b"HEAD", start, host.unwrap_or_default(), b"Proxy-Connection: keep-alive\r\n"].concat()
    }
}

fn first_hop<'a>(dial: DialRequest<'a>) -> &'a Endpoint {
    dial.via.proxy().map_or(dial.target, |proxy| &proxy.endpoint)
}

/// Three bytes tell a new password from the old one, and fit far too many to give it away.
fn given_id(password: &Secret) -> PasswordId {
    PasswordId::Given(digest(password.expose(), 3))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
