//! A home folder as a release left it. `tests/lab/laptop/released` has it before and after that
//! release set it up, and neither may ever be edited.

use clearway_tests::Network::Office;
use clearway_tests::{Lab, Laptop};
use serde_json::{Value as Json, json};

use crate::story::at;

/// Where it was made. The journal names files by their full paths.
const HOME: &str = "/home/user";
const FIRST: &str = "/home/first";
pub(crate) const STATE: &str = "/home/user/.local/state/clearway";

pub(crate) fn upgraded() -> Lab {
    let lab = at(Office);
    for (name, folder) in [("before", FIRST), ("after", HOME)] {
        lab.laptop()
            .administer(&format!("/run/lab/laptop/released/unpack.sh ea77e33/{name} {folder}"));
    }
    lab.laptop().set_variable("HOME", HOME);
    lab
}

/// Every name, mode and byte but Clearway's own settings and state, which stay after an undo, and
/// the folders that Podman makes when it is asked for its machines.
fn contents(laptop: &Laptop, home: &str) -> String {
    let listing = format!(
        r"cd {home} && find . \( -path ./.local -o -path ./.config/clearway -o -path ./.config/containers \) -prune \
            -o -type f -printf '%P %m ' -exec sha256sum {{}} \; -o -printf '%P %y %m\n' | sort"
    );
    laptop.run(&listing).succeeds().stdout
}

#[track_caller]
pub(crate) fn assert_is_as_at_first(laptop: &Laptop) {
    let diff = laptop.run(&format!("diff -ru -x .local -x clearway {FIRST} {HOME}"));
    assert_eq!(contents(laptop, HOME), contents(laptop, FIRST), "{diff}");
    assert!(!laptop.exists(&format!("{STATE}/env.sh")));
}

fn each(list: &Json, field: &str) -> Vec<Json> {
    list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
}

#[test]
fn its_settings_journal_and_memory_open_whole() {
    let lab = upgraded();
    let laptop = lab.laptop();
    let (before, settings) =
        (contents(laptop, HOME), laptop.read(&format!("{HOME}/.config/clearway/config.toml")));

    let stored: Json = laptop.run(&format!("cat {STATE}/journal/index.json")).json();
    let mut history = laptop.clearway("history --json").succeeds().json::<Json>()["changes"].take();
    history.as_array_mut().unwrap().reverse();
    assert_eq!(each(&history, "id").len(), 9);
    for field in ["id", "time", "title", "target", "automatic", "undone"] {
        assert_eq!(each(&history, field), each(&stored["entries"], field));
    }
    assert_eq!(each(&history, "files"), each(&stored["entries"], "diffs"));

    let status: Json = laptop.clearway("status --json").json();
    assert_eq!(status["mode"], json!({ "kind": "pinned", "profile": "office" }));
    assert_eq!(status["proxy"], "http://proxy.corp.test:3128");
    let profiles = status["profiles"].as_array().unwrap();
    assert!(["vpn", "office", "home"].iter().all(|name| profiles.contains(&json!(name))));
    assert_eq!(status["problems"], json!([]));
    let routes = status["routes"].as_array().unwrap();
    assert!(routes.iter().any(|route| route["id"] == "route:docs" && route["muted"] == true));

    let tools: Json = laptop.clearway("tools --json").succeeds().json();
    let tools = tools["tools"].as_array().unwrap().iter();
    let mut on: Vec<_> =
        tools.filter(|tool| tool["on"] == true).map(|tool| &tool["target"]).collect();
    on.sort_by_key(ToString::to_string);
    assert_eq!(on, ["git", "gradle", "maven", "npm", "pip", "shell", "vscode"]);

    assert_eq!(contents(laptop, HOME), before);
    assert_eq!(laptop.read(&format!("{HOME}/.config/clearway/config.toml")), settings);
}

#[test]
fn every_way_back_gives_the_first_home_byte_for_byte() {
    for commands in [
        &["undo --all --yes"][..],
        &["use off"],
        &["uninstall --yes"],
        &["apply --yes", "use home", "use vpn", "undo --all --yes"],
    ] {
        let lab = upgraded();
        let laptop = lab.laptop();
        assert_ne!(contents(laptop, HOME), contents(laptop, FIRST));
        commands.iter().for_each(|command| drop(laptop.clearway(command).succeeds()));
        assert_is_as_at_first(laptop);
    }
}
