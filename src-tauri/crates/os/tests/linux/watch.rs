use clearway_os::watch::{WatchEvent, Watcher};

use crate::network::HOME_NETWORK;
use crate::sandbox::{expect_event, expect_no_event, sandboxed, sh};

#[test]
fn signals_each_kind_of_network_change() {
    sandboxed(async |paths| {
        sh("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6");
        let mut watcher = Watcher::start(&paths).await;
        for change in [
            HOME_NETWORK,
            "ip route add 10.0.0.0/8 dev eth0 table 7",
            "ip rule add table 7",
            "ln -s ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf",
            "mkdir -p /run/systemd/resolve; echo search a.test >/etc/resolv.conf",
            "echo search b.test >new; mv new /run/systemd/resolve/stub-resolv.conf",
            // More events than the socket holds.
            "kill -STOP $PPID; seq -f 'route add 10.1.0.0/16 dev eth0 metric %g' 3000 | ip -batch -; kill -CONT $PPID",
            "ip link set router down",
        ] {
            sh(change);
            expect_event(&mut watcher, WatchEvent::Network, change).await;
        }
    });
}

#[test]
fn follows_a_file_wherever_it_goes() {
    sandboxed(async |paths| {
        let mut watcher = Watcher::start(&paths).await;
        watcher.watch_files(vec![paths.home.join("a/b/config"), paths.home.join("conf.d")]);
        for change in [
            "mkdir -p a/b; echo 1 >a/b/config",
            "echo 2 >>a/b/config",
            "echo 3 >new; mv new a/b/config",
            "echo 4 >a/b/config",
            "rm -r a",
            "mkdir -p dotfiles/b; ln -s dotfiles a; echo 5 >real; ln -s ../../real a/b/config",
            "echo 6 >new; mv new real",
            "rm a; ln -s a a",
            "mkdir conf.d",
            "echo 7 >conf.d/any",
        ] {
            sh(change);
            expect_event(&mut watcher, WatchEvent::Files, change).await;
        }
        watcher.watch_files(Vec::new());
        sh("echo 8 >conf.d/any");
        expect_no_event(&mut watcher).await;
    });
}

#[test]
fn ignores_reads_and_neighbours() {
    sandboxed(async |paths| {
        sh("touch .bashrc");
        let mut watcher = Watcher::start(&paths).await;
        watcher.watch_files(vec![paths.home.join(".bashrc"), "/dev/null".into()]);
        sh("cat .bashrc >/dev/null; echo ls >>.bash_history; mkdir Music; mv Music Films");
        expect_no_event(&mut watcher).await;
    });
}
