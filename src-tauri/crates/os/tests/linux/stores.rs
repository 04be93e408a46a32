use clearway_core::proxy::Upstream;
use clearway_os::paths::Paths;
use clearway_os::system_proxy::{DetectedProxies, Source, detect};
use clearway_os::system_settings::names::GNOME;
use clearway_os::system_settings::{self, SystemSettingsError};
use clearway_os::watch::{WatchEvent, Watcher};
use clearway_os::{env, process};

use crate::sandbox::{
    eventually, expect_event, expect_no_event, sandboxed, sh, start_session_bus, write,
};

const GNOME_MANUAL: &str = "
    gsettings set org.gnome.system.proxy.http host gnome.test
    gsettings set org.gnome.system.proxy mode manual";

async fn detect(paths: &Paths, desktop: &str) -> DetectedProxies {
    let mut vars = env::current();
    vars.set("XDG_CURRENT_DESKTOP", desktop);
    vars.unset("XDG_RUNTIME_DIR");
    DetectedProxies::new(detect::sources(paths, &vars, &|_, held| held).await)
}

#[test]
fn a_bare_machine_has_no_proxy_and_reading_writes_nothing() {
    sandboxed(async |paths| {
        let detected = detect(&paths, "GNOME").await;
        assert_eq!((detected.proxies(), detected.warnings()), (vec![], vec![]));
        assert_eq!(sh("ls -A"), "");
    });
}

#[test]
fn reads_what_gsettings_wrote() {
    sandboxed(async |paths| {
        start_session_bus();
        sh(GNOME_MANUAL);
        sh(r#"export LC_ALL=C.UTF-8
            gsettings set org.gnome.system.proxy ignore-hosts "['*.corp.test', '10.0.0.0/8']"
            gsettings set org.gnome.system.proxy.http use-authentication true
            gsettings set org.gnome.system.proxy.http authentication-user "'CORP\\\\al'"
            gsettings set org.gnome.system.proxy.http authentication-password "\"it's é#\"""#);
        let detected = detect(&paths, "ubuntu:GNOME").await;
        let proxy = "http://CORP%5Cal:it%27s%20%C3%A9%23@gnome.test:8080".parse().unwrap();
        assert_eq!(detected.system().upstream, Upstream::single(proxy));
        assert_eq!(detected.system().bypass.portable(), ["corp.test", ".corp.test", "10.0.0.0/8"]);
        assert_eq!(detected.proxies()[0].url, "http://CORP%5Cal:****@gnome.test:8080");

        sh("gsettings set org.gnome.system.proxy mode auto");
        assert_eq!(detect(&paths, "GNOME").await.proxies()[0].url, "wpad");
    });
}

#[test]
fn the_running_desktops_store_wins() {
    sandboxed(async |paths| {
        start_session_bus();
        sh(GNOME_MANUAL);
        write(
            ".config/kioslaverc",
            "[Proxy Settings]\nProxyType=1\nhttpProxy=http://kde.test 8080\n",
        );
        write("/etc/environment", "PATH=/bin\nhttp_proxy=\"http://etc.test:80800\"\n");
        assert_eq!(detect(&paths, "GNOME").await.system().source, Some(Source::Gnome));
        let detected = detect(&paths, "KDE").await;
        assert_eq!(detected.system().upstream.to_string(), "http://kde.test:8080");
        assert!(
            detected.warnings()[0].to_string().starts_with("/etc/environment, line 2: http_proxy")
        );

        // A stand-in for Plasma, seen from a service with no variable that names the desktop.
        sh("cp /bin/sleep plasmashell; XDG_CURRENT_DESKTOP=KDE ./plasmashell 600 &");
        eventually("it runs", || !process::find(&["plasmashell"]).is_empty()).await;
        assert_eq!(detect(&paths, "").await.system().source, Some(Source::Kde));
    });
}

#[test]
fn signals_a_changed_proxy_and_no_other_setting() {
    sandboxed(async |paths| {
        start_session_bus();
        let mut watcher = Watcher::start(&paths).await;
        for change in [
            GNOME_MANUAL,
            "gsettings set org.gnome.system.proxy.http port 3128",
            "printf '[Proxy Settings]\\nProxyType=3' >new; mv new .config/kioslaverc",
            "echo https_proxy=p:1 >/etc/environment",
        ] {
            sh(change);
            expect_event(&mut watcher, WatchEvent::Proxy, change).await;
        }
        sh("gsettings set org.gnome.desktop.interface clock-show-seconds true");
        expect_no_event(&mut watcher).await;
    });
}

#[test]
fn writes_gnomes_proxy_and_restores_it_exactly() {
    sandboxed(async |paths| {
        let vars = env::current();
        let original = system_settings::read(GNOME, &paths, &vars).await.unwrap().unwrap();
        let simple = original
            .replace("mode 'none'", "mode 'manual'")
            .replace(".http host ''", ".http host 'p'")
            .replace(".https host ''", ".https host 'p'")
            .replace(".https port 0", ".https port 8080")
            .replace("use-authentication false", "use-authentication true");
        assert!(clearway_os::system_proxy::parse::gnome::simple_case(&simple).is_some());
        let write =
            async |wanted: &str| system_settings::write(GNOME, Some(wanted), &paths, &vars).await;
        // With no session bus, gsettings succeeds and changes nothing.
        assert!(matches!(write(&simple).await, Err(SystemSettingsError::NotApplied)));

        start_session_bus();
        write(&simple).await.unwrap();
        assert_eq!(sh("gsettings get org.gnome.system.proxy.https host"), "'p'\n");
        write(&simple.replace("'localhost'", "\"it's, odd\"")).await.unwrap();
        write(&original).await.unwrap();
        assert_eq!(sh("gsettings get org.gnome.system.proxy mode"), "'none'\n");
    });
}
