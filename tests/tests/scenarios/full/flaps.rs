//! A network that will not keep still.

use std::fs;

use clearway_tests::Network::Home;
use clearway_tests::{Dice, Proxy, wait_for};

use crate::story::{at, await_proxy};

const LOGS: &str = ".local/state/clearway/logs";

/// Most flaps are over before the engine acts, and every tenth lasts until it has switched.
#[test]
fn a_thousand_flaps_end_on_the_right_profile_and_nothing_grows() {
    let lab = at(Home);
    let (laptop, mut dice) = (lab.laptop(), Dice::seeded());
    laptop.configure(&format!(
        "targets = ['shell', 'git']\n[[profile]]\nname = 'vpn'\nproxy = '{}'\nwhen = {{ vpn = true }}\n[[profile]]\nname = 'home'\nproxy = 'direct'",
        Proxy::Plain
    ));
    laptop.administer("ip tuntap add tun0 mode tun; ip address add 10.9.0.2/24 dev tun0");
    laptop.start("tunnel", "socat -u TUN,tun-name=tun0,iff-no-pi /dev/null");
    let before = laptop.files();
    let engine =
        laptop.fresh_command("clearway daemon").env("CLEARWAY_LOG", "trace").spawn("daemon");
    let settle = |state: &str| {
        laptop.administer(&format!("ip link set tun0 {state}"));
        wait_for(state, || laptop.run("git config http.proxy").is_success() == (state == "up"));
    };
    let mut flap = |tens| {
        for _ in 0..tens {
            let blip = |_| {
                format!(
                    "ip link set tun0 up; sleep 0.0{0:02}; ip link set tun0 down; sleep 0.0{0:02}; ",
                    dice.below(30)
                )
            };
            laptop.administer(&(0..9).map(blip).collect::<String>());
            settle("up");
            settle("down");
        }
    };
    let descriptors = || fs::read_dir(engine.proc_folder().join("fd")).unwrap().count();
    let heap_kib = || {
        let status = fs::read_to_string(engine.proc_folder().join("status")).unwrap();
        status
            .lines()
            .find_map(|line| {
                line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok()
            })
            .unwrap()
    };
    let journal = || {
        laptop
            .run("cd .local/state/clearway/journal; ls copies | wc -l; grep -c '\"id\"' index.json")
            .stdout
    };

    flap(20);
    await_proxy(laptop, None);
    let (early_descriptors, early_heap, early_journal) = (descriptors(), heap_kib(), journal());
    flap(80);
    await_proxy(laptop, None);
    wait_for("the descriptors to be given back", || descriptors() <= early_descriptors);
    // An allocator keeps some of what is freed. A leak of 3 KiB a flap would show.
    assert!(heap_kib() < early_heap + 2048, "{early_heap} KiB became {}", heap_kib());
    wait_for("the journal to be as large as it was", || {
        journal()
            .lines()
            .zip(early_journal.lines())
            .all(|(now, then)| now.parse::<u32>().unwrap() <= then.parse().unwrap())
    });
    let logged: u64 = laptop.run(&format!("cat {LOGS}/* | wc -c")).stdout.trim().parse().unwrap();
    assert!((1..=1 << 20).contains(&logged));

    settle("up");
    await_proxy(laptop, Some(Proxy::Plain));
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.files(), before);
}
