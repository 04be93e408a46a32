//! Logs as terminals, collectors and Windows leave them.

use std::io::Read;

use serde_json::json;

use crate::{Report, explain, first_cause, reports};

const REFUSED: &str = "curl: (56) CONNECT tunnel failed, response 407";

fn each_line(log: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    log.lines().map(|line| change(line) + "\n").collect::<String>().into()
}

/// As a terminal does.
fn cut(line: &str, width: usize) -> String {
    let letters: Vec<_> = line.chars().collect();
    letters.chunks(width).map(String::from_iter).collect::<Vec<_>>().join("\n")
}

/// As a mail program does.
fn fold(line: &str, width: usize) -> String {
    let mut lines = vec![String::new()];
    for word in line.split(' ') {
        match lines.last_mut().filter(|last| last.is_empty() || last.len() + word.len() < width) {
            Some(last) if last.is_empty() => *last += word,
            Some(last) => *last += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| cut(line, width)).collect::<Vec<_>>().join("\n")
}

fn variants(log: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{}", log.replace('\n', "\r\n"));
    vec![
        (
            "colour",
            each_line(log, |line| {
                format!("\x1b[1;31m{}\x1b[0m", line.replace(' ', "\x1b[0m \x1b[33m"))
            }),
        ),
        (
            "timestamps",
            each_line(log, |line| format!("2031-01-02T03:04:05.678901Z stderr F {line}")),
        ),
        ("syslog", each_line(log, |line| format!("Jan  2 03:04:05 {line}"))),
        (
            "json",
            each_line(log, |line| {
                json!({"log": format!("{line}\n"), "stream": "stderr"}).to_string()
            }),
        ),
        ("cut at 80", each_line(log, |line| cut(line, 80))),
        ("cut at 57", each_line(log, |line| cut(line, 57))),
        ("folded at 72", each_line(log, |line| fold(line, 72))),
        ("CRLF and a mark", marked.clone().into()),
        ("UTF-16", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-16 with no mark", utf16(&format!("log\n{log}"), u16::to_le_bytes)),
    ]
}

#[test]
fn explain_answers_alike_however_a_log_was_saved() {
    let mut wrong = Vec::new();
    for (index, Report { source, log, .. }) in reports().enumerate() {
        let clean = first_cause(&log);
        for (name, bytes) in variants(&log).into_iter().skip(index % 2).step_by(2) {
            let first = first_cause(bytes);
            if first != clean {
                wrong.push(format!("{name}: {first}, not {clean}, for {source}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn explain_shows_no_piece_of_a_password() {
    for log in [
        "Error parsing proxy URL http://al:Xq7zWv9k@proxy.test:1: Bad port number",
        "invalid proxy address \"http://al:Xq7z#Wv9k@proxy.test:1\": parse \"http://al:Xq7z\": invalid port \":Xq7z\" after host",
        "curl: (5) Unsupported proxy syntax in 'http://CORP\\al:Xq7z Wv9k@proxy.test:1'",
        "curl: (5) Unsupported proxy syntax in 'al:1/Xq7z@Wv9k@proxy.test:1'",
        "InvalidURL: Failed to parse: 'al:Xq7z' is not a valid host or port",
        "https_proxy=http://al:Xq7z@Wv9k@proxy.test:1\nCould not resolve proxy: Wv9k@proxy.test",
        "https_proxy='http://al:Xq7z%40Wv9k@proxy.test:1'\nlogin with Xq7z@Wv9k failed: status 407",
        "> Proxy-Authorization: Basic Xq7zWv9k= < HTTP/1.1 407 Proxy Authentication Required",
        "java -Dhttps.proxyPassword=Xq7zWv9k: Unable to tunnel through proxy. Proxy returns \"HTTP/1.1 407\"",
        "curl --proxy-user al:Xq7zWv9k https://a.test: CONNECT tunnel failed, response 407",
        r#"{"msg": "Proxy Authentication Required", "password": "Xq7z Wv9k"}"#,
        "Get \"https://a.example.com/blob?X-Amz-Signature=Xq7zWv9k\": Forbidden",
    ] {
        for (name, bytes) in variants(log).into_iter().chain([("clean", log.into())]) {
            let explanation = explain(bytes);
            let shown = serde_json::to_string(&explanation).unwrap().to_lowercase();
            assert!(!explanation.causes.is_empty(), "{name}: {log}");
            assert!(!shown.contains("q7z") && !shown.contains("wv9"), "{name}: {shown}");
        }
    }
}

#[test]
fn explain_masks_nothing_that_only_looks_like_a_password() {
    let line = r#"bypass: local; failed to fetch token: Get "https://kube.example.com:5000/a@sha256:1f": Forbidden"#;
    let explanation = explain(format!("PWD=/home/kube\nHTTPS_PROXY=http://proxy.test:1\n{line}"));
    assert_eq!(explanation.causes[0].evidence, line);
}

#[test]
fn explain_finds_one_line_among_many_and_at_the_end_of_an_endless_one() {
    let noise = "GET /healthz answered in 3 ms by worker 17\n".repeat(8000);
    let found = &explain(format!("{noise}{REFUSED}\n{noise}")).causes[0];
    assert_eq!((found.line, found.evidence.as_str()), (8001, REFUSED));

    // The error lies across two of the pieces in which a line is read.
    let endless = std::io::repeat(b'.').take((1 << 19) - 20).chain(REFUSED.as_bytes());
    let found = &clearway_inspect::explain::explain(endless).unwrap().causes[0];
    assert!(found.line == 1 && found.evidence.ends_with(REFUSED) && found.evidence.len() < 1000);
}

#[test]
fn explain_takes_any_bytes() {
    let mut state = 1_u32;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as usize
    };
    for Report { log, .. } in reports() {
        let mut bytes = log.into_bytes();
        for _ in 0..6 {
            let stray = ["é", "\n", "\0", "\x1b[", "@", "://", "\u{1f600}", "\r", "\""][next() % 9];
            let at = next() % bytes.len();
            bytes.splice(at..at, stray.bytes().chain([next() as u8]));
        }
        let shown =
            explain(bytes).causes.into_iter().map(|cause| cause.evidence).collect::<String>();
        assert!(!shown.contains(char::is_control), "{shown:?}");
    }
}
