use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::secret::Secret;
use clearway_core::sign_in::Means;
use clearway_dial::{Account, Login, Password};
use clearway_relay::Policy;
use tokio::time::{Duration, Instant};

use crate::rig::{Message, Notes, OK, Rig, answer, serve, through, wait_for, with_body};

/// A stand-in for the keychain, or for the proxy's own idea of the password.
type Shelf = Arc<Mutex<&'static str>>;

fn signing_in(port: u16, keychain: &Shelf, allow_basic: bool) -> Policy {
    let keychain = keychain.clone();
    let password = Password::Kept(Arc::new(move || {
        Box::pin(std::future::ready(Ok(Secret::new(*keychain.lock().unwrap()))))
    }));
    let account = Some(Account { user: r"CORP\alice".into(), password });
    Policy {
        login: Login { means: Means::TicketOrPassword { allow_basic }, account },
        ..through(port)
    }
}

fn rig(port: u16, password: &'static str) -> Rig {
    Rig::new(signing_in(port, &Shelf::new(password.into()), false))
}

fn challenge(scheme: &str) -> String {
    format!(
        "HTTP/1.1 407 Who\r\nProxy-Authenticate: {scheme}\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nwho\r\n0\r\n\r\n"
    )
}

fn token(request: &Message) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(request.header("proxy-authorization")?.split_once(' ')?.1).ok()
}

/// What got through, as the origin would see it.
fn admitted(request: &Message) -> String {
    match request.head.split(' ').next() {
        Some("CONNECT" | "HEAD") => "HTTP/1.1 200 OK\r\n\r\n".into(),
        method => with_body(&format!("{} of {}", method.unwrap(), request.body.len())),
    }
}

