//! Text stays text, in every language that Clearway writes.

use clearway_tests::Network::Office;
use clearway_tests::{Init, KUBECONFIG, Kind, Laptop, Proxy, SETTINGS, quote};
use serde_json::json;

use crate::story::{RELAY, RELAY_ON, at};

/// Makes `/tmp/ran` if any shell takes it for code.
const HOSTILE: &str =
    "a'\"$(touch /tmp/ran)`touch /tmp/ran`; touch /tmp/ran; %h%PATH% <b>&\u{2019}\\";
pub(crate) const PWSH: &str = "/run/lab/tools/powershell/bin/pwsh -NoLogo -c";

#[track_caller]
fn assert_shells_have(laptop: &Laptop, name: &str, value: &str) {
    for shell in ["bash -l -i -c", "zsh -l -i -c", "fish -l -c", PWSH] {
        laptop.run(&format!("{shell} 'printenv {name}'")).says(value);
    }
    assert!(!laptop.exists("/tmp/ran"));
}

#[test]
fn a_bypass_entry_or_host_that_is_no_name_is_refused() {
    let lab = at(Office);
    let laptop = lab.laptop();
    for bad in [HOSTILE, "a\nb", "$(id)", "a%41'"] {
        for keys in [
            format!("proxy = {}", json!(format!("http://{bad}:1"))),
            format!("proxy = 'direct'\nbypass = [{}]", json!(bad)),
        ] {
            laptop.configure(&format!("targets = ['shell']\n[[profile]]\nname = 'a'\n{keys}"));
            laptop.clearway("apply --yes").exits_with(2).says("config.toml, line");
        }
    }
}

#[test]
fn a_folder_and_own_entries_reach_shells_and_units_unchanged() {
    let lab = at(Office);
    let laptop = lab.laptop();
    let folder = format!("/home/alice/{}", HOSTILE.replace("/tmp/", "").replace('\\', ""));
    laptop.configure(&format!(
        "targets = ['shell']\n{RELAY_ON}[[profile]]\nname = {}\nproxy = '{}'",
        json!(HOSTILE),
        Proxy::Plain
    ));
    laptop
        .run(&format!(
            "mkdir -p .config/fish .config/powershell {0} && mv {SETTINGS} {0}",
            quote(&folder)
        ))
        .succeeds();
    laptop.set_variable("CLEARWAY_CONFIG", format!("{folder}/config.toml"));
    laptop.set_variable("XDG_STATE_HOME", &folder);
    laptop.set_variable("NO_PROXY", "$(touch${IFS}/tmp/ran),%h");
    laptop.clearway("apply --yes").succeeds();
    assert_shells_have(laptop, "https_proxy", RELAY);
    assert_shells_have(laptop, "no_proxy", "$(touch${IFS}/tmp/ran),%h,");
    laptop.run("systemd-analyze --user verify .config/systemd/user/clearway-*.service").succeeds();
    laptop
        .run("/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator")
        .says(RELAY);

    laptop.set_variable("no_proxy", "a\u{2019};touch${IFS}/tmp/ran");
    for (shell, line) in [
        ("bash -c", r#"eval "$(clearway env --shell bash)""#),
        ("fish -c", "clearway env --shell fish | source"),
        (PWSH, "clearway env --shell powershell | Invoke-Expression"),
    ] {
        laptop
            .run(&format!(
                "CLEARWAY_HOOK=off {shell} {}",
                quote(&format!("{line}; printenv no_proxy"))
            ))
            .says("a\u{2019},touch${IFS}/tmp/ran,$(touch");
    }
    assert!(!laptop.exists("/tmp/ran") && !laptop.exists("ran"));
}

#[test]
fn a_clusters_name_is_text_in_the_terminal_the_kubeconfig_and_a_notification() {
    let lab = at(clearway_tests::Network::Home);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    let _app = desktop.launch("clearway-desktop --hidden");
    desktop.tray();
    let name = format!("{HOSTILE}\n\u{1b}]0;title\u{7}\u{9d}: x");
    let config = json!({ "clusters": [{ "name": name, "cluster": { "server": "https://172.28.0.2:1" } }], "contexts": [{ "name": name, "context": { "cluster": name } }] });
    laptop.write(KUBECONFIG, &config.to_string().replace('\u{9d}', r"\u009d"));
    laptop.status().route(Kind::KubeApi, &name).fails();
    for command in [
        "status --details",
        "kube list",
        "kube list --json",
        &format!("kube localhost {} --no-verify --yes", quote(&name)),
        "history --diff",
        "report --dry-run",
    ] {
        laptop
            .run(&format!("CLICOLOR_FORCE=1 clearway {command}"))
            .says("touch /tmp/ran")
            .never_says("\u{1b}]")
            .never_says("\u{7}")
            .never_says("\u{9d}");
    }
    let view: serde_json::Value = laptop.run("kubectl config view -o json").succeeds().json();
    assert_eq!(
        (&view["clusters"][0]["name"], &view["clusters"][0]["cluster"]["server"]),
        (&json!(name), &json!("https://127.0.0.1:1"))
    );
    lab.connect_vpn(clearway_tests::Tunnel::Split);
    assert!(!desktop.await_notification("touch").body.contains("<b>"));
    assert!(!laptop.exists("/tmp/ran"));
}

#[test]
fn a_vms_name_and_own_entries_are_text_in_guest_scripts_and_xml() {
    let lab = at(Office);
    let (laptop, machine) = (lab.laptop(), lab.boot(Init::Systemd, &["docker"]));
    laptop.export("NO_PROXY", "$(touch${IFS}/tmp/ran),</a>&");
    laptop.configure(&format!("targets = ['engines', 'maven']\n[[vm]]\nname = {}\nexec = ['ssh', 'vm']\n[[profile]]\nname = 'a'\nproxy = '{}'", json!(HOSTILE), Proxy::Plain));
    laptop.clearway("apply --yes").succeeds();
    machine.run(&crate::engines::pull("docker")).succeeds();
    machine.run("ls /tmp/ran").fails_with("No such file");
    laptop
        .run("python3 -c \"import xml.dom.minidom as xml; xml.parse('.m2/settings.xml')\"")
        .succeeds();
    assert!(!laptop.exists("/tmp/ran"));
}
