//! Settings as each release stored them.

use clearway_core::settings::{ProfileProxy, Settings, Target, VpnRule};

#[test]
fn version_1_opens_whole() {
    let settings = Settings::parse(include_str!("data/settings-1.toml")).unwrap();
    let Settings { relay, probes, profiles, routes, vms, app, .. } = &settings;
    assert!(
        settings.targets.len() == 14
            && settings.is_on(Target::Containers)
            && settings.is_locked("relay.port")
    );
    assert_eq!((relay.enabled, relay.port, &*relay.interfaces[0]), (true, 7500, "virbr0"));
    let (office, when) = (&profiles[0], &profiles[0].when);
    assert_eq!(
        (office.proxy.to_string(), office.user.as_deref()),
        ("https://proxy.corp.test:3130".into(), Some(r"CORP\alice"))
    );
    assert!(
        office.allow_basic
            && office.bypass.0.len() == 3
            && when.vpn == Some(VpnRule::Named("wg*".into()))
    );
    assert!(
        when.dns_suffix.is_some()
            && when.subnet.is_some()
            && when.gateway.is_some()
            && when.wifi.is_some()
            && when.reachable.is_some()
    );
    assert!(matches!(
        (&profiles[1].proxy, &profiles[2].proxy),
        (ProfileProxy::Pac(_), ProfileProxy::Direct)
    ));
    assert_eq!(
        (routes[0].url.as_str(), vms[0].exec.join(" ")),
        ("https://www.example.test/", "ssh vm".into())
    );
    assert!(
        vms[0].docker_host.is_some() && !app.notifications && probes.container.ends_with("curl:1")
    );
    assert_eq!(
        [&probes.web, &probes.pinned[0], &probes.muted[0]],
        ["www.example.test", "staging", "route:docs"]
    );
}
