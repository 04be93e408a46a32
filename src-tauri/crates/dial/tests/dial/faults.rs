//! Each way works, and each failure gets its exact step and fault.

use std::time::Duration;

use clearway_core::proxy::ProxyChoice;
use clearway_core::route::{Certificate, FailureKind, HopKind};
use clearway_dial::{Dialer, GetRequest, Trust};
use rustls::version::{TLS12, TLS13};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::time::Instant;

use crate::servers::*;

async fn direct_tls(port: u16, trust: Trust) -> Result<u16, FailureKind> {
    let attempt = attempt(&format!("https://localhost:{port}/"), ProxyChoice::Direct, trust).await;
    attempt.outcome.map(|answer| answer.status).map_err(|failure| failure.fault)
}

fn shown(issuer: &str, name: &str) -> Certificate {
    Certificate { issuer: issuer.into(), names: vec![name.into(), "10.1.2.3".into()] }
}

#[tokio::test]
async fn both_kinds_of_proxy_carry_both_kinds_of_origin() {
    use HopKind::*;
    let ca = Authority::named("ca");
    let origin = ca.issue(params("origin.test", false)).serve().await;
    let plain = via("http", serve(proxy_or_origin).await);
    let start_tls = via("https", ca.issue(params("127.0.0.1", false)).serve().await);
    for (via, scheme, steps) in [
        (&plain, "http", &[Tcp, Http][..]),
        (&plain, "https", &[Tcp, Connect, Tls, Http]),
        (&start_tls, "http", &[Tcp, ProxyTls, Http]),
        (&start_tls, "https", &[Tcp, ProxyTls, Connect, Tls, Http]),
    ] {
        let attempt =
            attempt(&format!("{scheme}://origin.test:{origin}/"), via.clone(), ca.trust()).await;
        assert_eq!(attempt.hops.iter().map(|hop| hop.step).collect::<Vec<_>>(), steps);
        assert_eq!(attempt.outcome.unwrap().status, 200);
    }
}

#[tokio::test]
async fn socks5h_leaves_the_name_to_the_proxy_and_socks5_does_not() {
    for (scheme, address) in
        [("socks5h", &b"\x03\x09localhost"[..]), ("socks5", b"\x01\x7f\0\0\x01")]
    {
        let proxy = serve(move |mut stream| async move {
            stream.read_exact(&mut [0; 3]).await.unwrap();
            stream.write_all(&[5, 0]).await.unwrap();
            let mut request = vec![0; address.len() + 5];
            stream.read_exact(&mut request).await.unwrap();
            assert_eq!(request, [&[5, 1, 0], address, &[0, 80]].concat());
            stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await.unwrap();
            proxy_or_origin(stream).await;
        });
        let attempt =
            attempt("http://localhost/", via(scheme, proxy.await), Trust::unverified()).await;
        assert_eq!(attempt.outcome.unwrap().status, 200);
    }
}

#[tokio::test]
async fn a_proxys_own_page_is_not_the_origins_answer() {
    let sign_in = FailureKind::SignInRequired { schemes: vec!["NTLM".into()] };
    for (reply, outcome) in [
        (
            "HTTP/1.1 403 No\r\nX-Squid-Error: ERR_ACCESS_DENIED 0\r\n\r\n",
            Err(FailureKind::ProxyStatus(403)),
        ),
        (
            "HTTP/1.1 502 No\r\nProxy-Status: p; error=dns_error\r\n\r\n",
            Err(FailureKind::ProxyStatus(502)),
        ),
        ("HTTP/1.0 500 No\r\nServer: tinyproxy/1.11.1\r\n\r\n", Err(FailureKind::ProxyStatus(500))),
        ("HTTP/1.1 407 No\r\nProxy-Authenticate: NTLM\r\n\r\n", Err(sign_in)),
        ("HTTP/1.1 403 No\r\nServer: nginx\r\nVia: 1.1 proxy (squid)\r\n\r\n", Ok(403)),
    ] {
        let attempt =
            attempt("http://a.test/", via("http", replying(reply).await), Trust::unverified())
                .await;
        assert_eq!(
            attempt.outcome.map(|answer| answer.status).map_err(|failure| failure.fault),
            outcome
        );
    }
    let refusing = via("http", replying("HTTP/1.1 403 No\r\n\r\n").await);
    let attempt = attempt("https://a.test/", refusing, Trust::unverified()).await;
    assert_eq!(failure(&attempt), (HopKind::Connect, FailureKind::ProxyStatus(403)));
}

