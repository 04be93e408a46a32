//! Planted secrets, and everything run at the most verbose level.

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_tests::ApiCertificate::WithLocalhost;
use clearway_tests::Network::Office;
use clearway_tests::{KUBECONFIG, PASSWORD, Proxy, USER, wait_for};
use serde_json::json;

use crate::story::{FROM_PROXY, RELAY_ON, at, await_via};

const TOKEN: &str = "planted-token";
const DOCKER: &str = ".docker/config.json";
const VSCODE: &str = ".config/Code/User/settings.json";

#[test]
fn none_reaches_an_output_a_command_line_or_another_file() {
    let lab = at(Office);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    desktop.start_keyring();
    lab.vm().start_kubernetes(WithLocalhost);
    lab.vm().start_docker(&[]);
    laptop.export("DOCKER_HOST", clearway_tests::DOCKER_HOST);
    laptop.run(&format!("kubectl config set-credentials other --token {TOKEN}")).succeeds();
    let key = laptop.run("kubectl config view --raw -o 'jsonpath={..client-key-data}'").stdout;
    let url = Proxy::Basic.with_password();
    laptop.export_proxy(&url);
    let basic = BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"));
    let header = format!("[http \"https://goproxy.test\"]\n\textraHeader = Private: {TOKEN}\n");
    laptop.write(".gitconfig", &format!("[http]\n\tproxy = {url}\n{header}"));
    laptop.write(".npmrc", &format!("//npm-proxy.test/:_authToken={TOKEN}\n"));
    laptop
        .write(DOCKER, &json!({ "auths": { "docker-proxy.test": { "auth": basic } } }).to_string());
    laptop
        .write(VSCODE, &json!({ "http.proxyAuthorization": format!("Basic {basic}") }).to_string());
    laptop
        .write("/run/user/1000/secrets", &["w0rd", TOKEN, &key[60..100], &basic[..16]].join("\n"));
    let profile = |proxy: Proxy| {
        let user = if proxy == Proxy::Ntlm { r"CORP\alice" } else { USER };
        format!(
            "targets = ['shell', 'kubeconfig', 'git', 'npm']\n{RELAY_ON}[[profile]]\nname = 'work'\nproxy = '{proxy}'\nuser = '{user}'"
        )
    };

    // Every command line that anything starts, however briefly it runs.
    let traced = |name: &str, line: &str| {
        format!(
            "strace -f --seccomp-bpf -e trace=execve -s 9999 -A -o /tmp/{name}.started clearway {line}"
        )
    };
    laptop.set_variable("CLEARWAY_LOG", "trace");
    laptop.set_variable("RUST_LOG", "trace");
    laptop.configure(&profile(Proxy::Basic));
    let _engine = laptop
        .command(&format!("{} >/tmp/engine.out 2>&1", traced("engine", "daemon")))
        .spawn("daemon");
    wait_for("the engine", || laptop.exists(".local/state/clearway/relay.pid"));
    let run = |line: &str| {
        laptop
            .command(&format!("{} >>/tmp/commands.out 2>&1", traced("commands", line)))
            .input(PASSWORD)
            .run()
    };
    for proxy in [Proxy::Basic, Proxy::Ntlm] {
        laptop.configure(&profile(proxy));
        run("login work --password-stdin").succeeds();
        run("apply --yes").succeeds();
        await_via(laptop, FROM_PROXY);
    }
    let commands = "detect; status --details; status --json; check https://www.example.test/ --details; fix --yes; tools; tools --json; \
        kube list; kube localhost rancher-desktop --yes; env; env --json; why https://a.test/; lint .bashrc; explain .bashrc; \
        cluster patch --format env --proxy http://proxy:1; trace -- curl -s https://www.example.test/; history --diff; history --json; undo --all --dry-run";
    commands.split("; ").for_each(|command| drop(run(command)));
    run("report --yes").succeeds();
    laptop
        .run("cat clearway-report.txt")
        .says("alice:****@")
        .says("kubectl → rancher-desktop")
        .says(" DEBUG ");
    laptop
        .run("cat /tmp/commands.out /tmp/commands.started")
        .says("+    server: https://127.0.0.1")
        .says("execve")
        .never_says("unrecognized");

    laptop.run("cat .gitconfig").never_says("w0rd");
    let holders = laptop
        .run(
            "grep -rlFf /run/user/1000/secrets . /tmp/*.out /tmp/*.started | xargs stat -c '%a %n'",
        )
        .succeeds()
        .stdout;
    let is_allowed = |holder: &&str| {
        holder.starts_with("600 ./.local/state/clearway/journal/copies/")
            || [".bashrc", ".gitconfig", ".npmrc", DOCKER, VSCODE, KUBECONFIG]
                .iter()
                .any(|own| holder.ends_with(&format!(" ./{own}")))
    };
    assert_eq!(holders.lines().filter(|holder| !is_allowed(holder)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn env_leaves_a_variable_with_a_password_as_it_is_spelled() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export("https_proxy", format!("{}/", Proxy::Basic.with_password()));
    laptop.configure(&format!("[[profile]]\nname = 'work'\nproxy = '{}'", Proxy::Basic));
    laptop.clearway("env --shell bash").succeeds().says("${https_proxy").never_says("w0rd");
}
