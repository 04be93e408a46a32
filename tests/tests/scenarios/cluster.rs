//! kubectl and the cluster in the laptop's VM.

use clearway_tests::ApiCertificate::{WithLocalhost, WithoutLocalhost};
use clearway_tests::Network::{Home, Office};
use clearway_tests::{CONTEXT, KUBECONFIG, Kind, Proxy, Tunnel, VM_ADDRESS};

use crate::story::{
    CURL, FROM_PROXY, KUBECTL, at, cluster_behind_proxy, cluster_captured_by_vpn, cluster_route,
};

#[test]
fn in_the_office_a_missing_bypass_is_named_fixed_and_undone() {
    let lab = at(Office);
    let laptop = lab.laptop();
    lab.vm().start_kubernetes(WithLocalhost);
    laptop.export("HTTPS_PROXY", Proxy::Plain);
    let before = laptop.files();
    laptop.new_shell(KUBECTL).fails_with("Forbidden");
    cluster_route(laptop).fails_with("bypass-missing");

    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(KUBECTL).succeeds();
    laptop.new_shell(CURL).says(FROM_PROXY);
    laptop.status_in_new_shell().route(Kind::KubeApi, CONTEXT).works();

    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.files(), before);
    laptop.new_shell(KUBECTL).fails_with("Forbidden");
}

#[test]
fn a_proxy_that_tries_the_vm_and_cannot_reach_it_is_a_missing_bypass_too() {
    let lab = cluster_behind_proxy();
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::AnyPort);
    laptop.run(KUBECTL).fails_with("Service Unavailable");
    cluster_route(laptop).fails_with("bypass-missing");
}

#[test]
fn no_proxy_is_read_as_kubectl_reads_it() {
    let lab = cluster_behind_proxy();
    let laptop = lab.laptop();
    for understood in [VM_ADDRESS, "172.16.0.0/12", "172.28.0.2:6443", "a,*"] {
        laptop.set_variable("NO_PROXY", understood);
        laptop.run(KUBECTL).succeeds();
        cluster_route(laptop).works();
    }
    for misspelt in ["172.28.*", "localhost;172.28.0.2", "localhost 172.28.0.2"] {
        laptop.export("NO_PROXY", misspelt);
        laptop.run(KUBECTL).fails_with("Forbidden");
        cluster_route(laptop).fails_with("bypass-syntax");
    }
    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(KUBECTL).succeeds();
}

#[test]
fn kubectl_overlooks_the_lower_case_list_when_both_are_set() {
    let lab = cluster_behind_proxy();
    let laptop = lab.laptop();
    laptop.export("NO_PROXY", "localhost");
    laptop.export("no_proxy", VM_ADDRESS);
    laptop.run(KUBECTL).fails_with("Forbidden");
    cluster_route(laptop).fails_with("proxy-var-mismatch");

    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(KUBECTL).succeeds();
}

#[test]
fn a_vpn_that_captures_the_vm_is_avoided_by_localhost() {
    let lab = cluster_captured_by_vpn(WithLocalhost);
    let laptop = lab.laptop();
    let (files, kubeconfig) = (laptop.files(), laptop.read(KUBECONFIG));
    laptop.run(&format!("{KUBECTL} --request-timeout=2s")).fails_with("Unable to connect");
    cluster_route(laptop).fails_with("vpn-route-conflict").mentions("wg0");

    laptop.clearway("fix --yes").succeeds();
    laptop.run(KUBECTL).succeeds();
    assert_eq!(laptop.read(KUBECONFIG), kubeconfig.replace(VM_ADDRESS, "127.0.0.1"));
    cluster_route(laptop).works();

    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.files(), files);
}

#[test]
fn the_vpn_fix_works_when_the_certificate_lacks_localhost() {
    let lab = cluster_captured_by_vpn(WithoutLocalhost);
    let laptop = lab.laptop();
    let before = laptop.read(KUBECONFIG);
    cluster_route(laptop).fails_with("vpn-route-conflict");

    laptop.clearway("fix --yes").succeeds();
    laptop.run(KUBECTL).succeeds();
    let after = laptop.read(KUBECONFIG);
    let (added, kept): (Vec<_>, Vec<_>) =
        after.split_inclusive('\n').partition(|line| line.contains("tls-server-name:"));
    assert_eq!(added.len(), 1, "{after}");
    assert_eq!(kept.concat(), before.replace(VM_ADDRESS, "127.0.0.1"));
}

#[test]
fn a_captured_subnet_outranks_a_missing_bypass() {
    let lab = cluster_captured_by_vpn(WithLocalhost);
    let laptop = lab.laptop();
    laptop.export("NO_PROXY", "localhost");
    laptop.run(KUBECTL).fails_with("Forbidden");
    cluster_route(laptop).fails_with("vpn-route-conflict");

    laptop.clearway("fix --yes").succeeds();
    laptop.new_shell(KUBECTL).succeeds();
}

#[test]
fn a_vpn_that_leaves_the_vm_alone_is_not_blamed() {
    let lab = at(Home);
    let laptop = lab.laptop();
    lab.vm().start_kubernetes(WithLocalhost);
    for tunnel in [Tunnel::Split, Tunnel::Full] {
        lab.connect_vpn(tunnel);
        laptop.run(KUBECTL).succeeds();
        cluster_route(laptop).works();
        lab.disconnect_vpn();
    }
}

#[test]
fn a_certificate_without_the_dialled_address_gets_a_server_name() {
    let lab = at(Home);
    let laptop = lab.laptop();
    lab.vm().start_kubernetes(WithoutLocalhost);
    laptop.write(KUBECONFIG, &laptop.read(KUBECONFIG).replace(VM_ADDRESS, "127.0.0.1"));
    laptop.run(KUBECTL).fails_with("not 127.0.0.1");
    cluster_route(laptop).fails_with("cert-name-mismatch");

    laptop.clearway("fix --yes").succeeds();
    laptop.run(KUBECTL).succeeds();
    assert!(!laptop.read(KUBECONFIG).contains("insecure"));
}

#[test]
fn a_stopped_cluster_is_not_the_proxys_fault() {
    let lab = at(Home);
    let laptop = lab.laptop();
    lab.vm().start_kubernetes(WithLocalhost);
    lab.vm().stop_kubernetes();
    let before = laptop.files();
    laptop.run(KUBECTL).fails_with("refused");
    cluster_route(laptop).fails_with("not-proxy");

    laptop.clearway("fix --yes").exits_with(1);
    assert_eq!(laptop.files(), before);
}

#[test]
fn every_context_of_merged_files_is_probed_and_proxy_url_wins() {
    let lab = cluster_behind_proxy();
    let laptop = lab.laptop();
    let server = format!("      proxy-url: {}\n      server:", Proxy::Plain);
    let second = laptop.read(KUBECONFIG).replace(CONTEXT, "proxied");
    laptop.write("second.yaml", &second.replace("      server:", &server));
    laptop.export("KUBECONFIG", format!("/home/alice/{KUBECONFIG}:/home/alice/second.yaml"));
    laptop.export("NO_PROXY", VM_ADDRESS);
    laptop.run(KUBECTL).succeeds();
    laptop.run(&format!("{KUBECTL} --context proxied")).fails_with("Forbidden");

    let status = laptop.status();
    status.route(Kind::KubeApi, CONTEXT).works();
    status.route(Kind::KubeApi, "proxied").fails().mentions("proxy-url");
}
