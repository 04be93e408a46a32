//! Each way in which curl fails behind a proxy, staged for real.

use clearway_tests::Network::{Home, Hotel, Office};
use clearway_tests::{
    BLACK_HOLE, BLOCKED_SITE, COMPANY_CA, DAY, Kind, Lab, Laptop, Proxy, Route, State, USER,
    WEBSITE, wait_for,
};

use crate::story::{CURL, FROM_PROXY, PLAIN_PAGE, SECURE_PAGE, at};

/// Checks that real curl fails with `error`, and asks Clearway why.
#[track_caller]
fn diagnose(laptop: &Laptop, url: &str, error: &str) -> Route {
    laptop.run(&format!("curl -fsS -w 'CONNECT: %{{http_connect}}' {url}")).fails_with(error);
    laptop.check(url)
}

#[track_caller]
fn assert_works(laptop: &Laptop, url: &str) {
    laptop.run(&format!("curl -fsS {url}")).succeeds();
    laptop.check(url).works();
}

/// Checks that both origins were fetched through each of `proxies`, and the other pairs skipped.
#[track_caller]
fn assert_pairs(lab: &Lab, proxies: &[Proxy]) {
    let status = lab.laptop().status();
    let routes = status.of_kind(Kind::Web);
    let count = |state| routes.iter().filter(|route| route.state == state).count();
    let tested = 2 * proxies.len();
    assert_eq!((count(State::Ok), count(State::Skipped)), (tested, 4 - tested), "{status:#?}");
    for proxy in proxies {
        for target in [PLAIN_PAGE, &format!("{WEBSITE}:443")] {
            wait_for(&format!("{target} in the log of {proxy}"), || {
                let requests = lab.company().proxy_requests();
                requests.iter().any(|r| r.port == proxy.port() && r.target == target)
            });
        }
    }
}

#[test]
fn an_http_proxy_is_tried_with_both_origins() {
    let lab = at(Office);
    lab.laptop().export_proxy(Proxy::Plain);
    assert_pairs(&lab, &[Proxy::Plain]);
}

#[test]
fn an_https_proxy_is_tried_with_both_origins() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Tls);
    diagnose(laptop, SECURE_PAGE, "certificate").fails().mentions(COMPANY_CA);
    laptop.trust_company_ca();
    assert_pairs(&lab, &[Proxy::Tls]);
    assert_works(laptop, PLAIN_PAGE);
    assert_works(laptop, SECURE_PAGE);
}

#[test]
fn with_both_kinds_of_proxy_all_four_pairs_are_tried() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.trust_company_ca();
    laptop.export("http_proxy", Proxy::Plain);
    laptop.export("https_proxy", Proxy::Tls);
    assert_pairs(&lab, &[Proxy::Plain, Proxy::Tls]);
}

#[test]
fn a_shell_without_the_networks_proxy_is_given_it() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&DAY.replace(r#"["shell", "kubeconfig"]"#, "[]"));
    diagnose(laptop, SECURE_PAGE, "Could not resolve host").fails_with("proxy-not-set");

    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(CURL).says(FROM_PROXY);
}

#[test]
fn curl_does_not_read_upper_case_http_proxy() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export("HTTP_PROXY", Proxy::Plain);
    for page in [PLAIN_PAGE, SECURE_PAGE] {
        diagnose(laptop, page, "Could not resolve host").fails_with("proxy-var-mismatch");
    }
    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(&format!("{CURL} {PLAIN_PAGE} --fail-early")).succeeds();
}

#[test]
fn the_wrong_scheme_for_the_proxy_is_named_either_way() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.trust_company_ca();
    laptop.export_proxy(format!("http://{}", Proxy::Tls.address()));
    diagnose(laptop, SECURE_PAGE, "(56)").fails_with("proxy-scheme-mismatch");
    laptop.export_proxy(format!("https://{}", Proxy::Plain.address()));
    diagnose(laptop, SECURE_PAGE, "wrong version number").fails_with("proxy-scheme-mismatch");
}

#[test]
fn a_mistyped_proxy_is_named_without_its_password() {
    let lab = at(Office);
    let laptop = lab.laptop();
    let address = Proxy::Basic.address();
    for proxy in [format!("http://{USER}:se#cret@{address}"), format!("http://http://{address}")] {
        laptop.export_proxy(proxy);
        diagnose(laptop, SECURE_PAGE, "curl: (5)").fails_with("proxy-url-malformed");
        for command in ["status", "status --json", "detect", "detect --json", "fix --dry-run"] {
            laptop.clearway(command).never_says("cret");
        }
    }
}

#[test]
fn a_proxy_that_wants_a_sign_in_names_its_scheme() {
    let lab = at(Office);
    let laptop = lab.laptop();
    for (proxy, scheme) in
        [(Proxy::Basic, "Basic"), (Proxy::Ntlm, "NTLM"), (Proxy::Negotiate, "Negotiate")]
    {
        laptop.export_proxy(proxy);
        for page in [PLAIN_PAGE, SECURE_PAGE] {
            diagnose(laptop, page, "407").fails_with("proxy-auth-required").mentions(scheme);
        }
    }
    laptop.export_proxy(format!("http://{USER}:outdated@{}", Proxy::Basic.address()));
    diagnose(laptop, SECURE_PAGE, "407").fails_with("proxy-auth-required");
    laptop.export_proxy(Proxy::Basic.with_password());
    assert_works(laptop, SECURE_PAGE);
}

