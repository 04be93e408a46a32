//! The password goes only to proxies that the user has accepted.

use std::sync::Arc;

use clearway_core::network::Network;
use clearway_core::proxy::{PacSource, Upstream};
use clearway_dial::Confirmation;
use clearway_pac::named_proxies;
use clearway_relay::Policy;

use crate::proxies::{Shared, USER, ntlm_proxy, scripted_proxy, signing_in};
use crate::rig::{CLOSED_PORT, Notes, Rig, answer, with_body};

fn by_pac(source: PacSource) -> Policy {
    let policy = signing_in(CLOSED_PORT, &Shared::new("right".into()), false);
    Policy { upstream: Upstream::Pac(source), confirmed: Default::default(), ..policy }
}

fn naming(port: u16) -> String {
    format!("function FindProxyForURL() {{ return 'PROXY 127.0.0.1:{port}'; }}")
}

fn confirm(rig: &Rig, source: &PacSource, network: &Network) {
    let named = rig.runtime.block_on(named_proxies(source, network, &[])).unwrap();
    let confirmation = Confirmation {
        proxies: named.proxies.into_iter().map(|proxy| (proxy, Vec::new())).collect(),
        scripts: [named.script].into(),
        network: Some(network.label()),
    };
    rig.accounts.confirm(Some(USER), &confirmation).unwrap();
}

#[test]
fn one_confirmation_covers_every_proxy_of_a_pac_file_and_no_other() {
    let attempts = Notes::default();
    let ports = [(); 30].map(|()| scripted_proxy(&attempts, |_, _| Some(200)));
    let computed = format!(
        "function FindProxyForURL(url, host) {{ return 'PROXY 127.0.0.1:' + {ports:?}[parseInt(host.slice(1))]; }}"
    );
    let source = PacSource::Script(computed);
    let rig = Rig::new(by_pac(source.clone()));
    rig.ask_tunnel("h3.test:443").1.says("clearway confirm-proxy");
    assert_eq!(rig.relay.state().unconfirmed, Some(format!("127.0.0.1:{}", ports[3])));
    assert_eq!(attempts.all(), [""; 0]);

    confirm(&rig, &source, &Network::default());
    assert!(rig.burst(30).iter().all(|answer| answer.head.contains(" 200 ")));

    let leaked = Notes::default();
    rig.set_policy(by_pac(PacSource::Script(naming(scripted_proxy(&leaked, |_, _| Some(407))))));
    for answer in rig.burst(5) {
        answer.says("clearway confirm-proxy");
    }
    assert_eq!(leaked.all(), [""; 0]);
    // The company has edited its file.
    rig.set_policy(by_pac(PacSource::Script(naming(ports[7]))));
    rig.probe("a.test:443").says(" 200 ");
}

#[test]
fn an_account_that_has_been_offered_ntlm_sends_basic_to_no_new_proxy() {
    let (keychain, attempts) = (Shared::new("right".into()), Notes::default());
    let rig = Rig::new(signing_in(ntlm_proxy("NTLM", &Notes::default()), &keychain, false));
    rig.tunnel("a.test:443");
    let basic = scripted_proxy(&attempts, |_, _| Some(200));
    rig.set_policy(signing_in(basic, &keychain, false));
    rig.ask_tunnel("a.test:443").1.says("allow_basic");
    assert_eq!(attempts.all(), [""; 0]);
    rig.set_policy(signing_in(basic, &keychain, true));
    rig.tunnel("a.test:443");
}

#[test]
fn a_url_that_the_os_has_found_by_wpad_needs_consent_on_each_network() {
    let attempts = Notes::default();
    let script = naming(scripted_proxy(&attempts, |_, _| Some(200)));
    let source =
        PacSource::Discovered(format!("http://127.0.0.1:{}/", answer(move |_| with_body(&script))));
    let on_wifi = |name: &str| Network { wifi: Some(name.into()), ..Network::default() };
    let rig = Rig::new(Policy { network: on_wifi("Office"), ..by_pac(source.clone()) });
    confirm(&rig, &source, &on_wifi("Office"));
    rig.tunnel("a.test:443");

    rig.set_policy(Policy { network: on_wifi("Cafe"), ..by_pac(source) });
    rig.ask_tunnel("b.test:443").1.says("clearway confirm-proxy");
    assert_eq!(attempts.all(), ["a.test 200"]);
}

#[test]
fn an_upgraded_basic_account_inherits_a_proxy_only_on_a_network_that_it_knew() {
    let on = |wifi: &str, seen: &[&str], port: u16| Policy {
        network: Network { wifi: Some(wifi.into()), ..Network::default() },
        seen_networks: seen.iter().map(ToString::to_string).collect(),
        ..by_pac(PacSource::Script(naming(port)))
    };
    let upgraded = |policy: Policy| {
        let state = tempfile::tempdir().unwrap();
        // The digest is that of `alice`.
        std::fs::write(state.path().join("2bd806c97f0e00af.account"), "").unwrap();
        Rig::sharing(Arc::new(state), policy)
    };
    let (leaked, company) = (Notes::default(), scripted_proxy(&Notes::default(), |_, _| Some(200)));
    let stranger = scripted_proxy(&leaked, |_, _| Some(200));

    let rig = upgraded(on("Cafe", &["Office"], stranger));
    rig.probe("a.test:443").says("clearway confirm-proxy");
    // A visit after the upgrade does not make a network known.
    rig.set_policy(on("Cafe", &["Office", "Cafe"], stranger));
    rig.probe("a.test:443").says("clearway confirm-proxy");
    rig.set_policy(on("Office", &["Office", "Cafe"], company));
    rig.tunnel("a.test:443");

    upgraded(Policy { is_chosen_by_rule: true, ..on("Branch", &["Office"], company) })
        .tunnel("a.test:443");

    // A computer that has never left its network has none listed.
    let rig = upgraded(on("Office", &[], company));
    rig.set_policy(on("Cafe", &[], stranger));
    rig.probe("a.test:443").says("clearway confirm-proxy");
    rig.set_policy(on("Office", &[], company));
    rig.tunnel("a.test:443");
    assert_eq!(leaked.all(), [""; 0]);
}
