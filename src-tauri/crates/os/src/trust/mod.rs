//! The root certificates that each kind of client trusts.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "native.rs")]
mod platform;

use clearway_core::proxy::vars::Vars;
use rustls_pki_types::CertificateDer;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TlsClient {
    Go,
    Curl,
    Node,
}

/// The roots of a client that was started with `vars`.
pub fn roots(client: TlsClient, vars: &Vars) -> Vec<CertificateDer<'static>> {
    let mut roots = platform::roots(client, vars);
    roots.sort_unstable_by(|a, b| a.cmp(b));
    roots.dedup();
    roots
}

/// The roots that came with the OS, where it keeps those apart from the ones that were added.
pub fn public_roots() -> Vec<CertificateDer<'static>> {
    platform::public_roots()
}
