//! What goes wrong around a write: the disk, the journal, and others writing at the same time.

use clearway_tests::Network::Home;
use clearway_tests::{KUBECONFIG, Lab, SETTINGS};

use crate::story::at;

const INDEX: &str = ".local/state/clearway/journal/index.json";
pub(crate) const LOCALHOST: &str = "kube localhost rancher-desktop --no-verify --yes";

/// With a kubeconfig, two targets that are on, and nothing written yet.
pub(crate) fn about_to_write() -> Lab {
    let lab = at(Home);
    lab.vm().write_kubeconfig();
    lab.laptop().write(".gitconfig", "[user]\n\tname = Al\n");
    lab.laptop().configure(
        "targets = ['shell', 'git']\n[[profile]]\nname = 'work'\nproxy = 'proxy.corp.test:3128'",
    );
    lab
}

#[test]
fn a_disk_that_fills_at_any_point_leaves_each_target_whole() {
    let lab = about_to_write();
    let laptop = lab.laptop();
    let before = laptop.files();
    let used: u32 = laptop.run("df --output=used -k . | tail -1").stdout.trim().parse().unwrap();
    let resize = |kib: u32| laptop.administer(&format!("mount -o remount,size={kib}k /home/alice"));
    let has_room = |spare: &u32| {
        laptop.run("rm -rf .local").succeeds();
        resize(used + spare);
        let applied = laptop
            .clearway("apply --yes")
            .result()
            .map_err(|failed| failed.exits_with(2).says("No space left"));
        resize(100_000);
        laptop.new_shell("git config user.name").says("Al");
        laptop.clearway("undo --all --yes").succeeds();
        laptop.configure("targets = ['shell', 'git']\n[[profile]]\nname = 'work'\nproxy = 'proxy.corp.test:3128'");
        assert_eq!(laptop.files(), before, "with {spare} KiB to spare");
        applied.is_ok()
    };
    assert!((0..1000).step_by(8).find(has_room).unwrap() > 24);
}

#[test]
fn a_linked_dotfile_stays_a_link_and_a_read_only_one_is_left_alone() {
    let lab = about_to_write();
    let laptop = lab.laptop();
    laptop.run("mkdir dotfiles && mv .bashrc dotfiles && ln -s dotfiles/.bashrc && chmod 444 .gitconfig .profile").succeeds();
    let before = laptop.files();
    laptop.clearway("apply --yes").exits_with(2).says(".gitconfig").says("Add this line");
    assert_eq!(laptop.files()[".bashrc"], "link to dotfiles/.bashrc");
    laptop.new_shell("printenv https_proxy").says("proxy.corp.test");
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.files(), before);
}

#[test]
fn a_newer_journal_stops_every_write_and_is_left_as_it_is() {
    let lab = about_to_write();
    let laptop = lab.laptop();
    laptop.clearway("apply --yes").succeeds();
    laptop.run(&format!(r#"sed -i '0,/"version": [0-9]*/s//"version": 99/' {INDEX}"#)).succeeds();
    let newer = (laptop.read(INDEX), laptop.files());
    for command in ["undo --all --yes", LOCALHOST, "use off"] {
        laptop.clearway(command).exits_with(2).says("newer");
    }
    laptop.clearway("status").says("curl");
    assert_eq!((laptop.read(INDEX), laptop.files()), newer);
}

#[test]
fn settings_from_a_newer_release_are_refused_and_left_as_they_are() {
    let lab = at(Home);
    let newer = "version = 2\nfuture = true\n";
    lab.laptop().write(SETTINGS, newer);
    lab.laptop().clearway("tools on git --yes").exits_with(2).says("newer release");
    assert_eq!(lab.laptop().read(SETTINGS), newer);
}

#[test]
fn clearways_that_run_at_once_make_each_change_once() {
    let lab = about_to_write();
    let laptop = lab.laptop();
    let before = laptop.files();
    let at_once = |command: &str| {
        laptop.run(&format!("seq 6 | xargs -P 6 -I . clearway {command}")).succeeds()
    };
    at_once("apply --yes");
    assert_eq!(laptop.read(".bashrc").matches("Added by Clearway").count(), 1);
    assert_eq!(
        laptop.clearway("history --json").json::<serde_json::Value>()["changes"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    at_once("undo --all --yes");
    assert_eq!(laptop.files(), before);
}

/// kubectl gives up at once on a lock, so it tries again as a user would. It also reads before it locks,
/// and may put back a server that it has read, so which one is left is not ours to promise.
#[test]
fn nothing_that_kubectl_writes_meanwhile_is_lost() {
    let lab = about_to_write();
    let laptop = lab.laptop();
    let kubectl =
        "for n in $(seq 25); do until kubectl config set-context c$n --user=u; do :; done; done";
    let mut writer = laptop.command(&format!("sh -c '{kubectl}'")).spawn("kubectl");
    while writer.is_running() {
        // One that reads the file while kubectl has emptied it finds no such cluster, and says so.
        laptop.run(&format!("clearway {LOCALHOST}; clearway undo --all --yes"));
    }
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(
        laptop.run("kubectl config get-contexts -o name").succeeds().stdout.lines().count(),
        26
    );
    assert_eq!(laptop.run("ls -A .kube").stdout, "config\n");
    assert!(laptop.read(KUBECONFIG).contains("client-key-data"));
}

#[test]
fn a_linked_gitconfig_is_locked_where_git_locks_it() {
    let lab = about_to_write();
    let laptop = lab.laptop();
    laptop.run("mv .gitconfig mine && ln -s mine .gitconfig && touch mine.lock").succeeds();
    laptop.run("git config --global user.name Bo").fails_with("could not lock");
    laptop.clearway("tools on git --yes").exits_with(2).says("mine.lock");
}
