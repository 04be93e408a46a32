//! Working inside a WSL distro. `wsl.exe` is a stand-in; the streams behind it are the lab's real ssh.

use clearway_tests::ApiCertificate::WithLocalhost;
use clearway_tests::Network::{Home, Office};
use clearway_tests::{Distro, KUBECONFIG, Kind, Lab, Proxy, eventually, wait_for};

use crate::story::{CURL, FROM_HOME, FROM_PROXY, KUBECTL, PLAIN_PAGE, RELAY_ON, apply, at};

fn office_and_home(targets: &str) -> String {
    let office = format!(
        "name = 'office'\nproxy = '{}'\nwhen = {{ dns_suffix = 'corp.test' }}",
        Proxy::Plain
    );
    format!(
        "targets = [{targets}]\n{RELAY_ON}[[profile]]\n{office}\n[[profile]]\nname = 'home'\nproxy = 'direct'\n"
    )
}

#[track_caller]
fn await_via(distro: &Distro, way: &str) {
    eventually(way, || distro.new_shell(&format!("{CURL} --max-time 5 | grep -F {way}")).result());
}

fn copy_kubeconfig_in(lab: &Lab) {
    lab.vm()
        .command("as-dev tee .kube/config")
        .input(&lab.laptop().read(KUBECONFIG))
        .run()
        .succeeds();
}

#[test]
fn with_no_network_of_its_own_a_distro_works_through_the_forwarder() {
    let lab = at(Office);
    let (laptop, distro) = (lab.laptop(), lab.install_distro());
    distro.unplug();
    let before = distro.files();
    apply(laptop, &office_and_home("'shell', 'git'"));
    await_via(&distro, FROM_PROXY);
    distro
        .new_shell(&format!("env -i HOME=$HOME git ls-remote {PLAIN_PAGE}app.git"))
        .says("refs/heads/main");
    let upload = format!("head -c 900k /dev/zero | curl -fsS --data-binary @- {PLAIN_PAGE} 2>&1");
    let at_once =
        distro.new_shell(&format!("for n in $(seq 20); do ({upload}) & done 2>/dev/null; wait"));
    assert_eq!(at_once.never_says("curl:").stdout.matches(FROM_PROXY).count(), 20);

    lab.join(Home);
    await_via(&distro, FROM_HOME);
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(distro.files(), before);
}

#[test]
fn a_stopped_distro_is_left_alone_until_its_first_terminal_asks_for_the_relay() {
    let lab = at(Office);
    let (laptop, distro) = (lab.laptop(), lab.install_distro());
    apply(laptop, &office_and_home("'shell'"));
    await_via(&distro, FROM_PROXY);
    let is_idle = || !laptop.run("pgrep -x ssh").is_success();
    laptop.await_service_at_rest();
    wait_for("only the forwarder", || laptop.run("pgrep -xc ssh").stdout.trim() == "1");
    distro.shut_down();
    wait_for("the engine to notice", || {
        laptop.read(".local/state/clearway/logs/engine.log").contains("lost its connection")
    });
    wait_for("the forwarder to end", is_idle);
    laptop.await_service_at_rest();
    // A visit that was under way as the distro stopped may have entered it.
    laptop.run("rm -f /tmp/started-by-clearway").succeeds();

    // On a new network the engine visits every guest.
    lab.join(Home);
    crate::story::await_via(laptop, FROM_HOME);
    laptop.await_service_at_rest();
    laptop.status();
    assert!(!laptop.exists("/tmp/started-by-clearway"));

    lab.vm().run("rm -f /tmp/wakings").succeeds();
    distro.list_as("Running");
    await_via(&distro, FROM_HOME);
    assert!(lab.vm().exists("/tmp/wakings"));
    laptop.clearway("stop").says("Stopped");
    wait_for("the distro's own variables", || {
        !distro.new_shell("printenv https_proxy").is_success()
    });
}

#[test]
fn a_distro_has_a_kubectl_route_and_a_fix_of_its_own() {
    let lab = at(Office);
    let (laptop, distro) = (lab.laptop(), lab.install_distro());
    lab.vm().start_kubernetes(WithLocalhost);
    copy_kubeconfig_in(&lab);
    laptop.run(&format!("rm {KUBECONFIG}")).succeeds();
    distro.new_shell(&format!("echo export HTTPS_PROXY={} >>.bashrc", Proxy::Plain)).succeeds();
    laptop.export_proxy(Proxy::Plain);
    let before = distro.files();
    distro.new_shell(KUBECTL).fails_with("Forbidden");
    laptop.status().only(Kind::KubeApi).fails_with("bypass-missing");

    laptop.clearway("fix --yes").says("Ubuntu:/home/dev/.bashrc");
    distro.new_shell(KUBECTL).succeeds();
    laptop.status().only(Kind::KubeApi).works();
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(distro.files(), before);
}

#[test]
fn a_distros_terminals_trust_the_companys_root() {
    let lab = at(Office);
    let (laptop, distro) = (lab.laptop(), lab.install_distro());
    apply(laptop, &crate::story::relayed(&format!("proxy = '{}'", Proxy::Inspecting)));
    wait_for("the proxy's certificate", || distro.new_shell(CURL).stderr.contains("certificate"));
    laptop.clearway("trust /run/lab/pki/corp-ca.crt --yes").succeeds();
    distro.new_shell(CURL).says(FROM_PROXY);
}
