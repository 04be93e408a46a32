//! When a kubeconfig is rewritten, and when it is left alone.

use clearway_tests::ApiCertificate::{WithLocalhost, WithoutLocalhost};
use clearway_tests::{CONTEXT, KUBECONFIG, Kind, VM_ADDRESS};

use crate::story::{KUBECTL, cluster_captured_by_vpn};

#[test]
fn files_of_every_shape_are_fixed_in_one_go_and_restored() {
    let lab = cluster_captured_by_vpn(WithoutLocalhost);
    let laptop = lab.laptop();
    let shapes = [
        ("crlf", r"sed 's/$/\r/'"),
        ("utf16", "iconv -t UTF-16"),
        ("json", "kubectl config view --raw -o json --kubeconfig /dev/stdin"),
        ("linked", "cat"),
    ];
    for (name, convert) in shapes {
        let rename = format!("sed s/{CONTEXT}/{name}/g {KUBECONFIG}");
        laptop.run(&format!("{rename} | {convert} >{name}")).succeeds();
    }
    laptop.run("mkdir dotfiles && mv linked dotfiles && ln -s dotfiles/linked linked").succeeds();
    laptop.export("KUBECONFIG", shapes.map(|(name, _)| format!("/home/alice/{name}")).join(":"));
    let before = laptop.files();

    laptop.clearway("fix --yes").succeeds();
    for (name, _) in shapes {
        laptop.run(&format!("{KUBECTL} --context {name}")).succeeds();
    }
    laptop.run("test -L linked").succeeds();
    assert!(laptop.read("crlf").split_inclusive('\n').all(|line| line.ends_with("\r\n")));

    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.files(), before);
}

#[test]
fn another_cluster_on_localhost_is_not_mistaken_for_this_one() {
    let lab = cluster_captured_by_vpn(WithLocalhost);
    let laptop = lab.laptop();
    let other_ca = "--certificate-authority /run/lab/pki/corp-ca.crt --embed-certs";
    laptop.run(&format!("kubectl config set-cluster {CONTEXT} {other_ca}")).succeeds();
    let before = laptop.read(KUBECONFIG);

    laptop.clearway("fix --yes").exits_with(1);
    assert_eq!(laptop.read(KUBECONFIG), before);
}

#[test]
fn a_remote_cluster_is_never_pointed_at_localhost() {
    let lab = cluster_captured_by_vpn(WithLocalhost);
    let laptop = lab.laptop();
    // Its CA is the local cluster's, so a handshake on localhost would verify.
    let remote = laptop.read(KUBECONFIG).replace(VM_ADDRESS, "10.20.0.80");
    laptop.write(KUBECONFIG, &remote);
    laptop.status().route(Kind::KubeApi, CONTEXT).fails();

    laptop.clearway("fix --yes").exits_with(1);
    assert_eq!(laptop.read(KUBECONFIG), remote);
}

#[test]
fn kubectls_lock_is_honoured_and_none_is_left_behind() {
    let lab = cluster_captured_by_vpn(WithLocalhost);
    let laptop = lab.laptop();
    let lock = format!("{KUBECONFIG}.lock");
    laptop.write(&lock, "");
    let before = laptop.files();
    laptop.clearway("fix --yes").exits_with(2).says(&lock);
    assert_eq!(laptop.files(), before);

    laptop.run(&format!("rm {lock}")).succeeds();
    laptop.clearway("fix --yes").succeeds();
    laptop.run("kubectl config set-context --current --namespace default").succeeds();
    laptop.run(KUBECTL).succeeds();
}
