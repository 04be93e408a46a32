//! Holds the dialects against what real clients did.
//!
//! Each line of `data/dialects.jsonl` records whom Go 1.26, kubectl 1.34, curl 7.88, curl 8.23 and npm's
//! `request` 2.88 dialled first, in an empty network namespace with those variables.

use std::collections::BTreeMap;

use clearway_core::dialect::{Decision, Dialect};

#[derive(serde::Deserialize)]
struct Case {
    env: BTreeMap<String, String>,
    url: url::Url,
    outcomes: BTreeMap<String, String>,
}

#[test]
fn every_dialect_decides_as_its_client_did() {
    let clients = [
        ("go", Dialect::Go),
        ("kubectl", Dialect::Go),
        ("curl-7", Dialect::Curl7),
        ("curl-8", Dialect::Curl8),
        ("npm-request", Dialect::NpmRequest),
    ];
    let mut wrong = Vec::new();
    for line in include_str!("data/dialects.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        for (client, dialect) in clients {
            let decided = match dialect.decide(&case.env.iter().collect(), &case.url) {
                Decision::Proxy { variable, .. } => format!("proxy:{variable}"),
                Decision::Error { .. } => "error".to_owned(),
                _ => "direct".to_owned(),
            };
            if decided != case.outcomes[client] {
                wrong.push(format!("{client}: {decided} for {line}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