/// Notes each attempt that fails. It refuses `denied.test` to everyone.
fn basic_proxy(right: &Shelf, failures: &Notes) -> u16 {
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

fn refusal_of(request: &Message, scheme: &str) -> String {
    let whole = challenge(scheme);
    if request.head.starts_with("HEAD") {
        whole.replace("3\r\nwho\r\n0\r\n\r\n", "")
    } else {
        whole
    }
}

/// Checks that the legs share a connection, not the password. It hangs up after its first 407, and on
/// a client that does not ask it to keep the connection.
fn ntlm_proxy(scheme: &'static str, origin: &Notes) -> u16 {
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

fn in_parallel(rig: &Rig, count: usize) -> Vec<Message> {
    thread::scope(|scope| {
        let asking =
            (0..count).map(|n| scope.spawn(move || rig.ask_tunnel(&format!("h{n}.test:443")).1));
        asking.collect::<Vec<_>>().into_iter().map(|answer| answer.join().unwrap()).collect()
    })
}

fn post(rig: &Rig, host: &str, size: usize) -> Message {
    rig.connect().ask(format!(
        "POST http://{host}/ HTTP/1.1\r\nContent-Length: {size}\r\n\r\n{}",
        "x".repeat(size)
    ))
}

#[test]
fn a_wrong_password_is_tried_once_until_a_new_one_is_given() {
    let (failures, keychain) = (Notes::default(), Shelf::new("wrong".into()));
    let proxy = basic_proxy(&Shelf::new("right".into()), &failures);
    let rig = Rig::new(signing_in(proxy, &keychain, false));
    for _ in 0..2 {
        for answer in in_parallel(&rig, 50) {
            answer.says("502 Clearway: proxy-auth-required").says("rejects the password");
        }
        rig.dialer.forget_sign_ins();
    }
    rig.get("http://open.test/").says("200 OK");
    assert_eq!(failures.all(), ["CONNECT witness.test:443 HTTP/1.1"]);
    assert!(rig.records.is_rejected(r"CORP\alice"));

    *keychain.lock().unwrap() = "right";
    let record = rig.runtime.block_on(async {
        rig.records.hold("alice", Instant::now() + Duration::from_secs(60)).await
    });
    let mut record = record.unwrap();
    let admitted =
        ["wrong", "wrong", "right"].map(|password| record.admits(&Secret::new(password)).unwrap());
    assert_eq!(admitted, [false, true, true]);
    record.renew(&Secret::new("right")).unwrap();
    assert!(in_parallel(&rig, 50).iter().all(|answer| answer.head.contains(" 200 ")));
}

#[test]
fn a_password_that_changes_costs_only_the_requests_under_way_and_one_check() {
    let (right, failures) = (Shelf::new("old".into()), Notes::default());
    let rig = rig(basic_proxy(&right, &failures), "old");
    rig.tunnel("a.test:443");
    *right.lock().unwrap() = "new";
    for _ in 0..20 {
        rig.ask_tunnel("b.test:443").1.says("rejects the password");
    }
    assert_eq!(failures.all(), ["CONNECT b.test:443 HTTP/1.1", "CONNECT a.test:443 HTTP/1.1"]);
}

#[test]
fn a_407_for_one_host_is_a_denial_even_if_that_host_comes_first() {
    let failures = Notes::default();
    let rig = rig(basic_proxy(&Shelf::new("right".into()), &failures), "right");
    for _ in 0..5 {
        rig.ask_tunnel("denied.test:443").1.says("502 Clearway: proxy-denied");
        rig.tunnel("a.test:443");
    }
    assert_eq!(failures.all().len(), 1);
    assert_eq!(rig.relay.traffic()().denied, ["denied.test:443"]);
}

#[test]
fn a_client_that_gives_up_does_not_free_the_way_for_another_attempt() {
    let (attempts, verdict) = (Notes::default(), Arc::new(Mutex::new(())));
    let (noted, awaited, withheld) = (attempts.clone(), verdict.clone(), verdict.lock().unwrap());
    let proxy = answer(move |request| {
        if token(request).is_some() {
            noted.add("");
            drop(awaited.lock());
        }
        challenge("Basic")
    });
    let rig = rig(proxy, "wrong");
    let hasty = || rig.connect().ask("CONNECT a.test:443 HTTP/1.1\r\nClearway-Probe: 200\r\n\r\n");
    wait_for("the first attempt", || hasty().head.contains("502") && !attempts.all().is_empty());
    (0..3).for_each(|_| drop(hasty()));
    drop(withheld);
    rig.ask_tunnel("a.test:443").1.says("rejects the password");
    assert_eq!(attempts.all().len(), 1);
}

#[test]
fn a_proxy_that_hangs_up_on_a_wrong_password_gets_it_twice() {
    let attempts = Notes::default();
    let noted = attempts.clone();
    let proxy = serve(move |mut socket| {
        while let Some(request) = socket.read() {
            match token(&request) {
                Some(_) => return noted.add(""),
                None => socket.send(challenge("Basic")),
            }
        }
    });
    let rig = rig(proxy, "wrong");
    for _ in 0..2 {
        assert!(in_parallel(&rig, 20).iter().all(|answer| answer.head.contains("502")));
        rig.dialer.forget_sign_ins();
    }
    assert_eq!(attempts.all().len(), 2);
}

#[test]
fn a_body_of_any_size_survives_the_sign_in_and_arrives_once() {
    for size in [10, 5_000_000] {
        let basic = basic_proxy(&Shelf::new("right".into()), &Notes::default());
        post(&rig(basic, "right"), "a.test", size).says(&format!("POST of {size}"));
        for scheme in ["NTLM", "Negotiate"] {
            let origin = Notes::default();
            let rig = rig(ntlm_proxy(scheme, &origin), "right");
            // The last lets NTLM's first leg through.
            for host in ["a.test", "b.test", "open.test"] {
                post(&rig, host, size).says(&format!("POST of {size}"));
            }
            assert_eq!(origin.all(), [size; 3].map(|size| size.to_string()), "{scheme}");
        }
    }
}

#[test]
fn a_proxy_that_offered_ntlm_does_not_get_basic_unasked() {
    let (offer, attempts) = (Shelf::new("NTLM".into()), Notes::default());
    let (offered, noted) = (offer.clone(), attempts.clone());
    let proxy = answer(move |request| match request.header("proxy-authorization") {
        Some(basic) if basic.starts_with("Basic") => {
            noted.add("");
            admitted(request)
        }
        _ => challenge(*offered.lock().unwrap()),
    });
    let rig = rig(proxy, "right");
    rig.ask_tunnel("a.test:443").1.says("502");
    *offer.lock().unwrap() = "Basic";
    rig.dialer.forget_sign_ins();
    rig.ask_tunnel("a.test:443").1.says("502").says("allow_basic");
    assert_eq!(attempts.all().len(), 0);

    rig.steer(signing_in(proxy, &Shelf::new("right".into()), true));
    rig.tunnel("a.test:443");
}

#[test]
fn tinyproxys_401_is_a_rejection() {
    let attempts = Notes::default();
    let noted = attempts.clone();
    let proxy = answer(move |request| match token(request) {
        Some(_) => {
            noted.add("");
            "HTTP/1.0 401 Unauthorized\r\nServer: tinyproxy\r\nContent-Length: 0\r\n\r\n".into()
        }
        None => challenge("Basic"),
    });
    for answer in in_parallel(&rig(proxy, "wrong"), 20) {
        answer.says("rejects the password");
    }
    assert_eq!(attempts.all().len(), 1);
}

#[test]
fn a_proxy_that_takes_no_more_on_a_connection_after_its_407_is_signed_in_to() {
    let proxy = serve(|mut socket| {
        let request = socket.read().unwrap();
        socket.send(if token(&request).is_some() {
            admitted(&request)
        } else {
            challenge("Basic")
        });
        socket.read();
    });
    rig(proxy, "right").tunnel("a.test:443");
}

#[test]
fn the_last_host_to_pass_can_become_denied_without_costing_the_password() {
    let denied = Shelf::new("none.test".into());
    let host = denied.clone();
    let proxy = answer(move |request| match token(request) {
        Some(_) if !request.head.contains(*host.lock().unwrap()) => admitted(request),
        _ => challenge("Basic"),
    });
    let rig = rig(proxy, "right");
    rig.tunnel("a.test:443");
    *denied.lock().unwrap() = "a.test";
    rig.ask_tunnel("a.test:443").1.says("proxy-denied");
    rig.tunnel("b.test:443");
}

#[test]
fn a_slow_answer_does_not_bring_the_old_password_back() {
    let (keychain, sent, hold) =
        (Shelf::new("old".into()), Notes::default(), Arc::new(Mutex::new(())));
    let (noted, awaited, held) = (sent.clone(), hold.clone(), hold.lock().unwrap());
    let proxy = answer(move |request| {
        let Some(token) = token(request) else { return challenge("Basic") };
        noted.add(format!("{} {}", request.head.contains("poll"), token.escape_ascii()));
        if request.head.contains("poll") {
            drop(awaited.lock());
        }
        admitted(request)
    });
    let rig = Rig::new(signing_in(proxy, &keychain, false));
    thread::scope(|scope| {
        scope.spawn(|| rig.get("http://poll.test/"));
        wait_for("the poll", || sent.all().iter().any(|note| note.starts_with("true")));
        *keychain.lock().unwrap() = "new";
        rig.dialer.forget_sign_ins();
        rig.tunnel("a.test:443");
        drop(held);
    });
    rig.tunnel("b.test:443");
    assert!(sent.all().last().unwrap().ends_with(":new"), "{:?}", sent.all());
}

#[test]
fn a_login_that_belongs_to_one_proxy_goes_to_no_other() {
    let failures = Notes::default();
    let [own, other] =
        ["right", "theirs"].map(|right| basic_proxy(&Shelf::new(right.into()), &failures));
    let login = signing_in(own, &Shelf::new("right".into()), false).login;
    let own_logins = BTreeMap::from([(format!("127.0.0.1:{own}").parse().unwrap(), login)]);
    let rig = Rig::new(Policy { own_logins: own_logins.clone(), ..through(own) });
    rig.tunnel("a.test:443");
    rig.steer(Policy { own_logins, ..through(other) });
    rig.ask_tunnel("a.test:443").1.says("wants a sign-in");
    assert_eq!(failures.all(), [""; 0]);
}
