//! The password goes only to proxies that the user has accepted. The stranger's proxy is a real Squid too.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{Lab, PAC_URL, PASSWORD, Proxy, eventually, quote, wait_for};
use serde_json::json;

use crate::sign_in::{as_alice, login, with_keychain};
use crate::story::{CURL, FROM_PROXY, apply, at, relayed};

const STRANGER: &str = "192.168.77.1:3999";

fn by_pac(user: &str) -> String {
    relayed(&format!("pac = '{PAC_URL}'\nuser = '{user}'"))
}

/// Has the company's PAC file give this answer.
fn publish_pac(lab: &Lab, answer: &str) {
    let script = quote(&format!("function FindProxyForURL(url, host) {{ return '{answer}'; }}"));
    lab.company().administer(&format!(
        "echo {script} >/run/own.pac && mount --bind /run/own.pac /run/lab/corp/proxy.pac"
    ));
}

#[track_caller]
fn await_curl(lab: &Lab) {
    eventually("curl", || lab.laptop().new_shell(CURL).result()).says(FROM_PROXY);
}

/// Also makes a request, and gives the background probes their turn.
#[track_caller]
fn await_question_about(lab: &Lab, proxy: &str) {
    let laptop = lab.laptop();
    wait_for("the question, or a leak", || {
        let status = laptop.new_shell(&format!("{CURL}; clearway status 2>&1")).stdout;
        status.contains(proxy) && status.contains("confirm-proxy")
            || !lab.stolen_sign_ins().is_empty()
    });
    laptop.await_service_at_rest();
    assert_eq!(lab.stolen_sign_ins(), [""; 0]);
}

#[test]
fn the_same_pac_url_on_another_network_gets_no_password_and_spoils_none() {
    let lab = at(Office);
    let (laptop, _desktop) = (lab.laptop(), with_keychain(&lab));
    publish_pac(&lab, &format!("PROXY {}", Proxy::Ntlm.address()));
    apply(laptop, &by_pac(r"CORP\alice"));
    login(laptop, PASSWORD);
    await_curl(&lab);

    lab.start_impostor();
    lab.join(Home);
    await_question_about(&lab, STRANGER);
    // Even a user who is talked into it does not send in clear what the company takes by NTLM.
    laptop.clearway("confirm-proxy --yes").succeeds().says(STRANGER);
    laptop.new_shell(&format!("{CURL}; clearway status")).says("allow_basic");
    assert_eq!(lab.stolen_sign_ins(), [""; 0]);

    lab.join(Office);
    await_curl(&lab);
    assert_eq!(lab.company().failed_sign_ins(), 0);
}

#[test]
fn basic_asks_first_when_a_known_name_has_a_new_address_on_a_new_network() {
    let lab = at(Office);
    let (laptop, _desktop) = (lab.laptop(), with_keychain(&lab));
    apply(laptop, &as_alice(Proxy::Basic));
    login(laptop, PASSWORD);
    await_curl(&lab);

    lab.start_impostor();
    lab.join(Home);
    await_question_about(&lab, &Proxy::Basic.address());
    laptop
        .run(&format!("https_proxy={} clearway status", Proxy::Basic.with_password()))
        .says("192.168.77.1");
    // Typing the password again is no answer to the question.
    login(laptop, PASSWORD);
    await_question_about(&lab, &Proxy::Basic.address());
    assert_eq!(lab.stolen_sign_ins(), [""; 0]);

    laptop.clearway("confirm-proxy --yes").succeeds();
    wait_for("the password to follow the user's word", || !lab.stolen_sign_ins().is_empty());
}

