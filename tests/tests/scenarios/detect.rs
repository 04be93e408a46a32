//! `clearway detect`.

use clearway_tests::Network::Home;
use clearway_tests::{Laptop, Proxy, Tunnel};

use crate::story::at;

/// Where Clearway says that the proxy on this port is set, in lower case.
fn sources(laptop: &Laptop, port: u16) -> String {
    let proxies = laptop.detect().proxies.into_iter();
    let found = proxies.filter(|proxy| proxy.url.contains(&format!(":{port}")));
    found.map(|proxy| proxy.source.to_lowercase()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_proxy_setting_is_listed_with_its_source() {
    let lab = at(Home);
    let (laptop, _desktop) = (lab.laptop(), lab.start_desktop());
    assert!(laptop.detect().proxies.is_empty());

    laptop.set_variable("https_proxy", "http://proxy.corp.test:8001");
    laptop.append(".bashrc", "export https_proxy=http://proxy.corp.test:8002\n");
    laptop.administer("echo https_proxy=http://proxy.corp.test:8003 >/etc/environment");
    for setting in [" mode manual", ".https host proxy.corp.test", ".https port 8004"] {
        laptop.run(&format!("gsettings set org.gnome.system.proxy{setting}")).succeeds();
    }
    let kde = "[Proxy Settings]\nProxyType=1\nhttpsProxy=http://proxy.corp.test 8005\n";
    laptop.write(".config/kioslaverc", kde);

    assert_ne!(sources(laptop, 8001), "");
    for (port, source) in [(8002, "shell"), (8003, "environment"), (8004, "gnome"), (8005, "kde")] {
        let found = sources(laptop, port);
        assert!(found.contains(source), "port {port} is said to come from {found:?}");
    }
    let report = laptop.clearway("detect").succeeds();
    assert!(["disagree", "differ"].iter().any(|word| report.stdout.contains(word)), "{report}");
}

#[test]
fn a_password_is_masked() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.export_proxy(Proxy::Basic.with_password());
    for command in ["detect", "detect --json"] {
        laptop.clearway(command).says(&Proxy::Basic.address()).never_says("w0rd");
    }
}

#[test]
fn a_tunnel_is_a_vpn_and_a_bridge_is_not() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let vpns = || laptop.detect().vpns.into_iter().map(|vpn| vpn.interface).collect::<Vec<_>>();
    laptop.administer(
        "ip link add docker0 up type bridge && ip address add 172.17.0.1/16 dev docker0",
    );
    assert_eq!(vpns(), [""; 0]);
    laptop.clearway("detect").says("wlan0").says("192.168.77.1").says("home.test");

    for tunnel in [Tunnel::Split, Tunnel::Full] {
        lab.connect_vpn(tunnel);
        assert_eq!(vpns(), ["wg0"]);
        lab.disconnect_vpn();
        assert_eq!(vpns(), [""; 0]);
    }
}
