//! Consent, `history` and `undo`.

use clearway_tests::Network::Office;
use clearway_tests::{DAY, Lab, Proxy, SETTINGS, wait_for};

use crate::story::{CURL, FROM_PROXY, at};

/// In the office with `proxy` under a name that curl does not read, which `fix` can repair.
fn misnamed(proxy: impl ToString) -> Lab {
    let lab = at(Office);
    lab.laptop().export("HTTP_PROXY", proxy);
    lab
}

#[test]
fn nothing_is_written_without_a_yes() {
    let lab = misnamed(Proxy::Plain);
    let laptop = lab.laptop();
    let before = laptop.files();
    laptop.clearway("fix --dry-run").says(".bashrc").says("\n+");
    laptop.clearway("fix").says("--yes");
    let on_a_terminal = "script -qec 'clearway fix' /dev/null";
    laptop.command(on_a_terminal).input("n\n").run().says(".bashrc");
    assert_eq!(laptop.files(), before);

    laptop.command(on_a_terminal).input("y\n").run().succeeds();
    laptop.new_shell(CURL).says(FROM_PROXY);
    let fixed = laptop.files();
    laptop.clearway("undo --dry-run").says("\n-");
    assert_eq!(laptop.files(), fixed);
}

#[test]
fn a_fix_is_listed_switches_no_target_on_and_is_undone() {
    let lab = misnamed(Proxy::Plain);
    let laptop = lab.laptop();
    let (files, settings) = (laptop.files(), laptop.read(SETTINGS));
    laptop.clearway("history --json").succeeds().never_says(".bashrc");

    laptop.clearway("fix --yes").succeeds();
    laptop.clearway("history --json").succeeds().says(".bashrc");
    assert_eq!(laptop.read(SETTINGS), settings);

    laptop.clearway("undo --yes").succeeds();
    assert_eq!(laptop.files(), files);
    laptop.clearway("undo --all --yes").succeeds();
}

#[test]
fn undo_keeps_what_the_user_has_written_since() {
    let lab = misnamed(Proxy::Plain);
    let laptop = lab.laptop();
    let before = laptop.read(".bashrc");
    laptop.clearway("fix --yes").succeeds();
    laptop.append(".bashrc", "alias k=kubectl\n");

    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(laptop.read(".bashrc"), before + "alias k=kubectl\n");
}

#[test]
fn undo_switches_the_target_off() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    let before = laptop.files();
    laptop.clearway("apply --yes").succeeds();
    assert_ne!(laptop.files(), before);

    laptop.clearway("undo --all --yes").succeeds();
    laptop.clearway("apply --yes");
    assert_eq!(laptop.files(), before);
}

#[test]
fn a_shell_still_starts_when_clearways_files_are_gone() {
    let lab = misnamed(Proxy::Plain);
    let laptop = lab.laptop();
    let before = laptop.new_shell("printenv HTTP_PROXY");
    laptop.clearway("fix --yes").succeeds();
    laptop.run("rm -rf .config/clearway .local/state/clearway").succeeds();

    let after = laptop.new_shell("printenv HTTP_PROXY").succeeds().never_says("No such file");
    assert_eq!(after.stdout, before.stdout);
}

#[test]
fn a_password_stays_in_the_file_that_had_it() {
    let lab = misnamed(Proxy::Basic.with_password());
    let laptop = lab.laptop();
    laptop.clearway("fix --yes").succeeds().never_says("w0rd");
    laptop.new_shell(CURL).says(FROM_PROXY);
    for command in ["history", "history --json", "undo --dry-run", "status", "status --json"] {
        laptop.clearway(command).never_says("w0rd");
    }
    let readable = laptop.run("find . -type f -perm /077 -exec grep -l w0rd {} +");
    assert_eq!(readable.stdout, "./.bashrc\n");
}

#[test]
fn off_takes_the_proxy_out_even_if_our_line_cannot_be_undone() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    laptop.clearway("apply --yes").succeeds();
    laptop.write(".bashrc", &laptop.read(".bashrc").replace("# Added by Clearway", "# proxy"));
    laptop.clearway("undo --all --yes").exits_with(2).says(".bashrc");

    laptop.clearway("use off").succeeds().says(".bashrc");
    assert_eq!(laptop.variable_in_new_shell("https_proxy"), None);
}

#[test]
fn a_memory_from_a_newer_release_stops_every_write() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    laptop.write(".local/state/clearway/memory.json", r#"{"version": 2}"#);
    let before = laptop.files();
    let _daemon = laptop.start_daemon();
    wait_for("the engine's complaint", || laptop.log("daemon").contains("newer release"));
    laptop.clearway("apply --yes").exits_with(2).says("memory.json");
    assert_eq!(laptop.files(), before);
}
