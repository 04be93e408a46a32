//! Clearway runs the user's start-up files to see what a terminal has, and they do all kinds of things.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{DAY, Laptop, Proxy, wait_for};

use crate::story::{CURL, FROM_HOME, FROM_PROXY, apply, at, await_proxy, await_via, relayed};

fn runs(laptop: &Laptop) -> usize {
    laptop.read("runs").lines().count()
}

#[test]
fn one_that_runs_clearway_env_starts_no_chain_of_shells() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&DAY.replace(r#"["shell", "kubeconfig"]"#, "[]"));
    laptop
        .append(".bashrc", "echo >>runs; [ $(wc -l <runs) -gt 20 ] || eval \"$(clearway env)\"\n");
    laptop.new_shell(CURL).says(FROM_PROXY);
    assert_eq!(runs(laptop), 2);
    laptop.clearway("detect").says("`system` means direct");
}

#[test]
fn one_that_sets_the_proxy_by_the_network_is_asked_again() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let line =
        format!("! grep -q corp.test /etc/resolv.conf || export https_proxy={}\n", Proxy::Plain);
    laptop.append(".bashrc", &line);
    apply(laptop, &relayed("proxy = 'system'"));
    for (network, way) in [(Office, FROM_PROXY), (Home, FROM_HOME)] {
        lab.join(network);
        await_via(laptop, way);
    }
}

#[test]
fn one_that_hangs_once_is_asked_again() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.append(".bashrc", "[ -e hung ] || { touch hung; sleep 60; }\n");
    laptop.export_proxy(Proxy::Plain);
    laptop.configure(&relayed("proxy = 'system'"));
    let _daemon = laptop.start_daemon();
    await_via(laptop, FROM_PROXY);
}

#[test]
fn one_that_rewrites_what_it_sources_does_not_keep_the_service_busy() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.write("runs", "");
    laptop.append(".bashrc", "echo >>runs; date +#%N >~/.completion.sh\nsource ~/.completion.sh\n");
    laptop.configure(DAY);
    let _daemon = laptop.start_daemon();
    await_proxy(laptop, Some(Proxy::Plain));
    wait_for("three quiet seconds", || {
        let before = runs(laptop);
        laptop.run("sleep 3");
        runs(laptop) == before
    });
}
