//! A real bus, with stand-ins for NetworkManager, systemd-resolved and logind.

use std::collections::HashMap;

use clearway_os::system_proxy::{DetectedProxies, detect};
use clearway_os::watch::{WatchEvent, Watcher};
use clearway_os::{env, network};
use zbus::zvariant::{ObjectPath, Value};
use zbus::{Connection, interface};

use crate::sandbox::{expect_event, expect_no_event, sandboxed, sh, write};

const NM: &str = "org.freedesktop.NetworkManager";

/// An object's properties, whatever interface is asked for.
struct Properties(HashMap<&'static str, Value<'static>>);

#[interface(name = "org.freedesktop.DBus.Properties")]
impl Properties {
    fn get_all(&self, _interface: &str) -> HashMap<&'static str, Value<'static>> {
        self.0.clone()
    }
}

struct Settings(&'static str);

#[interface(name = "org.freedesktop.NetworkManager.Settings.Connection")]
impl Settings {
    fn get_settings(&self) -> HashMap<&str, HashMap<&str, Value<'_>>> {
        [("proxy", [("method", 1.into()), ("pac-url", self.0.into())].into())].into()
    }
}

async fn system_bus(name: &str) -> Connection {
    sh("dbus-daemon --session --fork --address=unix:path=/run/dbus/system_bus_socket");
    let bus = Connection::system().await.unwrap();
    bus.object_server();
    bus.request_name(name).await.unwrap();
    bus
}

async fn serve<const N: usize>(
    bus: &Connection,
    path: &str,
    all: [(&'static str, Value<'static>); N],
) {
    let server = bus.object_server();
    // A new object comes with zbus's own `Properties`, which has to make way.
    server.at(path, Settings("")).await.unwrap();
    server.remove::<zbus::fdo::Properties, _>(path).await.unwrap();
    assert!(server.at(path, Properties(all.into())).await.unwrap());
}

fn path(text: &'static str) -> ObjectPath<'static> {
    text.try_into().unwrap()
}

#[test]
fn reads_network_managers_pac_files_and_wifi() {
    sandboxed(async |paths| {
        let bus = system_bus(NM).await;
        let mut watcher = Watcher::start(&paths).await;
        let active = [("ActiveConnections", vec![path("/wifi"), path("/vpn")].into())];
        serve(&bus, "/org/freedesktop/NetworkManager", active).await;
        serve(&bus, "/point", [("Ssid", b"Corp Guest".to_vec().into())]).await;
        for (at, kind, settings, pac) in [
            ("/wifi", "802-11-wireless", "/s1", ""),
            ("/vpn", "vpn", "/s2", "http://corp.test/a.pac"),
        ] {
            let properties = [
                ("Id", at.into()),
                ("Type", kind.into()),
                ("State", 2_u32.into()),
                ("Connection", path(settings).into()),
                ("SpecificObject", path("/point").into()),
            ];
            serve(&bus, at, properties).await;
            bus.object_server().at(settings, Settings(pac)).await.unwrap();
        }
        let settings = format!("{NM}.Settings.Connection");
        bus.emit_signal(None::<&str>, "/s2", settings, "Updated", &()).await.unwrap();
        expect_event(&mut watcher, WatchEvent::Proxy, "a connection's update").await;

        let detected =
            DetectedProxies::new(detect::sources(&paths, &env::current(), &|_, held| held).await);
        assert_eq!(detected.system().upstream.to_string(), "PAC http://corp.test/a.pac");
        assert_eq!(detected.proxies()[1].url, "wpad");
        assert_eq!(network::snapshot().await.wifi.as_deref(), Some("Corp Guest"));
    });
}

#[test]
fn reads_split_dns_from_resolved() {
    sandboxed(async |_| {
        write("/etc/resolv.conf", "nameserver 127.0.0.53\nsearch home.test\n");
        let bus = system_bus("org.freedesktop.resolve1").await;
        let properties = [
            ("DNS", vec![(3, 2, vec![10_u8, 20, 0, 53])].into()),
            ("Domains", vec![(3, "corp.test", true), (3, ".", true)].into()),
        ];
        serve(&bus, "/org/freedesktop/resolve1", properties).await;
        let network = network::snapshot().await;
        assert_eq!(network.dns_suffixes, ["home.test", "corp.test"]);
        assert_eq!(network.dns_servers, [std::net::IpAddr::from([10, 20, 0, 53])]);
    });
}

#[test]
fn a_bus_that_never_answers_holds_nothing_up() {
    sandboxed(async |paths| {
        let _mute = std::os::unix::net::UnixListener::bind("/run/dbus/system_bus_socket").unwrap();
        let mut watcher = Watcher::start(&paths).await;
        write("/etc/resolv.conf", "search home.test\n");
        expect_event(&mut watcher, WatchEvent::Network, "a new resolv.conf").await;
        assert_eq!(network::snapshot().await.dns_suffixes, ["home.test"]);
    });
}

#[test]
fn wakes_when_logind_says_that_sleep_is_over() {
    sandboxed(async |paths| {
        let bus = system_bus("org.freedesktop.login1").await;
        let mut watcher = Watcher::start(&paths).await;
        let announce = async |asleep: bool| {
            let (path, manager) = ("/org/freedesktop/login1", "org.freedesktop.login1.Manager");
            bus.emit_signal(None::<&str>, path, manager, "PrepareForSleep", &asleep).await.unwrap();
        };
        announce(true).await;
        expect_no_event(&mut watcher).await;
        announce(false).await;
        expect_event(&mut watcher, WatchEvent::Wake, "the end of sleep").await;
    });
}
