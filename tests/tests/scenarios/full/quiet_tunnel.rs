//! `kubectl logs -f` on a quiet pod.

use clearway_tests::Network::Home;

use crate::story::{apply, at, relayed};

#[test]
fn a_tunnel_outlasts_every_timer_of_the_relay() {
    let lab = at(Home);
    let laptop = lab.laptop();
    apply(laptop, &relayed("proxy = 'direct'"));
    lab.internet().start("late", "socat -t 200 TCP-LISTEN:8000,fork SYSTEM:'sleep 130; echo late'");
    lab.internet().await_listener("late", "203.0.113.10:8000");
    let follow = "socat -u PROXY:127.0.0.1:www.example.test:8000,proxyport=7429 -";
    let mut tunnel = laptop.command(follow).spawn("late");
    laptop.run("sleep 60");
    tunnel.wait("the late answer");
    assert_eq!(laptop.log("late"), "late\n");
}
