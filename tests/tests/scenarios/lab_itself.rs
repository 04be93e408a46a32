//! The lab behaves like the networks it stands for. Clearway takes no part in these.

use clearway_tests::ApiCertificate::{WithLocalhost, WithoutLocalhost};
use clearway_tests::Network::{Home, Hotel, Office, Offline};
use clearway_tests::{
    BLACK_HOLE, BLOCKED_SITE, COMPANY_CA, DOCKER_HOST, IMAGE, Lab, PAC_URL, PASSWORD, Proxy,
    Tunnel, USER, VM_ADDRESS, WEBSITE, wait_for,
};

fn fetch(options: &str) -> String {
    format!("curl -sS {options} https://{WEBSITE}/")
}

#[test]
fn each_network_has_its_own_way_out() {
    let lab = Lab::start();
    let laptop = lab.laptop();
    let (direct, by_proxy) = (fetch(""), fetch(&format!("-x {}", Proxy::Plain)));
    laptop.run(&direct).says("origin https from=203.0.113.2");
    lab.vm().run(&direct).says("origin https from=203.0.113.2");
    laptop.run(&by_proxy).fails_with("Could not resolve proxy");
    laptop.run(&format!("curl -sSm1 http://{BLACK_HOLE}")).exits_with(28);

    lab.join(Office);
    laptop.run(&direct).fails_with("Could not resolve host");
    laptop.run(&by_proxy).says("origin https from=203.0.113.3");
    lab.vm().run(&by_proxy).says("origin https from=203.0.113.3");
    laptop.run(&format!("curl -fsS {PAC_URL}")).says("FindProxyForURL");
    laptop.run("curl -fsS http://wpad/wpad.dat").says("FindProxyForURL");

    lab.join(Hotel);
    laptop.run(&format!("curl -sSL http://{WEBSITE}/")).says("Sign in");
    laptop.run(&direct).fails_with("no alternative certificate subject name");

    lab.join(Offline);
    laptop.run("curl -sS http://203.0.113.10/").exits_with(7);

    lab.join(Home);
    laptop.run(&direct).succeeds();
}

#[test]
fn the_proxy_refuses_inspects_and_logs() {
    let lab = Lab::start();
    let laptop = lab.laptop();
    lab.join(Office);
    let curl = |proxy: Proxy, url: &str| laptop.run(&format!("curl -sSv -x {proxy} {url}"));
    let website = format!("https://{WEBSITE}/");

    curl(Proxy::Plain, &format!("https://{BLOCKED_SITE}/")).fails_with("response 403");
    curl(Proxy::Plain, &format!("-p http://{WEBSITE}/")).fails_with("response 403");
    curl(Proxy::AnyPort, &format!("-p http://{WEBSITE}/")).says("origin http ");
    curl(Proxy::Tls, &website).exits_with(60);
    curl(Proxy::Inspecting, &website).exits_with(60);
    laptop.trust_company_ca();
    curl(Proxy::Tls, &website).succeeds();
    curl(Proxy::Inspecting, &website).succeeds().says(&format!("issuer: CN={COMPANY_CA}"));

    wait_for("the refusal in the log", || {
        let requests = lab.company().proxy_requests();
        requests.iter().any(|r| r.target == format!("{BLOCKED_SITE}:443") && r.status == 403)
    });
    lab.company().stop_proxy();
    curl(Proxy::Plain, &website).exits_with(7);
    lab.company().start_proxy();
    curl(Proxy::Plain, &website).succeeds();
}

#[test]
fn the_proxy_checks_basic_ntlm_and_kerberos() {
    let lab = Lab::start();
    let laptop = lab.laptop();
    lab.join(Office);
    let curl = |proxy: Proxy, options: &str| laptop.run(&fetch(&format!("-x {proxy} {options}")));

    laptop.run(&fetch(&format!("-x {}", Proxy::Basic.with_password()))).succeeds();
    curl(Proxy::Basic, &format!("-U {USER}:wrong")).fails_with("407");

    curl(Proxy::Ntlm, &format!(r"--proxy-ntlm -U 'CORP\{USER}:{PASSWORD}'")).succeeds();
    curl(Proxy::Ntlm, &format!(r"--proxy-ntlm -U 'CORP\{USER}:wrong'")).fails_with("407");
    curl(Proxy::Ntlm, &format!(r"--proxy-ntlm -U 'CORP\bob:{PASSWORD}'")).fails_with("407");

    lab.company().start_kerberos();
    curl(Proxy::Negotiate, "--proxy-negotiate -U :").fails_with("407");
    laptop.command(&format!("kinit {USER}")).input(PASSWORD).run().succeeds();
    curl(Proxy::Negotiate, "--proxy-negotiate -U :").succeeds();

    for proxy in [Proxy::Ntlm, Proxy::Negotiate] {
        curl(proxy, &format!("-U {USER}:{PASSWORD}")).fails_with("407");
    }
    wait_for("the Kerberos user in the log", || {
        let requests = lab.company().proxy_requests();
        requests.iter().any(|r| r.status == 200 && r.user.as_deref() == Some("alice@CORP.TEST"))
    });
}

