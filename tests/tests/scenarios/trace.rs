//! `trace`, run by a user who is not root, on real programs.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{Laptop, Output, Proxy, WEBSITE, eventually, quote, wait_for};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::story::at;

/// Each as `route target`, with `!` after the route if it went around the proxy.
#[track_caller]
fn calls(output: &Output) -> Vec<String> {
    #[derive(Deserialize)]
    struct Report {
        connections: Vec<Call>,
    }
    #[derive(Deserialize)]
    struct Call {
        target: String,
        route: String,
        around: bool,
    }
    let line = |call: Call| {
        format!("{}{} {}", call.route, if call.around { "!" } else { "" }, call.target)
    };
    output.json::<Report>().connections.into_iter().map(line).collect()
}

#[track_caller]
fn trace(laptop: &Laptop, script: &str) -> Output {
    laptop.clearway(&format!("trace --json -- sh -c {}", quote(script))).succeeds()
}

#[test]
fn a_half_proxied_program_is_caught_where_its_look_up_fails() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Basic.with_password());
    laptop.export("no_proxy", ".corp.test");
    let script = format!(
        "curl -sS https://example.com/; curl -sS http://intranet.corp.test/; curl -sS --noproxy '*' https://{WEBSITE}/"
    );
    let output = trace(laptop, &script).never_says("w0rd").says("Could not resolve host");
    assert_eq!(
        calls(&output),
        ["proxy example.com:443", "direct intranet.corp.test:80", "direct! www.example.test"]
    );
    assert_eq!(output.json::<Value>()["exit"], 6);
    let shown = laptop.clearway(&format!("trace -- sh -c {}", quote(&script))).succeeds();
    shown.says("origin https").says("Went around the proxy: www.example.test");
}

#[test]
fn static_go_programs_and_grandchildren_are_followed() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Plain);
    laptop.run("ldd /usr/local/bin/kubectl").says("statically linked");
    let kubectl = |host| format!("kubectl --server https://{host} --token none get --raw /");
    let script = format!(
        "{}; sh -c 'env -u https_proxy -u HTTPS_PROXY {} & wait'",
        kubectl("example.com"),
        kubectl("intranet.corp.test")
    );
    let output = trace(laptop, &script);
    assert_eq!(calls(&output), ["proxy example.com:443", "direct! intranet.corp.test:443"]);
    let direct = &output.json::<Value>()["connections"][1];
    assert_eq!([&direct["program"], &direct["address"]], ["kubectl", "10.20.0.80:443"]);

    let by_address = trace(
        laptop,
        "curl -s --noproxy '*' --resolve a.example.test:443:10.20.0.80 https://a.example.test/; true",
    );
    assert_eq!(calls(&by_address), ["direct! a.example.test:443"]);
    assert_eq!(
        calls(&trace(laptop, "echo | socat -u - UDP:203.0.113.10:123")),
        ["direct! 203.0.113.10:123"]
    );
}

#[test]
fn a_traced_program_behaves_as_it_would_alone() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.command("clearway trace -- cat").input("typed\n").run().succeeds().says("typed");
    laptop.clearway("trace -- no-such-program").exits_with(2).says("Cannot run `no-such-program`");
    trace(laptop, "trap 'echo caught' USR1; kill -USR1 $$; exit 7")
        .says("caught")
        .says("\"exit\": 7");

    let paused =
        "sleep 1d & kill -STOP $!; until grep -q '^State:.[tT]' /proc/$!/status; do :; done";
    trace(laptop, &format!("{paused}; kill -CONT $!; kill $!; wait $!")).says("\"exit\": 143");

    let daemon =
        format!("(until [ -e go ]; do sleep 0.1; done; curl -sS -o got http://{WEBSITE}/) &");
    trace(laptop, &daemon).says("still running");
    laptop.write("go", "");
    eventually("the daemon that was left behind", || laptop.run("grep origin got").result());

    let line = format!("clearway trace -- sh -c 'curl -s http://{WEBSITE}/; exec sleep 1d'");
    let endless = laptop.command(&line).spawn("endless");
    wait_for("its call", || laptop.log("endless").contains("origin"));
    assert!(endless.terminate().success());
    assert!(laptop.log("endless").contains("www.example.test:80"));
}

#[test]
fn the_service_traces_a_command_line_for_the_window() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let _service = laptop.start_daemon();
    let request = json!({ "method": "Trace", "command": format!("curl -s 'http://{WEBSITE}/'") });
    let ask = "socat -t 100 - UNIX:.local/state/clearway/engine.sock";
    let reply = eventually("the engine", || {
        laptop.command(ask).input(&format!("{request}\n")).run().result()
    });
    assert_eq!(reply.json::<Value>()["Ok"]["connections"][0]["target"], "www.example.test:80");
}

#[test]
fn the_window_runs_a_program_with_the_next_terminals_environment() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&crate::tools::work(Proxy::Plain, "targets = ['shell']\n"));
    let _service = laptop.start_daemon();
    laptop.await_service_at_rest();
    let curl = format!("curl -fsS http://{WEBSITE}/");
    laptop.new_shell(&curl).succeeds();

    let request = json!({ "method": "Trace", "command": curl });
    let ask = laptop.command("socat -t 100 - UNIX:.local/state/clearway/engine.sock");
    let report = &ask.input(&format!("{request}\n")).run().json::<Value>()["Ok"];
    assert_eq!((&report["exit"], &report["connections"][0]["route"]), (&json!(0), &json!("proxy")));
}

/// The way that macOS takes. Under another tracer, ptrace is refused on Linux too.
#[test]
fn without_ptrace_connections_are_sampled_and_that_is_said() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.export_proxy("http://203.0.113.10:80");
    // The connections stay open until lsof has been run twice more, however slow the machine is.
    laptop.write("bin/lsof", "#!/bin/sh\n/usr/bin/lsof \"$@\"\necho >>listings\n");
    laptop.write(
        "hold.sh",
        "exec 3<>/dev/tcp/203.0.113.10/80 4<>/dev/tcp/203.0.113.10/443\n: >listings\nuntil [ $(wc -l <listings) -ge 3 ]; do sleep 0.1; done\n",
    );
    let nested = "chmod +x bin/lsof; PATH=$HOME/bin:$PATH clearway trace -- sh -c 'clearway trace --json -- sh -c \"bash hold.sh; true\" >inner.json'";
    laptop.run(nested).succeeds();
    let inner = laptop.run("cat inner.json").says("ptrace is refused").says("may be missing");
    assert_eq!(calls(&inner), ["proxy 203.0.113.10:80", "direct! 203.0.113.10:443"]);
}
