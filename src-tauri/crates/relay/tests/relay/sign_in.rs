//! The schemes, and proxies' habits around them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;

use clearway_relay::Policy;

use crate::proxies::{
    Shared, admitted, basic_proxy, challenge, ntlm_proxy, rig, signing_in, token,
};
use crate::rig::{Message, Notes, Rig, answer, serve, through, wait_for};

fn post(rig: &Rig, host: &str, size: usize) -> Message {
    rig.connect().ask(format!(
        "POST http://{host}/ HTTP/1.1\r\nContent-Length: {size}\r\n\r\n{}",
        "x".repeat(size)
    ))
}

#[test]
fn a_body_of_any_size_survives_the_sign_in_and_arrives_once() {
    for size in [10, 5_000_000] {
        let basic = basic_proxy(&Shared::new("right".into()), &Notes::default());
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
    let (offer, attempts) = (Shared::new("NTLM".into()), Notes::default());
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
    rig.accounts.reset_auth();
    rig.ask_tunnel("a.test:443").1.says("502").says("allow_basic");
    assert_eq!(attempts.all().len(), 0);

    rig.set_policy(signing_in(proxy, &Shared::new("right".into()), true));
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
    for answer in rig(proxy, "wrong").burst(20) {
        answer.says("rejects the password");
    }
    assert_eq!(attempts.all().len(), 2);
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
    let denied = Shared::new("none.test".into());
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
        (Shared::new("old".into()), Notes::default(), Arc::new(Mutex::new(())));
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
        rig.accounts.reset_auth();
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
        ["right", "theirs"].map(|right| basic_proxy(&Shared::new(right.into()), &failures));
    let auth = signing_in(own, &Shared::new("right".into()), false).auth;
    let auth_by_proxy = BTreeMap::from([(format!("127.0.0.1:{own}").parse().unwrap(), auth)]);
    let rig = Rig::new(Policy { auth_by_proxy: auth_by_proxy.clone(), ..through(own) });
    rig.tunnel("a.test:443");
    rig.set_policy(Policy { auth_by_proxy, ..through(other) });
    rig.ask_tunnel("a.test:443").1.says("wants a sign-in");
    assert_eq!(failures.all(), [""; 0]);
}