#[test]
fn only_a_capturing_vpn_takes_the_vms_subnet() {
    let lab = Lab::start();
    let laptop = lab.laptop();
    let route_to = |address: &str| laptop.run(&format!("ip route get {address}"));
    for (tunnel, to_vm, to_web) in [
        (Tunnel::Split, "wsl0", "wlan0"),
        (Tunnel::Capture, "wg0", "wlan0"),
        (Tunnel::Full, "wsl0", "wg0"),
    ] {
        lab.connect_vpn(tunnel);
        laptop.run(&fetch(&format!("-x {}", Proxy::Plain))).succeeds();
        route_to(VM_ADDRESS).says(to_vm);
        route_to("203.0.113.10").says(to_web);
        lab.disconnect_vpn();
        laptop.run(&fetch("")).succeeds();
    }
}

#[test]
fn kubectl_reaches_the_cluster_by_address_and_by_localhost() {
    let lab = Lab::start();
    let laptop = lab.laptop();
    let by_localhost = "kubectl get --raw /readyz --server https://127.0.0.1:6443";
    lab.vm().start_kubernetes(WithoutLocalhost);
    laptop.run("kubectl auth whoami").succeeds().says("system:masters");
    laptop.run(by_localhost).fails_with("not 127.0.0.1");

    lab.vm().start_kubernetes(WithLocalhost);
    lab.connect_vpn(Tunnel::Capture);
    laptop.run(by_localhost).succeeds();
}

#[test]
fn dockerd_pulls_with_its_own_variables() {
    let lab = Lab::start();
    let (laptop, vm) = (lab.laptop(), lab.vm());
    lab.join(Office);
    vm.start_ssh();
    vm.start_docker(&[]);
    laptop.run(&format!("ssh vm docker pull {IMAGE}")).fails_with("no such host");

    vm.start_docker(&[("HTTPS_PROXY", &Proxy::Plain.to_string())]);
    laptop.run(&format!("docker -H {DOCKER_HOST} pull {IMAGE}")).succeeds();
}

#[test]
fn an_open_terminal_keeps_what_was_typed_into_it() {
    let lab = Lab::start();
    for shell in ["bash", "zsh", "fish"] {
        let terminal = lab.laptop().open_terminal(shell);
        terminal.run("printenv COLOUR").exits_with(1);
        terminal.type_line("export COLOUR=green");
        terminal.run("printenv COLOUR").says("green");
    }
}

#[test]
fn a_lab_shares_nothing_and_leaves_nothing() {
    let (lab, other) = (Lab::start(), Lab::start());
    let marker = format!("/etc/lab-marker-{}", std::process::id());
    lab.laptop().administer(&format!("touch {marker}"));
    assert!(lab.laptop().exists(&marker));
    assert!(!lab.vm().exists(&marker) && !other.laptop().exists(&marker));
    assert!(!std::fs::exists(&marker).unwrap());
    lab.laptop().run("id -un; env").says(USER).never_says("CARGO");

    let mut left_running = lab.laptop().command("sleep infinity").spawn("sleep");
    drop(lab);
    left_running.wait("the end of a process whose lab is gone");
}

#[test]
fn the_desktop_has_a_panel_a_keyring_and_settings() {
    let lab = Lab::start();
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    laptop
        .run(
            "gdbus call --session -d org.freedesktop.Notifications \
             -o /org/freedesktop/Notifications -m org.freedesktop.Notifications.Notify \
             mail 0 '' Lunch 'At noon' '[]' '{}' 0",
        )
        .succeeds();
    assert_eq!(desktop.await_notification("Lunch").body, "At noon");

    laptop.run("gsettings set org.gnome.system.proxy mode manual").succeeds();
    laptop.run("gsettings get org.gnome.system.proxy mode").says("manual");

    desktop.start_keyring();
    laptop.command("secret-tool store --label=x site lab").input("sesame").run().succeeds();
    laptop.run("secret-tool lookup site lab").says("sesame");
}