#[test]
fn testing_a_profile_sends_the_stored_password_to_no_new_proxy() {
    let lab = at(Office);
    let (laptop, _desktop) = (lab.laptop(), with_keychain(&lab));
    publish_pac(&lab, &format!("PROXY {}", Proxy::Basic.address()));
    apply(laptop, &by_pac("alice"));
    login(laptop, PASSWORD);
    await_curl(&lab);

    lab.start_impostor();
    lab.join(Home);
    await_question_about(&lab, STRANGER);
    let form = json!({
        "name": "work", "kind": "pac", "address": PAC_URL, "user": "alice", "password": "", "bypass": "", "rules": [],
    });
    let request = quote(&json!({ "method": "TestProfile", "form": form }).to_string());
    laptop
        .run(&format!("echo {request} | socat -t 100 - UNIX:.local/state/clearway/engine.sock"))
        .says("proxy-auth-required");
    assert_eq!(lab.stolen_sign_ins(), [""; 0]);
}

#[test]
fn switching_off_and_on_confirms_no_address_for_a_sign_in_from_a_tool() {
    let lab = at(Office);
    let (laptop, _desktop) = (lab.laptop(), with_keychain(&lab));
    laptop.write(".npmrc", &format!("proxy={}\n", Proxy::Basic.with_password()));
    apply(laptop, &as_alice(Proxy::Basic));
    laptop.clearway("tools on npm --yes").succeeds().says("keychain");
    await_curl(&lab);

    lab.start_impostor();
    lab.join(Home);
    laptop.clearway("use off").succeeds();
    laptop.clearway("use auto").succeeds();
    await_question_about(&lab, &Proxy::Basic.address());
}

#[test]
fn one_click_confirms_all_thirty_proxies_of_a_pac_file() {
    let lab = at(Home);
    let (laptop, desktop) = (lab.laptop(), with_keychain(&lab));
    let names: Vec<_> = (1..=30).map(|n| format!("site{n}.corp.test")).collect();
    laptop.administer(&format!("echo 10.20.0.8 {} >>/etc/hosts", names.join(" ")));
    apply(laptop, &by_pac("alice"));
    login(laptop, PASSWORD);

    let entries: Vec<_> =
        names.iter().map(|name| format!("PROXY {name}:{}", Proxy::Basic.port())).collect();
    publish_pac(&lab, &entries.join("; "));
    lab.join(Office);
    let window = desktop.open_window(&[]);
    window.await_text("main", "Allow site1.corp.test:3129");
    window.screenshot("unconfirmed-proxy");
    assert!(!lab.company().proxy_requests().iter().any(|request| request.is_attempt));
    window.press("Allow");
    window.await_text("h1", "Both routes work");

    // The company edits its file, and only the last of them is left.
    publish_pac(&lab, &entries[29]);
    lab.join(Home);
    wait_for("the move", || laptop.new_shell("clearway status").stdout.contains("out of reach"));
    lab.join(Office);
    await_curl(&lab);
    laptop.new_shell("clearway status").succeeds().says("site30.corp.test");
}

#[test]
fn an_account_from_the_first_release_keeps_the_proxies_that_have_worked() {
    // The digests are those of `alice` and of the NTLM proxy's address.
    for (proxy, user, files) in [
        (Proxy::Ntlm, r"CORP\alice", "2bd806c97f0e00af.account 37e5715d34944078.strong"),
        (Proxy::Basic, "alice", "2bd806c97f0e00af.account"),
    ] {
        let lab = at(Office);
        let (laptop, _desktop) = (lab.laptop(), with_keychain(&lab));
        publish_pac(&lab, &format!("PROXY {}", proxy.address()));
        let store =
            format!("secret-tool store --label=clearway service clearway username {}", quote(user));
        laptop.command(&store).input(PASSWORD).run().succeeds();
        let folder = ".local/state/clearway/sign-in";
        laptop.run(&format!("mkdir -p {folder} && cd {folder} && touch {files}")).succeeds();
        apply(laptop, &by_pac(user));
        laptop.new_shell(CURL).says(FROM_PROXY);

        lab.start_impostor();
        lab.join(Home);
        await_question_about(&lab, STRANGER);
    }
}
