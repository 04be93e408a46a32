use clearway_relay::{ListenError, Relay};

use crate::rig::{Notes, OK, Rig, answer, through};

#[test]
fn a_bad_request_is_refused_and_reaches_nobody() {
    let reached = Notes::default();
    let noted = reached.clone();
    let rig = Rig::new(through(answer(move |request| {
        noted.add(&request.head);
        OK.into()
    })));
    let mut silent = rig.connect();
    let post = |rest: &str| format!("POST http://a.test/ HTTP/1.1\r\n{rest}");
    for (request, status) in [
        (post(&format!("Cookie: {}\r\n\r\n", "x".repeat(200_000))), "431"),
        (post(&"A: b\r\n".repeat(300)), "431"),
        (post("No colon\r\n\r\n"), "400"),
        (post("Folded: a\r\n b\r\n\r\n"), "400"),
        (post("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"), "400"),
        (post("Content-Length: -1\r\n\r\n"), "400"),
        (post("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"), "400"),
        (post("Transfer-Encoding: chunked\r\n\r\nzz\r\n"), "400"),
        ("\x16\x03\x01 a TLS hello".to_owned(), "400"),
        ("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n".to_owned(), "400"),
        ("GET http://a.test:99999/ HTTP/1.1\r\n\r\n".to_owned(), "400"),
        ("CONNECT a.test HTTP/1.1\r\n\r\n".to_owned(), "400"),
    ] {
        rig.connect().ask(request).says(&format!("HTTP/1.1 {status} Clearway: "));
    }
    assert_eq!(reached.all(), [""; 0]);
    rig.get("http://a.test/").says("200 OK");
    silent.read().unwrap().says("408");
}

#[test]
fn an_answer_with_conflicting_lengths_is_not_passed_on() {
    let rig = Rig::new(through(answer(|_| OK.replace("OK\r\n", "OK\r\nContent-Length: 1\r\n"))));
    rig.get("http://a.test/").says("502").says("in conflict");
}

#[test]
fn the_relay_is_never_its_own_target_or_upstream() {
    let rig = Rig::direct();
    let port = rig.relay.port();
    for host in ["127.0.0.1", "localhost", "0.0.0.0", "[::ffff:127.0.0.1]", "2130706433"] {
        rig.ask_tunnel(&format!("{host}:{port}")).1.says("502").says("the relay itself");
    }
    rig.set_policy(through(port));
    rig.get("http://a.test/").says("502").says("the relay itself");
}

#[test]
fn a_taken_port_is_an_error_with_a_way_out() {
    let rig = Rig::direct();
    let second = rig.runtime.block_on(async {
        Relay::start(rig.relay.port(), clearway_dial::Dialer::default(), through(1))
    });
    assert!(
        matches!(&second, Err(error @ ListenError::Taken(_)) if error.to_string().contains("another port"))
    );
}
