//! Scripted servers and throwaway certificates.

use std::sync::Arc;
use std::time::Duration;

use clearway_core::proxy::ProxyChoice;
use clearway_core::route::{Attempt, FailureKind, HopKind};
use clearway_dial::{Dialer, GetRequest, Trust};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, SupportedProtocolVersion};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;

pub(crate) const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

pub(crate) fn soon() -> Instant {
    Instant::now() + Duration::from_secs(20)
}

pub(crate) async fn attempt(url: &str, via: ProxyChoice, trust: Trust) -> Attempt {
    Dialer::default().attempt(&GetRequest::new(url.parse().unwrap(), via, trust), soon()).await
}

pub(crate) fn via(scheme: &str, port: u16) -> ProxyChoice {
    ProxyChoice::Proxy(format!("{scheme}://127.0.0.1:{port}").parse().unwrap())
}

pub(crate) fn failure(attempt: &Attempt) -> (HopKind, FailureKind) {
    let failure = attempt.failure().unwrap_or_else(|| panic!("it worked: {attempt:?}"));
    let last = attempt.hops.last().unwrap();
    assert_eq!((last.step, last.ok), (failure.step, false));
    (failure.step, failure.fault.clone())
}

pub(crate) async fn serve<F>(handle: impl Fn(TcpStream) -> F + Send + 'static) -> u16
where
    F: Future<Output = ()> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(handle(stream));
        }
    });
    port
}

/// Sends `reply` as soon as anything arrives.
pub(crate) async fn replying(reply: &'static str) -> u16 {
    serve(move |mut stream| async move {
        assert_ne!(stream.read(&mut [0; 4096]).await.unwrap(), 0);
        stream.write_all(reply.as_bytes()).await.unwrap();
    })
    .await
}

pub(crate) async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.ok()?.into());
    }
    Some(head)
}

/// Tunnels a CONNECT to a port on loopback, and answers anything else with 200.
pub(crate) async fn proxy_or_origin(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let Some(head) = read_head(&mut stream).await else { return };
    stream.write_all(OK.as_bytes()).await.unwrap();
    if let Some(rest) = head.strip_prefix("CONNECT ") {
        let port: u16 = rest.split([':', ' ']).nth(1).unwrap().parse().unwrap();
        let mut origin = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        tokio::io::copy_bidirectional(&mut stream, &mut origin).await.ok();
    }
}

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);
pub(crate) struct Identity(pub(crate) CertificateDer<'static>, PrivateKeyDer<'static>);

pub(crate) fn params(name: &str, is_ca: bool) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned(), "10.1.2.3".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    if is_ca {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    params
}

impl Authority {
    pub(crate) fn named(name: &str) -> Self {
        Self(
            CertifiedIssuer::self_signed(params(name, true), KeyPair::generate().unwrap()).unwrap(),
        )
    }

    pub(crate) fn trust(&self) -> Trust {
        Trust::from_pem(self.0.pem().as_bytes()).unwrap()
    }

    pub(crate) fn issue(&self, params: CertificateParams) -> Identity {
        let key = KeyPair::generate().unwrap();
        Identity(
            params.signed_by(&key, &self.0).unwrap().into(),
            key.serialize_der().try_into().unwrap(),
        )
    }
}

impl Identity {
    pub(crate) fn self_signed(params: CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        Self(params.self_signed(&key).unwrap().into(), key.serialize_der().try_into().unwrap())
    }

    pub(crate) async fn serve(self) -> u16 {
        let builder = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        serve_tls(builder.with_single_cert(vec![self.0], self.1).unwrap()).await
    }

    pub(crate) async fn serve_asking(
        self,
        version: &'static SupportedProtocolVersion,
        insist: bool,
    ) -> u16 {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.clone()).unwrap();
        let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), crypto());
        let verifier = if insist { verifier } else { verifier.allow_unauthenticated() };
        let builder = ServerConfig::builder_with_provider(crypto())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_client_cert_verifier(verifier.build().unwrap());
        serve_tls(builder.with_single_cert(vec![self.0], self.1).unwrap()).await
    }
}

fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

async fn serve_tls(config: ServerConfig) -> u16 {
    let acceptor = TlsAcceptor::from(Arc::new(config));
    serve(move |stream| {
        let accepting = acceptor.accept(stream);
        async {
            if let Ok(stream) = accepting.await {
                proxy_or_origin(stream).await;
            }
        }
    })
    .await
}
