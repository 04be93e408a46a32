//! The real tray icon and notifications, over D-Bus.

use clearway_tests::Network::{Home, Hotel, Office};
use clearway_tests::desktop::Desktop;
use clearway_tests::{DAY, Laptop, Proxy, Tunnel, eventually, wait_for};

use crate::story::{CURL, FROM_PROXY, at, await_proxy};

const HIDDEN: &str = "clearway-desktop --hidden";

fn has_window(laptop: &Laptop) -> bool {
    laptop.run("xdotool search --onlyvisible --name '^Clearway$'").is_success()
}

fn titles(desktop: &Desktop) -> Vec<String> {
    desktop.notifications().into_iter().map(|one| one.summary).collect()
}

#[test]
fn the_menu_switches_clearway_off_and_on_and_picks_a_profile() {
    let lab = at(Office);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    laptop.configure(DAY);
    let before = laptop.files();
    let mut app = desktop.launch(HIDDEN);
    let tray = desktop.tray();
    let icon = || {
        let file = || ["IconThemePath", "IconName"].map(|name| tray.text_property(name)).join("/");
        eventually("the icon's file", || laptop.run(&format!("cksum <{}.png", file())).result())
            .stdout
    };
    tray.item("Both routes work");
    tray.item("Profile: office (automatic)");
    let working = icon();

    tray.click("Clearway is on");
    tray.item("Off: your own settings apply");
    assert_eq!(tray.item("Clearway is on").checked, Some(false));
    assert_eq!(laptop.files(), before);
    let off = icon();

    tray.click("Clearway is on");
    await_proxy(laptop, Some(Proxy::Plain));
    tray.click("home");
    await_proxy(laptop, None);
    tray.item("2 of 2 routes need attention");
    tray.item("✕  curl → https://www.example.test");
    assert!(working != off && ![working, off].contains(&icon()));

    // Quit closes only the tray.
    tray.click("Choose automatically");
    await_proxy(laptop, Some(Proxy::Plain));
    tray.click("Quit");
    assert!(app.wait("the tray to quit").success());
    lab.join(Home);
    await_proxy(laptop, None);
}

#[test]
fn each_settled_change_gives_one_notification() {
    let lab = at(Home);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    laptop.configure(DAY);
    let _app = desktop.launch(HIDDEN);
    desktop.tray().item("Both routes work");

    lab.connect_vpn(Tunnel::Split);
    let notice = desktop.await_notification("VPN connected (wg0)");
    assert_eq!(notice.body, "Profile vpn. Both routes work.");
    laptop.new_shell(CURL).says(FROM_PROXY);

    lab.company().stop_proxy();
    desktop.tray().click("Check again");
    desktop.await_notification("2 routes have stopped working");
    lab.company().start_proxy();
    desktop.await_notification("work again");

    lab.disconnect_vpn();
    desktop.await_notification("VPN disconnected");
    lab.join(Hotel);
    desktop.await_notification("This network wants you to sign in");
    assert_eq!(titles(&desktop).len(), 5, "{:#?}", desktop.notifications());
}

#[test]
fn ten_flaps_give_one_notification_and_a_blip_none() {
    let lab = at(Home);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    laptop.configure(DAY);
    lab.connect_vpn(Tunnel::Split);
    let _app = desktop.launch(HIDDEN);
    desktop.tray().item("Both routes work");
    // One script, so that a busy machine cannot stretch the gaps. Each outlasts the engine's 200 ms.
    let flap = "ip link set wg0 down; sleep 0.4; ip link set wg0 up; ip route add 10.0.0.0/8 dev wg0; sleep 0.4";
    laptop.administer(&format!("for n in $(seq 10); do {flap}; done; ip link set wg0 down"));
    lab.disconnect_vpn();
    desktop.await_notification("VPN disconnected");

    laptop.administer("ip link set wlan0 down; sleep 0.4; ip link set wlan0 up; ip route add default via 192.168.77.1");
    desktop.tray().item("Both routes work");
    // Long enough for a notification to come, if it were going to.
    laptop.run("sleep 5");
    assert_eq!(titles(&desktop), ["VPN disconnected (wg0)"]);
}

#[test]
fn a_second_launch_opens_the_window_and_closing_it_ends_the_webview() {
    let lab = at(Home);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    let has_webview = || laptop.run("pgrep -f '[W]ebKitWebProcess'").is_success();
    let mut app = desktop.launch(HIDDEN);
    desktop.tray().item("Open Clearway");
    assert!(!has_window(laptop) && !has_webview());

    laptop.run("clearway-desktop").succeeds();
    wait_for("the window", || has_window(laptop) && has_webview());
    desktop.close_window();
    wait_for("the webview to end", || !has_window(laptop) && !has_webview());
    assert!(app.is_running());
}

#[test]
fn a_desktop_with_no_tray_gets_the_window() {
    let lab = at(Home);
    let desktop = lab.start_desktop();
    desktop.remove_tray();
    let _app = desktop.launch(HIDDEN);
    wait_for("the window", || has_window(lab.laptop()));
}

#[test]
fn the_proxy_variables_are_copied_for_each_shell() {
    let lab = at(Office);
    let (laptop, desktop) = (lab.laptop(), lab.start_desktop());
    laptop.configure(&DAY.replace(r#"["shell", "kubeconfig"]"#, "[]"));
    let _app = desktop.launch(HIDDEN);
    for (shell, start) in [("fish", "set -gx"), ("bash", "export")] {
        desktop.tray().click(shell);
        wait_for("the clipboard", || {
            laptop.run("xclip -o -selection clipboard").stdout.starts_with(start)
        });
        let pasted = laptop.run("xclip -o -selection clipboard").stdout;
        laptop.new_shell_of(shell, &format!("{pasted}{CURL}")).says(FROM_PROXY);
    }
}