#[test]
fn a_proxy_that_is_down_or_on_another_network_is_unreachable() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Plain);
    diagnose(laptop, SECURE_PAGE, "Could not resolve proxy").fails_with("proxy-unreachable");

    lab.join(Office);
    assert_works(laptop, SECURE_PAGE);
    lab.company().stop_proxy();
    diagnose(laptop, SECURE_PAGE, "Failed to connect").fails_with("proxy-unreachable");
}

#[test]
fn a_site_that_the_proxy_refuses_fails_alone() {
    let lab = at(Office);
    let laptop = lab.laptop();
    let blocked = format!("https://{BLOCKED_SITE}/");
    laptop.export_proxy(Proxy::Plain);
    diagnose(laptop, &blocked, "403").fails_with("proxy-denied");
    diagnose(laptop, &format!("http://{BLOCKED_SITE}/"), "403").fails_with("proxy-denied");

    let route = |name, url| format!("[[route]]\nname = '{name}'\nurl = '{url}'\n");
    laptop.configure(&(route("docs", SECURE_PAGE) + &route("forum", &blocked)));
    let status = laptop.status();
    status.route(Kind::Web, "docs").works();
    status.route(Kind::Web, "forum").fails_with("proxy-denied");
}

#[test]
fn inspection_is_named_with_its_issuer_until_curl_trusts_it() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Inspecting);
    diagnose(laptop, SECURE_PAGE, "(60)").fails_with("tls-intercepted").mentions(COMPANY_CA);

    // Node's variable means nothing to curl.
    laptop.export("NODE_EXTRA_CA_CERTS", "/run/lab/pki/corp-ca.crt");
    diagnose(laptop, SECURE_PAGE, "(60)").fails_with("tls-intercepted");
    laptop.export("CURL_CA_BUNDLE", "/run/lab/pki/corp-ca.crt");
    assert_works(laptop, SECURE_PAGE);
}

#[test]
fn a_captive_portal_is_never_green() {
    let lab = at(Hotel);
    let laptop = lab.laptop();
    laptop.run(&format!("curl -sSL {PLAIN_PAGE}")).says("Sign in");
    laptop.check(PLAIN_PAGE).fails_with("captive-portal");
    diagnose(laptop, SECURE_PAGE, "(60)").fails_with("captive-portal");
}

#[test]
fn the_origins_own_errors_change_nothing() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Plain);
    for (path, code) in [("missing", "404"), ("busy", "429")] {
        diagnose(laptop, &format!("{SECURE_PAGE}{path}"), code).has_cause("not-proxy");
    }
    laptop.configure(&format!("[[route]]\nname = 'gone'\nurl = '{SECURE_PAGE}missing'"));
    let before = laptop.files();
    laptop.clearway("fix --yes");
    assert_eq!(laptop.files(), before);
}

#[test]
fn a_black_hole_fails_at_the_deadline_and_hides_no_other_route() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.configure(&format!("[[route]]\nname = 'silent'\nurl = 'https://{BLACK_HOLE}/'"));
    let status = laptop.status();
    status.route(Kind::Web, "silent").fails();
    assert!(status.routes.iter().any(|route| route.state == State::Ok), "{status:#?}");
}

#[test]
fn a_proxy_that_only_this_terminal_has_is_written_out_for_the_next() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.set_variable("HTTP_PROXY", Proxy::Plain);
    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(CURL).says(FROM_PROXY);

    lab.join(Home);
    laptop.new_shell("clearway status").says("a fix made on another network");
}

#[test]
fn a_proxy_that_reaches_nothing_is_not_fixed_host_by_host_and_a_fixs_entry_can_go_again() {
    let lab = at(Home);
    let laptop = lab.laptop();
    // A stand-in for a local proxy whose own upstream is gone.
    laptop.write(
        "answer",
        "HTTP/1.1 502 Bad Gateway\r\nServer: tinyproxy\r\nContent-Length: 0\r\n\r\n",
    );
    laptop.start(
        "proxy",
        "socat TCP-LISTEN:3128,fork,reuseaddr SYSTEM:'head -n1 >/dev/null; cat /home/alice/answer'",
    );
    laptop.await_listener("proxy", "127.0.0.1:3128");
    laptop.export_proxy("http://127.0.0.1:3128");
    laptop.check(SECURE_PAGE).fails_with("proxy-unreachable").mentions("Connect directly");

    laptop.configure("[[route]]\nname = 'one'\nurl = 'https://example.com/'");
    laptop.clearway("fix one --yes").succeeds().says("Add example.com to NO_PROXY");
    lab.join(Office);
    laptop.write(
        ".bashrc",
        &laptop.read(".bashrc").replace("127.0.0.1:3128", "proxy.corp.test:3128"),
    );
    laptop.status_in_new_shell().route(Kind::Web, "one").fails_with("bypass-too-broad");
    laptop.new_shell("clearway fix --yes").succeeds();
    laptop.new_shell("curl -fsS https://example.com/").says(FROM_PROXY);
}
