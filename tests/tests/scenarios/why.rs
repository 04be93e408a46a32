//! `why`, held against whom the real clients dial.

use clearway_tests::Network::Home;
use clearway_tests::{Lab, Laptop, WEBSITE};
use serde_json::Value;

use crate::story::{FROM_HOME, PLAIN_PAGE, SECURE_PAGE, at};

/// Each has a proxy of its own, which notes its name and refuses.
const NAMES: [&str; 6] =
    ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "https_proxY", "ALL_PROXY"];
const FIRST_PORT: usize = 4000;
const REFUSE: &str = r"echo $1 >/tmp/dialled; printf 'HTTP/1.1 403 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'; cat >/dev/null";

const CLIENTS: [(&str, &str); 4] = [
    ("curl-7", "curl -sS"),
    ("wget", "wget -q -t1 -O-"),
    (
        "python-urllib",
        "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())'",
    ),
    ("go", "kubectl get --raw / --token none --server"),
];

type Variables = Vec<(String, String)>;

fn with_proxies() -> Lab {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.write("refuse", REFUSE);
    for (port, name) in (FIRST_PORT..).zip(NAMES) {
        let line =
            format!("socat TCP-LISTEN:{port},fork,reuseaddr 'EXEC:sh /home/alice/refuse {name}'");
        laptop.start_command(name, laptop.command(&line));
        laptop.await_listener(name, &format!("127.0.0.1:{port}"));
    }
    lab
}

/// A name by itself gets its own proxy.
fn variables(words: &str) -> Variables {
    let proxy = |name| FIRST_PORT + NAMES.iter().take_while(|&&own| own != name).count();
    let pair = |word| match str::split_once(word, '=') {
        Some((name, value)) => (name.to_owned(), value.to_owned()),
        None => (word.to_owned(), format!("http://127.0.0.1:{}", proxy(word))),
    };
    words.split(' ').map(pair).collect()
}

fn why(laptop: &Laptop, variables: &Variables, url: &str) -> Value {
    let command = laptop.command(&format!("clearway why --json {url}"));
    command.envs(variables.clone()).run().succeeds().json()
}

/// `direct`, `error`, or the name of the variable whose proxy was dialled.
fn real(laptop: &Laptop, variables: &Variables, client: &str, url: &str) -> String {
    let line = format!(
        ": >/tmp/dialled; {client} {url} >/tmp/answer 2>&1; grep . /tmp/dialled || cat /tmp/answer"
    );
    match laptop.command(&line).envs(variables.clone()).run().stdout.trim() {
        name if NAMES.contains(&name) => name.to_owned(),
        answer if answer.contains(FROM_HOME) => "direct".to_owned(),
        _ => "error".to_owned(),
    }
}

#[test]
fn why_agrees_with_real_curl_wget_python_and_kubectl() {
    let lab = with_proxies();
    let laptop = lab.laptop();
    let found = laptop.run(&format!("getent ahostsv4 {WEBSITE}")).succeeds().stdout;
    let by_address = format!("http://{}/", found.split(' ').next().unwrap());
    for (words, url) in [
        ("http_proxy HTTP_PROXY", PLAIN_PAGE),
        ("HTTP_PROXY", PLAIN_PAGE),
        ("https_proxY ALL_PROXY", SECURE_PAGE),
        ("HTTPS_PROXY https_proxy=", SECURE_PAGE),
        ("https_proxy no_proxy=*.example.test", SECURE_PAGE),
        ("https_proxy no_proxy=.www.example.test", SECURE_PAGE),
        ("http_proxy no_proxy=other.test NO_PROXY=example.test", PLAIN_PAGE),
        ("http_proxy no_proxy=other.test,*", PLAIN_PAGE),
        ("http_proxy no_proxy=128.0.0.0/1", &by_address),
        ("http_proxy=http://al:p#w@127.0.0.1:1 no_proxy=other.test", PLAIN_PAGE),
    ] {
        let variables = variables(words);
        let answer = why(laptop, &variables, url);
        for (id, client) in CLIENTS {
            let mut verdicts = answer["clients"].as_array().unwrap().iter();
            let verdict = verdicts.find(|one| one["client"] == id).unwrap();
            let said = &verdict[if verdict["route"] == "proxy" { "variable" } else { "route" }];
            // Python reads that password, and dials a port where nothing listens.
            let said = if verdict["proxy"] == "http://al:****@127.0.0.1:1" {
                "error"
            } else {
                said.as_str().unwrap()
            };
            assert_eq!(real(laptop, &variables, client, url), said, "{id} with {words}");
        }
    }
}

#[test]
fn the_change_that_why_proposes_brings_the_real_clients_together() {
    let lab = with_proxies();
    let laptop = lab.laptop();
    let mut variables = variables("https_proxy NO_PROXY=*.example.test");
    let routes = |variables: &Variables| {
        CLIENTS.map(|(_, client)| real(laptop, variables, client, SECURE_PAGE))
    };
    assert_eq!(routes(&variables), ["https_proxy", "https_proxy", "https_proxy", "direct"]);

    let shown = laptop.command(&format!("clearway why {WEBSITE}")).envs(variables.clone()).run();
    shown.succeeds().says("does not match `*.example.test`").says("sends them direct");
    for edit in why(laptop, &variables, SECURE_PAGE)["change"]["edits"].as_array().unwrap() {
        let [name, value] = ["variable", "value"].map(|key| edit[key].as_str().unwrap().to_owned());
        variables.retain(|(other, _)| *other != name);
        variables.push((name, value));
    }
    assert_eq!(routes(&variables), ["direct"; 4]);
    laptop.clearway("why ftp://a.test").exits_with(2);
}
