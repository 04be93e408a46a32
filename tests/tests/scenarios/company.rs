//! The settings that a company's IT pushes to every computer.

use clearway_tests::Network::Office;
use clearway_tests::{Laptop, Proxy, SETTINGS};

use crate::story::{at, await_proxy};

pub(crate) fn push(laptop: &Laptop, settings: &str) {
    laptop
        .command("install -D -m 644 /dev/stdin /etc/clearway/company.toml")
        .by_root()
        .input(settings)
        .run()
        .succeeds();
}

pub(crate) fn locking_everything() -> String {
    format!(
        "locked = ['profile', 'targets', 'probes.web']\ntargets = ['shell']\nprobes.web = 'www.example.test'\n[[profile]]\nname = 'corp'\nproxy = '{}'\n",
        Proxy::Plain
    )
}

#[test]
fn a_pushed_file_takes_effect_at_once_and_its_locks_hold() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(&format!(
        "targets = ['shell']\n[[profile]]\nname = 'mine'\nproxy = '{}'",
        Proxy::AnyPort
    ));
    let (own, _engine) = (laptop.read(SETTINGS), laptop.start_daemon());
    await_proxy(laptop, Some(Proxy::AnyPort));
    push(laptop, &locking_everything());
    await_proxy(laptop, Some(Proxy::Plain));
    laptop
        .clearway("tools off shell --yes")
        .exits_with(2)
        .says("locked this setting in /etc/clearway/company.toml");
    laptop.clearway("use mine").exits_with(2);
    assert_eq!(laptop.read(SETTINGS), own);

    push(laptop, "\nlocked = ['profiles']");
    laptop.clearway("apply --yes").exits_with(2).says("/etc/clearway/company.toml, line 2");
}
