//! Profiles without the daemon: `use`, `apply`, `env` and `exec`.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{DAY, Laptop, PAC_URL, Proxy, Tunnel};

use crate::story::{CURL, FROM_HOME, FROM_PROXY, at, bypass_list};

fn profile(laptop: &Laptop) -> String {
    laptop.status().profile.unwrap_or_default()
}

#[test]
fn each_kind_of_rule_tells_the_networks_apart() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let matches = |when: &str| {
        laptop
            .configure(&format!("[[profile]]\nname = 'it'\nproxy = 'direct'\nwhen = {{ {when} }}"));
        match profile(laptop).as_str() {
            "it" => true,
            "system" => false,
            other => panic!("`{when}` chose {other}"),
        }
    };
    let rules = [
        "vpn = true",
        "vpn = 'wg*'",
        "vpn = 'tun*'",
        "vpn = false",
        "dns_suffix = 'corp.test'",
        "subnet = '10.10.0.0/24'",
        "gateway = '10.10.0.1'",
        "reachable = 'proxy.corp.test:3128'",
        "vpn = false, dns_suffix = 'corp.test'",
    ];
    let marks =
        || rules.map(|when| if matches(when) { 'x' } else { '-' }).iter().collect::<String>();
    assert_eq!(marks(), "---x-----");
    lab.connect_vpn(Tunnel::Split);
    assert_eq!(marks(), "xx--x--x-");
    lab.join(Office);
    assert_eq!(marks(), "---xxxxxx");
}

#[test]
fn env_and_exec_give_the_profiles_variables_and_write_nothing() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    let before = laptop.files();
    let by_env = format!(r#"eval "$(clearway env)" && {CURL}"#);
    laptop.run(CURL).fails_with("Could not resolve");
    laptop.run(&by_env).says(FROM_PROXY);
    laptop.clearway(&format!("exec -- {CURL}")).says(FROM_PROXY);
    laptop.clearway("exec -- curl -fsS http://intranet.corp.test/").says("from=10.10.0.50");
    laptop.clearway("exec -- sh -c 'exit 7'").exits_with(7);

    lab.join(Home);
    laptop.set_variable("https_proxy", Proxy::Plain);
    laptop.run(&by_env).says(FROM_HOME);
    laptop.clearway(&format!("exec -- {CURL}")).says(FROM_HOME);
    assert_eq!(laptop.files(), before);
}

#[test]
fn apply_serves_bash_zsh_and_fish() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    laptop.write(".config/fish/config.fish", "set -g fish_greeting\n");
    laptop.clearway("apply --yes").succeeds();
    for shell in ["bash", "zsh", "fish"] {
        laptop.new_shell_of(shell, CURL).says(FROM_PROXY);
    }
    laptop.run(&format!("bash -l -c '{CURL}'")).says(FROM_PROXY);

    let applied = laptop.files();
    laptop.clearway("apply --yes").succeeds();
    assert_eq!(laptop.files(), applied);
}

#[test]
fn no_proxy_joins_the_users_entries_the_profiles_and_loopback() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    laptop.export("no_proxy", "mine.test");
    laptop.clearway("apply --yes").succeeds();

    let list = bypass_list(laptop);
    for entry in ["mine.test", "corp.test", ".corp.test", "localhost", "127.0.0.1", "::1"] {
        assert_eq!(list.iter().filter(|listed| *listed == entry).count(), 1, "{entry}: {list:?}");
    }
    assert_eq!(laptop.variable_in_new_shell("no_proxy"), Some(list.join(",")));
}

#[test]
fn direct_unsets_the_users_proxy_and_off_brings_it_back() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    laptop.export_proxy(Proxy::Plain);
    laptop.clearway("apply --yes").succeeds();
    assert_eq!(laptop.variable_in_new_shell("HTTPS_PROXY"), None);
    laptop.new_shell(CURL).says(FROM_HOME);

    laptop.clearway("use off").succeeds();
    assert_eq!(laptop.variable_in_new_shell("HTTPS_PROXY"), Some(Proxy::Plain.to_string()));
    assert_eq!(laptop.variable_in_new_shell("NO_PROXY"), None);
}

#[test]
fn system_never_means_what_clearway_wrote() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&DAY.replace(r#"proxy = "direct""#, r#"proxy = "system""#));
    laptop.clearway("apply --yes").succeeds();

    lab.join(Home);
    laptop.new_shell("clearway apply --yes").succeeds();
    laptop.new_shell(CURL).says(FROM_HOME);
}

#[test]
fn a_pac_profile_says_that_variables_cannot_express_it() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&format!("targets = ['shell']\n[[profile]]\nname = 'a'\npac = '{PAC_URL}'"));
    laptop.export_proxy(Proxy::Plain);
    laptop.clearway("apply --yes").says("PAC");
    assert_eq!(laptop.variable_in_new_shell("https_proxy"), Some(Proxy::Plain.to_string()));
}
