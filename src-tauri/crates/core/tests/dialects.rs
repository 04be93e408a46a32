//! Holds the dialects against what real clients did.
//!
//! Each line in `data/` records whom the clients dialled first, in an empty network namespace with those
//! variables in that order. `docs/why.md` lists their versions.

use std::collections::BTreeMap;

use clearway_core::clients::dialect::{Destination, Dialect};
use clearway_core::clients::why::{ClientRoute, WantedRoute, Why, verdict, why};
use clearway_core::proxy::Vars;

const SYSTEMATIC: &str = include_str!("data/dialects.jsonl");
const RANDOM: &str = include_str!("data/dialects-random.jsonl");
const PROXY: &str = "http://proxy.test:3128";

#[derive(serde::Deserialize)]
struct Case {
    env: Vec<(String, String)>,
    url: String,
    /// The clients of each outcome, with spaces between them.
    outcomes: BTreeMap<String, String>,
}

#[cfg(test)]
fn cases(lines: &str) -> impl Iterator<Item = Case> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap())
}

#[cfg(test)]
fn ask(vars: &[(&str, &str)], url: &str, wanted: Option<WantedRoute>) -> Why {
    why(&vars.iter().copied().collect(), url, wanted).unwrap()
}

fn edits(answer: &Why) -> Vec<String> {
    let edits = answer.change.iter().flat_map(|change| &change.edits);
    edits.map(|edit| format!("{}: {}", edit.variable, edit.action)).collect()
}

#[test]
fn every_dialect_decides_as_its_client_did() {
    let mut wrong = Vec::new();
    for Case { env, url, outcomes } in cases(SYSTEMATIC).chain(cases(RANDOM)) {
        let vars = env.iter().cloned().collect();
        let to = Destination::as_typed(&url.parse().unwrap(), &url);
        for (outcome, clients) in &outcomes {
            for client in clients.replace("kubectl", "go").split(' ') {
                let dialect = Dialect::ALL.into_iter().find(|one| one.id() == client).unwrap();
                let verdict = verdict(dialect, &vars, &to);
                let decided = match (verdict.route, &verdict.variable) {
                    (ClientRoute::Proxy, Some(variable)) => format!("proxy:{variable}"),
                    (route, _) => route.id().to_owned(),
                };
                if decided != *outcome {
                    wrong.push(format!("{client}: {decided}, not {outcome}, for {url} {env:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_change_moves_every_dialect_but_its_holdouts() {
    for Case { env, url, .. } in cases(RANDOM).step_by(4) {
        let mut vars: Vars = env.iter().cloned().collect();
        let Some(change) = why(&vars, &url, None).unwrap().change else { continue };
        for edit in &change.edits {
            assert!(!edit.clients.is_empty(), "{edit:?} is needless for {url} {env:?}");
            match &edit.value {
                Some(value) => vars.set(&edit.variable, value),
                None => vars.unset(&edit.variable),
            }
        }
        let after = why(&vars, &url, None).unwrap().clients;
        let others = after.iter().filter(|one| one.route != change.route.into());
        let others: Vec<_> = others.map(|one| one.client).collect();
        let holdouts: Vec<_> = change.holdouts.iter().map(|one| one.client).collect();
        assert_eq!(others, holdouts, "{url} {env:?}");
        let can_hold_out = |&client: &Dialect| client == Dialect::BusyboxWget || url.contains('[');
        assert!(holdouts.iter().all(can_hold_out), "{change:?} for {url} {env:?}");
    }
}

#[test]
fn a_range_needs_the_address_beside_it_for_most_dialects() {
    let vars = [("https_proxy", PROXY), ("no_proxy", "10.0.0.0/8")];
    let answer = ask(&vars, "https://10.96.0.1", None);
    assert_eq!(answer.clients[0].entry.as_deref(), Some("10.0.0.0/8"));
    assert_eq!(edits(&answer), ["no_proxy: add 10.96.0.1"]);

    let proxied = ask(&vars, "https://10.96.0.1", Some(WantedRoute::Proxy));
    assert!(edits(&proxied).contains(&"no_proxy: remove 10.0.0.0/8".to_owned()));
}

#[test]
fn a_new_list_keeps_what_it_would_hide_from_some_dialects() {
    let answer = ask(&[("https_proxy", PROXY), ("NO_PROXY", "a.test,b.test")], "a.test", None);
    assert_eq!(edits(&answer), ["no_proxy: set it to the value of NO_PROXY"]);
    assert_eq!(answer.change.unwrap().edits[0].clients, [Dialect::Wget]);
}

#[test]
fn dialects_that_agree_need_no_change() {
    let answer = ask(&[], "a.test", None);
    assert_eq!((answer.summary.as_str(), answer.change), ("All 17 clients go direct.", None));
}

#[test]
fn no_dialect_shows_a_password() {
    for password in ["hunter2", "hun#ter2", "hun ter2", "hun@ter2", "h/u:n\\ter2"] {
        let proxy = format!("http://al:{password}@proxy.test:1");
        let java = format!("-Xmx1g -Dhttps.proxyPassword='{password}' -Da=b");
        let vars = [("HTTPS_PROXY", proxy.as_str()), ("JAVA_TOOL_OPTIONS", &java)];
        let answer = serde_json::to_string(&ask(&vars, "https://me:hunter2@a.test", None)).unwrap();
        assert!(answer.contains("****") && !answer.contains("ter2"), "{answer}");
    }
}

#[test]
fn dialect_ids_are_what_json_shows() {
    for client in Dialect::ALL {
        assert_eq!(serde_json::json!(client), client.id());
    }
}
