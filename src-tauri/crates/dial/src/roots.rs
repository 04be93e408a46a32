//! Reads CA certificates, and describes them for the user.

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::CaCert;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sha2::{Digest, Sha256};

use crate::trust::{name_of, parse};

const PEM_LINE: usize = 64;

/// `None` unless it may sign other certificates.
pub fn describe(der: &CertificateDer<'_>) -> Option<CaCert> {
    let certificate = parse(der).filter(|one| one.is_ca() || one.version().0 == 0)?;
    let pairs: Vec<_> = Sha256::digest(der).iter().map(|byte| format!("{byte:02X}")).collect();
    let name = name_of(certificate.subject()).replace(char::is_control, " ");
    Some(CaCert { name, fingerprint: pairs.join(":"), pem: pem(der) })
}

/// The certificates in a file, PEM or DER. A private key in the file is ignored.
pub fn certificates_in(bytes: &[u8]) -> Vec<CertificateDer<'static>> {
    let mut found: Vec<_> = CertificateDer::pem_slice_iter(bytes).flatten().collect();
    let whole = CertificateDer::from(bytes.to_vec());
    if parse(&whole).is_some() {
        found.push(whole);
    }
    found
}

pub fn pem(der: &CertificateDer<'_>) -> String {
    let encoded = BASE64_STANDARD.encode(der);
    let lines = encoded.as_bytes().chunks(PEM_LINE).map(String::from_utf8_lossy);
    let lines: String = lines.map(|line| line + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
