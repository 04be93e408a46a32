//! What many scenarios begin with, and the commands by which the user finds out.

use clearway_tests::ApiCertificate::WithLocalhost;
use clearway_tests::{
    ApiCertificate, CONTEXT, Kind, Lab, Laptop, Network, Proxy, Route, Tunnel, VM_ADDRESS,
    eventually,
};

pub(crate) const KUBECTL: &str = "kubectl get --raw /readyz";
pub(crate) const SECURE_PAGE: &str = "https://www.example.test/";
pub(crate) const PLAIN_PAGE: &str = "http://www.example.test/";
pub(crate) const CURL: &str = "curl -fsS https://www.example.test/";

/// What the website answers, which shows the way that the request took.
pub(crate) const FROM_HOME: &str = "from=203.0.113.2";
pub(crate) const FROM_PROXY: &str = "from=203.0.113.3";

/// A lab on that network, in which Clearway has no profile and no target.
pub(crate) fn at(network: Network) -> Lab {
    let lab = Lab::start();
    lab.laptop().configure("");
    if network != Network::Home {
        lab.join(network);
    }
    lab
}

/// In the office, with the proxy exported and the VM's cluster running.
pub(crate) fn cluster_behind_proxy() -> Lab {
    let lab = at(Network::Office);
    lab.vm().start_kubernetes(WithLocalhost);
    lab.laptop().export_proxy(Proxy::Plain);
    lab
}

/// On a VPN that has taken the subnet of the running cluster. The proxy is set up correctly.
pub(crate) fn cluster_captured_by_vpn(certificate: ApiCertificate) -> Lab {
    let lab = at(Network::Home);
    lab.vm().start_kubernetes(certificate);
    lab.connect_vpn(Tunnel::Capture);
    lab.laptop().export_proxy(Proxy::Plain);
    lab.laptop().export("NO_PROXY", format!("localhost,127.0.0.1,{VM_ADDRESS}"));
    lab
}

pub(crate) const RELAY: &str = "http://127.0.0.1:7429";
pub(crate) const RELAY_ON: &str = "[relay]\nenabled = true\n";

/// Settings with the shell target, the relay and one profile, `work`, that has these keys.
pub(crate) fn relayed(profile: &str) -> String {
    format!("targets = ['shell']\n{RELAY_ON}[[profile]]\nname = 'work'\n{profile}\n")
}

/// Starts the engine and the relay if need be, and has both follow these settings from now on.
#[track_caller]
pub(crate) fn apply(laptop: &Laptop, settings: &str) {
    laptop.configure(settings);
    laptop.clearway("apply --yes").succeeds();
}

/// Runs `status` in the open terminal, for kubectl's route to the VM's cluster.
#[track_caller]
pub(crate) fn cluster_route(laptop: &Laptop) -> Route {
    laptop.status().route(Kind::KubeApi, CONTEXT).clone()
}

/// Waits until a new terminal has this proxy, or none.
#[track_caller]
pub(crate) fn await_proxy(laptop: &Laptop, proxy: Option<Proxy>) {
    let expected = proxy.map(|proxy| proxy.to_string());
    eventually(&format!("https_proxy to become {expected:?}"), || {
        let found = laptop.variable_in_new_shell("https_proxy");
        if found == expected { Ok(()) } else { Err(format!("it is {found:?}")) }
    });
}

/// The entries of NO_PROXY in a new terminal.
pub(crate) fn bypass_list(laptop: &Laptop) -> Vec<String> {
    let list = laptop.variable_in_new_shell("NO_PROXY").unwrap_or_default();
    list.split(',').map(str::to_owned).collect()
}

pub(crate) fn bypasses(laptop: &Laptop, entry: &str) -> bool {
    bypass_list(laptop).iter().any(|listed| listed == entry)
}

/// Waits until a program that has only ever had the relay's address gets out by `way`.
#[track_caller]
pub(crate) fn await_via(laptop: &Laptop, way: &str) {
    let curl = format!("{CURL} --max-time 5 --proxy {RELAY} | grep -F {way}");
    eventually(way, || laptop.run(&curl).result());
}
