//! Each target panics if an input breaks what its parser promises.
//!
//! `inputs/TARGET/` seeds the fuzzer, and every test run replays it. An input that has found a fault goes there.

#![expect(clippy::expect_used, reason = "a panic is the finding")]

use bytes::BytesMut;
use clearway_core::proxy::{BypassList, ProxyUrl};
use clearway_core::redact::mask_value;
use clearway_dial::http::RequestHead;
use clearway_edit::values::{Format, KeyEdit, Lines};
use clearway_edit::yaml::{self, Assignment, Field};
use futures_util::FutureExt;

pub type Target = (&'static str, fn(&[u8]));

pub const TARGETS: [Target; 6] = [
    ("proxy-url", proxy_url),
    ("bypass-list", bypass_list),
    ("relay-request", relay_request),
    ("bridge-frames", bridge_frames),
    ("log-reader", log_reader),
    ("editors", editors),
];

fn proxy_url(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    mask_value(&text);
    for proxy in [text.parse(), ProxyUrl::repair(&text)].into_iter().flatten() {
        assert_eq!(proxy.expose().parse().as_ref(), Ok(&proxy), "it reads back as itself");
        assert!(is_plain(&proxy.without_credentials().expose()));
    }
}

fn bypass_list(input: &[u8]) {
    let list = BypassList::parse(&String::from_utf8_lossy(input));
    let written = list.portable();
    assert!(
        written.iter().chain(&list.wildcards()).all(|entry| is_plain(entry) && !entry.is_empty())
    );
    assert_eq!(
        BypassList::parse(&written.join(",")).0.len(),
        written.len(),
        "each entry that we write is valid"
    );
}

/// What is sent on has to be one request, framed as the relay itself has understood it.
fn relay_request(input: &[u8]) {
    let mut buffer = BytesMut::from(input);
    let Ok(Some(request)) = RequestHead::take(&mut buffer) else { return };
    let (Ok(mut body), Some(head)) = (request.body(), clearway_relay::upstream_head(&request))
    else {
        return;
    };
    let mut sent = BytesMut::from(&[&head[..], b"\r\n"].concat()[..]);
    // The fields that the relay adds may take it past a limit.
    if input.len() < 700 {
        let onward = RequestHead::take(&mut sent).ok().flatten().expect("a whole head");
        assert!(sent.is_empty() && onward.method() == request.method());
        assert_eq!(onward.body().expect("a valid framing"), body);
    }
    assert!(body.advance(&buffer).is_err() || body.advance(b"") == Ok(0));
}

fn bridge_frames(input: &[u8]) {
    let repaired = |from: &[u8]| {
        let mut to = Vec::new();
        let outcome = clearway_inspect::grpc::repair(from, &mut to, drop).now_or_never();
        outcome.expect("nothing to wait for").ok().map(|()| to)
    };
    if let Some(once) = repaired(&[b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", input].concat()) {
        assert_eq!(repaired(&once), Some(once), "what is repaired needs no repair");
    }
}

fn log_reader(input: &[u8]) {
    let planted = [
        input,
        b"\n\nproxyconnect tcp: dial http://al:Pl4nted-secret@proxy:3128: connection refused\n",
    ]
    .concat();
    let explanation =
        clearway_inspect::explain::explain(&planted[..]).expect("any bytes are a log");
    assert!(
        String::from_utf8_lossy(input).contains("Pl4")
            || !format!("{explanation:?}").contains("Pl4nted-secret")
    );
}

/// The first byte picks the format.
fn editors(input: &[u8]) {
    let Some((&pick, rest)) = input.split_first() else { return };
    let lines = [
        Lines::Git,
        Lines::Npmrc,
        Lines::Pip,
        Lines::Properties,
        Lines::Env,
        Lines::Kde,
        Lines::Apt,
    ]
    .map(Format::Lines);
    let formats =
        [&lines[..], &[Format::Jsonc, Format::Toml, Format::Yaml, Format::Maven]].concat();
    let text = String::from_utf8_lossy(rest);
    let Some(format) = formats.get(usize::from(pick.wrapping_sub(b'a')) % (formats.len() + 1))
    else {
        let field = Field { within: vec![yaml::PathSegment::Key("a".into())], key: "b".into() };
        let assignments = [Assignment { field, value: "new".into(), replacing: None }];
        if let Ok(once) = yaml::apply(&text, &assignments) {
            assert_eq!(yaml::apply(&once, &assignments), Ok(once));
        }
        return;
    };
    for value in
        [KeyEdit::set(&["a", "b"], "new"), KeyEdit::set(&["a"], "new"), KeyEdit::unset(&["a"])]
            .map(|value| [value])
    {
        if let Ok(once) = format.apply(&text, &value) {
            assert_eq!(format.apply(&once, &value).as_ref(), Ok(&once));
            let _ = format.revert(&text, &once, &value);
        }
    }
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:/[]*".contains(c))
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn every_kept_input_passes() {
        for (name, check) in super::TARGETS {
            let inputs =
                fs::read_dir(format!("{}/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert_ne!(
                inputs.map(|file| check(&fs::read(file.unwrap().path()).unwrap())).count(),
                0
            );
        }
    }
}
