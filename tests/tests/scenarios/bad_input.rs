//! A broken file is named with its line. Nothing is written, and the other routes still show.

use clearway_tests::Network::{Home, Office, Offline};
use clearway_tests::{DAY, KUBECONFIG, Kind, Lab, Laptop, SETTINGS, State};

use crate::story::at;

#[track_caller]
fn assert_nothing_is_written(laptop: &Laptop) {
    let before = (laptop.files(), laptop.read(SETTINGS));
    laptop.clearway("fix --yes").never_says("panicked");
    laptop.clearway("apply --yes").never_says("panicked");
    assert_eq!((laptop.files(), laptop.read(SETTINGS)), before);
}

#[test]
fn no_kubeconfig_docker_or_proxy_is_a_normal_state() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let status = laptop.status();
    status.has_no_failure();
    assert!(status.routes.iter().any(|route| route.state == State::Ok), "{status:#?}");
    assert_eq!(laptop.clearway("status").succeeds().stderr, "");
    laptop.clearway("history").succeeds();
    laptop.clearway("fix --yes").succeeds();
    assert_nothing_is_written(laptop);
}

#[test]
fn without_a_settings_file_clearway_only_reports() {
    let lab = Lab::start();
    let laptop = lab.laptop();
    let before = laptop.files();
    lab.join(Offline);
    assert_eq!(laptop.status().profile.as_deref(), Some("system"));
    laptop
        .clearway("status")
        .says("This computer seems to be offline")
        .says("Connect to a network.");
    laptop.detect();
    assert_eq!(laptop.files(), before);
    assert!(!laptop.exists(SETTINGS));
}

#[test]
fn broken_settings_are_named_with_their_line() {
    let lab = at(Office);
    let laptop = lab.laptop();
    for (mistake, cause) in [
        ("proxy = \"http://proxy.corp.test:3128", "string"),
        ("proxy = \"http://proxy.corp.test:99999\"", "port"),
        ("proxi = \"direct\"", "proxi"),
    ] {
        laptop.configure(&format!("targets = ['shell']\n[[profile]]\nname = 'a'\n{mistake}"));
        laptop.clearway("status").says("config.toml, line 5").says(cause);
        let report: serde_json::Value = laptop.clearway("status --json").json();
        assert_ne!(report["routes"], serde_json::json!([]));
        laptop.clearway("apply --yes").exits_with(2).says("config.toml, line 5");
        assert_nothing_is_written(laptop);
    }
}

#[test]
fn a_broken_kubeconfig_is_named_with_its_line() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.write(KUBECONFIG, "apiVersion: v1\nkind: Config\nclusters: a: b\n");
    laptop.run("kubectl config view").fails_with("line 3");
    laptop.clearway("status").says(&format!("{KUBECONFIG}, line 3"));
    assert_nothing_is_written(laptop);

    for garbage in ["head -c 4096 /bin/ls", "echo '- 1'", "echo 'clusters: 7'"] {
        laptop.run(&format!("{garbage} >{KUBECONFIG}")).succeeds();
        laptop.clearway("status").says(KUBECONFIG);
        let status = laptop.status();
        assert!(status.of_kind(Kind::Web).iter().any(|route| route.state == State::Ok));
    }
}

#[test]
fn a_malformed_proxy_variable_is_traced_to_its_line() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export("https_proxy", "http://proxy.corp.test:31a8");
    let place = format!(".bashrc, line {}", laptop.read(".bashrc").lines().count());
    laptop.clearway("detect").says(&place).says("port");
    laptop.clearway("status").exits_with(1).says(&place);
    assert_nothing_is_written(laptop);
}

#[test]
fn what_cannot_be_done_exits_with_2_and_says_why() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    let before = laptop.files();
    for (arguments, culprit) in [
        ("use nowhere", "nowhere"),
        ("check ftp://www.example.test/", "ftp"),
        ("fix no-such-route --yes", "no-such-route"),
        ("undo 41 --yes", "41"),
        ("exec -- no-such-program", "no-such-program"),
        ("frobnicate", "frobnicate"),
    ] {
        let refusal = laptop.clearway(arguments).exits_with(2);
        assert!(refusal.stderr.contains(culprit), "{refusal}");
    }
    assert_eq!(laptop.files(), before);
}