#[tokio::test]
async fn the_wrong_scheme_is_named_in_both_directions() {
    let plain = replying("HTTP/1.1 400 Bad Request\r\n\r\n").await;
    let start_tls = Identity::self_signed(params("proxy", false)).serve().await;
    // Squid's TLS port hangs up without an alert.
    let curt = serve(move |stream| async move {
        let mut first = [0];
        if stream.peek(&mut first).await.is_ok() && first != *b"C" {
            let (mut stream, inner) =
                (stream, tokio::net::TcpStream::connect(("127.0.0.1", start_tls)));
            tokio::io::copy_bidirectional(&mut stream, &mut inner.await.unwrap()).await.ok();
        }
    });
    for (via, expected) in [
        (via("https", plain), (HopKind::ProxyTls, FailureKind::WrongProtocol)),
        (via("socks5h", plain), (HopKind::Connect, FailureKind::WrongProtocol)),
        (via("http", start_tls), (HopKind::Connect, FailureKind::WrongProtocol)),
        (via("http", curt.await), (HopKind::Connect, FailureKind::WrongProtocol)),
        (via("http", replying("").await), (HopKind::Connect, FailureKind::Closed)),
    ] {
        assert_eq!(failure(&attempt("https://a.test/", via, Trust::unverified()).await), expected);
    }
}

#[tokio::test]
async fn a_bad_certificate_is_described() {
    let (ca, inspector) = (Authority::named("ca"), Authority::named("inspector"));
    let mut expired = params("localhost", false);
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for (identity, fault) in [
        (
            inspector.issue(params("localhost", false)),
            FailureKind::UnknownIssuer(shown("inspector", "localhost")),
        ),
        (
            Authority::named("ca").issue(params("localhost", true)),
            FailureKind::UnknownIssuer(shown("ca", "localhost")),
        ),
        (
            Identity::self_signed(params("localhost", true)),
            FailureKind::UnknownIssuer(shown("localhost", "localhost")),
        ),
        (ca.issue(params("other", false)), FailureKind::WrongName(shown("ca", "other"))),
        (ca.issue(expired), FailureKind::OutOfDate(shown("ca", "localhost"))),
    ] {
        assert_eq!(direct_tls(identity.serve().await, ca.trust()).await, Err(fault));
    }
}

#[tokio::test]
async fn a_leaf_in_the_trust_store_is_trusted_for_its_names_and_dates() {
    let mut expired = params("localhost", true);
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for (identity, outcome) in [
        (Identity::self_signed(params("localhost", true)), Ok(200)),
        (Identity::self_signed(params("localhost", false)), Ok(200)),
        (Authority::named("ca").issue(params("localhost", false)), Ok(200)),
        (
            Identity::self_signed(params("other", true)),
            Err(FailureKind::WrongName(shown("other", "other"))),
        ),
        (
            Identity::self_signed(expired),
            Err(FailureKind::OutOfDate(shown("localhost", "localhost"))),
        ),
    ] {
        let trust = Trust::of(vec![identity.0.clone()]);
        assert_eq!(direct_tls(identity.serve().await, trust).await, outcome);
    }
    let ca = Authority::named("ca");
    assert_eq!(
        direct_tls(ca.issue(params("localhost", true)).serve().await, ca.trust()).await,
        Ok(200)
    );
}

#[tokio::test]
async fn the_server_name_replaces_the_host() {
    let ca = Authority::named("ca");
    let port = ca.issue(params("kubernetes", false)).serve().await;
    let mut request = GetRequest::new(
        format!("https://127.0.0.1:{port}").parse().unwrap(),
        ProxyChoice::Direct,
        ca.trust(),
    );
    request.server_name = Some("10.1.2.3".into());
    assert_eq!(Dialer::default().attempt(&request, soon()).await.outcome.unwrap().status, 200);
}

#[tokio::test]
async fn only_a_server_that_insists_on_a_client_certificate_fails() {
    let ca = Authority::named("ca");
    for version in [&TLS12, &TLS13] {
        for (insist, outcome) in [(true, Err(FailureKind::ClientCertRequired)), (false, Ok(200))] {
            let port = ca.issue(params("localhost", false)).serve_asking(version, insist).await;
            assert_eq!(direct_tls(port, ca.trust()).await, outcome);
        }
    }
}

#[tokio::test]
async fn silence_times_out_and_a_closed_port_is_refused() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let via = via("http", silent.local_addr().unwrap().port());
    let request = GetRequest::new("https://a.test".parse().unwrap(), via, Trust::unverified());
    let attempt =
        Dialer::default().attempt(&request, Instant::now() + Duration::from_millis(500)).await;
    assert_eq!(failure(&attempt), (HopKind::Connect, FailureKind::TimedOut));
    drop(silent);
    assert_eq!(
        failure(&Dialer::default().attempt(&request, soon()).await),
        (HopKind::Tcp, FailureKind::Refused)
    );
}
