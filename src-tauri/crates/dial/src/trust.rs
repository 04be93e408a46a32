//! Which certificates a client accepts, by the rules that Go and OpenSSL share.

use std::sync::{Arc, LazyLock};

use clearway_core::route::{Certificate, FailureKind};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate, X509Name};

use crate::error::DialError;

pub(crate) static CRYPTO: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(crypto::aws_lc_rs::default_provider()));

/// The CA certificates that a client trusts, or no check at all.
#[derive(Debug, Clone)]
pub struct Trust(Option<Arc<Roots>>);

#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
}

/// Why a file gives no CA certificates.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error("it is not valid PEM: {0}")]
    Malformed(#[from] pem::Error),
    #[error("it holds no certificate")]
    Empty,
}

impl Trust {
    pub fn of(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().map(|der| der.as_ref().into()));
        Self(Some(Arc::new(Roots { certificates, anchors })))
    }

    pub fn from_pem(pem: &[u8]) -> Result<Self, TrustError> {
        let trust = Self::of(CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?);
        match &trust.0 {
            Some(roots) if roots.anchors.is_empty() => Err(TrustError::Empty),
            _ => Ok(trust),
        }
    }

    pub fn unverified() -> Self {
        Self(None)
    }
}

impl Roots {
    fn verify(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), DialError> {
        let summary = || describe(leaf, chain);
        let unknown_issuer = || {
            let detail =
                format!("certificate signed by unknown authority \"{}\"", summary().issuer);
            DialError::new(FailureKind::UnknownIssuer(summary()), detail)
        };
        let invalid = |error| DialError::new(FailureKind::Other, error);
        let parsed = ParsedCertificate::try_from(leaf).map_err(invalid)?;
        let (anchors, algorithms) = (&self.anchors, algorithms().all);
        let checked =
            verify_server_cert_signed_by_trust_anchor(&parsed, anchors, chain, now, algorithms);
        match checked {
            Ok(()) => {}
            Err(rustls::Error::InvalidCertificate(error)) => match error {
                CertificateError::Expired
                | CertificateError::ExpiredContext { .. }
                | CertificateError::NotValidYet
                | CertificateError::NotValidYetContext { .. } => {
                    return Err(DialError::new(FailureKind::OutOfDate(summary()), error));
                }
                // The library checks the dates first, so they are good by now.
                _ if self.certificates.iter().any(|root| root == leaf) => {}
                _ if parse(leaf).is_some_and(|leaf| leaf.is_ca()) => {
                    if !self.issued_directly(leaf) {
                        return Err(unknown_issuer());
                    }
                }
                CertificateError::UnknownIssuer
                | CertificateError::BadSignature
                | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
                    return Err(unknown_issuer());
                }
                _ => return Err(invalid(error.into())),
            },
            Err(error) => return Err(invalid(error)),
        }
        verify_server_name(&parsed, name).map_err(|_| {
            let names = summary().names.join(", ");
            let detail = format!("certificate is valid for [{names}], not {}", name.to_str());
            DialError::new(FailureKind::WrongName(summary()), detail)
        })
    }

    /// Whether a root signed this CA certificate. Serving with one is common (`openssl req -x509 -CA` makes
    /// them), and the library refuses it outright.
    fn issued_directly(&self, leaf: &CertificateDer<'_>) -> bool {
        let Some(leaf) = parse(leaf) else { return false };
        let serves = leaf.extended_key_usage().is_ok_and(|usage| {
            usage.is_none_or(|usage| usage.value.server_auth || usage.value.any)
        });
        let (body, signature) = (leaf.tbs_certificate.as_ref(), &leaf.signature_value.data);
        let signed = |root: X509Certificate<'_>| {
            let key = &root.public_key().subject_public_key.data;
            let mut algorithms = algorithms().all.iter();
            root.subject() == leaf.issuer()
                && root.is_ca()
                && matches!(root.name_constraints(), Ok(None))
                && algorithms.any(|one| one.verify_signature(key, body, signature).is_ok())
        };
        serves && self.certificates.iter().filter_map(parse).any(signed)
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.0 {
            roots
                .verify(leaf, chain, name, now)
                .map_err(|error| CertificateError::Other(OtherError(Arc::new(error))))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, leaf, signature, algorithms())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, leaf, signature, algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}

fn algorithms() -> &'static crypto::WebPkiSupportedAlgorithms {
    &CRYPTO.signature_verification_algorithms
}

pub(crate) fn describe(leaf: &CertificateDer<'_>, chain: &[CertificateDer<'_>]) -> Certificate {
    let issuer = parse(chain.last().unwrap_or(leaf)).map(|top| name_of(top.issuer()));
    let names = parse(leaf).and_then(|leaf| {
        let listed = leaf.subject_alternative_name().ok()??;
        Some(listed.value.general_names.iter().filter_map(host_name).collect())
    });
    Certificate { issuer: issuer.unwrap_or_default(), names: names.unwrap_or_default() }
}

pub(crate) fn name_of(name: &X509Name<'_>) -> String {
    let common_name = name.iter_common_name().find_map(|name| name.as_str().ok());
    common_name.map_or_else(|| name.to_string(), str::to_owned)
}

fn host_name(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(bytes)
            .map(std::net::IpAddr::from)
            .or_else(|_| <[u8; 16]>::try_from(bytes).map(Into::into))
            .map(|address| address.to_string())
            .ok(),
        _ => None,
    }
}

pub(crate) fn parse<'a>(der: &'a CertificateDer<'_>) -> Option<X509Certificate<'a>> {
    X509Certificate::from_der(der).ok().map(|(_, certificate)| certificate)
}
