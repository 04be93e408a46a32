//! Windows and macOS: Go and curl ask the certificate store, or the keychain with its trust settings.

use std::path::Path;

use clearway_core::proxy::Vars;
use rustls_pki_types::CertificateDer;

use super::TlsClient;

pub(super) fn roots(client: TlsClient, vars: &Vars) -> Vec<CertificateDer<'static>> {
    let named = |variable| {
        vars.get(variable).map(|file| {
            rustls_native_certs::load_certs_from_paths(Some(Path::new(file)), None).certs
        })
    };
    // Windows fetches a public root only when it first needs that, so its store alone lacks most of them.
    let of_the_os = || [rustls_native_certs::load_native_certs().certs, public_roots()].concat();
    match client {
        TlsClient::Go => of_the_os(),
        TlsClient::Curl => named("CURL_CA_BUNDLE").unwrap_or_else(of_the_os),
        TlsClient::Node => {
            [public_roots(), named("NODE_EXTRA_CA_CERTS").unwrap_or_default()].concat()
        }
    }
}

/// Mozilla's list of public CA certificates.
pub fn public_roots() -> Vec<CertificateDer<'static>> {
    webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec()
}
