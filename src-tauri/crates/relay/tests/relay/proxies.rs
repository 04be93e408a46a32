//! Stand-ins for proxies that ask for a sign-in.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::Secret;
use clearway_dial::auth::scheme::AuthMethods;
use clearway_dial::{Account, Password, ProxyAuth};
use clearway_relay::Policy;

use crate::rig::{Message, Notes, OK, Rig, answer, serve, through, with_body};

pub(crate) const USER: &str = r"CORP\alice";

/// A stand-in for the keychain, or for the proxy's own idea of the password.
pub(crate) type Shared = Arc<Mutex<&'static str>>;

pub(crate) fn signing_in(port: u16, keychain: &Shared, allow_basic: bool) -> Policy {
    let keychain = keychain.clone();
    let password = Password::Keychain(Arc::new(move || {
        Box::pin(std::future::ready(Ok(Secret::new(*keychain.lock().unwrap()))))
    }));
    let account = Some(Account { user: USER.into(), password });
    Policy {
        auth: ProxyAuth { methods: AuthMethods::KerberosOrPassword { allow_basic }, account },
        ..through(port)
    }
}

pub(crate) fn rig(port: u16, password: &'static str) -> Rig {
    Rig::new(signing_in(port, &Shared::new(password.into()), false))
}

pub(crate) fn challenge(scheme: &str) -> String {
    format!(
        "HTTP/1.1 407 Who\r\nProxy-Authenticate: {scheme}\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nwho\r\n0\r\n\r\n"
    )
}

pub(crate) fn token(request: &Message) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(request.header("proxy-authorization")?.split_once(' ')?.1).ok()
}

/// What got through, as the origin would see it.
pub(crate) fn admitted(request: &Message) -> String {
    match request.head.split(' ').next() {
        Some("CONNECT" | "HEAD") => "HTTP/1.1 200 OK\r\n\r\n".into(),
        method => with_body(&format!("{} of {}", method.unwrap(), request.body.len())),
    }
}

/// Notes each attempt that fails. It refuses `denied.test` to everyone.
pub(crate) fn basic_proxy(right: &Shared, failures: &Notes) -> u16 {
    let (right, failures) = (right.clone(), failures.clone());
    answer(move |request| {
        let expected = format!(r"CORP\alice:{}", right.lock().unwrap());
        match token(request) {
            Some(token)
                if token == expected.as_bytes() && !request.head.contains("denied.test") =>
            {
                return admitted(request);
            }
            Some(_) => failures.add(request.head.lines().next().unwrap()),
            None if request.head.contains("open.test") => return OK.into(),
            None => {}
        }
        refusal_of(request, "Basic realm=\"a, b\"")
    })
}

pub(crate) fn refusal_of(request: &Message, scheme: &str) -> String {
    let whole = challenge(scheme);
    if request.head.starts_with("HEAD") {
        whole.replace("3\r\nwho\r\n0\r\n\r\n", "")
    } else {
        whole
    }
}

/// Checks that the legs share a connection, not the password. It hangs up after its first 407, and on
/// a client that does not ask it to keep the connection.
pub(crate) fn ntlm_proxy(scheme: &'static str, origin: &Notes) -> u16 {
    let origin = origin.clone();
    let type_2 = [
        &b"NTLMSSP\0\x02\0\0\0\0\0\0\0\x30\0\0\0\x01\x02\x88\xa0"[..],
        &[7; 8],
        &[0; 8],
        b"\x04\0\x04\0\x30\0\0\0\0\0\0\0",
    ];
    let type_2 = format!("{scheme} {}", BASE64_STANDARD.encode(type_2.concat()));
    serve(move |mut socket| {
        let mut leg = 0;
        while let Some(request) =
            socket.read().filter(|request| request.header("proxy-connection").is_some())
        {
            leg = match (leg, token(&request).map(|token| token[8])) {
                (_, Some(1)) if !request.head.contains("open.test") => 1,
                (1, Some(3)) | (3, None) | (_, Some(1)) => 3,
                _ => {
                    return socket.send(
                        refusal_of(&request, scheme).replace("Who", "Who\r\nConnection: close"),
                    );
                }
            };
            if leg == 3 && request.head.starts_with("POST") {
                origin.add(request.body.len());
            }
            socket.send(if leg == 1 { refusal_of(&request, &type_2) } else { admitted(&request) });
        }
    })
}

/// A Basic proxy whose answer to each password `decide` gives, from the host and the password: a status, or
/// `None` to hang up. It notes each attempt as `HOST STATUS`.
pub(crate) fn scripted_proxy(
    attempts: &Notes,
    decide: impl Fn(&str, &str) -> Option<u16> + Send + Sync + 'static,
) -> u16 {
    let attempts = attempts.clone();
    serve(move |mut socket| {
        while let Some(request) = socket.read() {
            let Some(token) = token(&request) else {
                socket.send(refusal_of(&request, "Basic"));
                continue;
            };
            let target = request.head.split(' ').nth(1).unwrap();
            let host = target.trim_start_matches("http://").split([':', '/']).next().unwrap();
            let status = decide(host, String::from_utf8(token).unwrap().split_once(':').unwrap().1);
            attempts.add(format!("{host} {}", status.unwrap_or(0)));
            socket.send(match status {
                None => return,
                Some(200) => admitted(&request),
                Some(407) => refusal_of(&request, "Basic"),
                Some(302) => "HTTP/1.1 302 Go\r\nLocation: http://login.test/\r\nVia: 1.1 p\r\n\
                              Content-Length: 0\r\n\r\n"
                    .into(),
                Some(status) => format!("HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n"),
            });
        }
    })
}
