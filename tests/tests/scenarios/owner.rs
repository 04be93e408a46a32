//! The relay and `clearway env` serve their owner, and give nobody more. `wsl.exe` is a stand-in.

use clearway_tests::Network::{Home, Office};
use clearway_tests::{Distro, Lab, Proxy, eventually, quote, wait_for};

use crate::story::{CURL, FROM_HOME, PLAIN_PAGE, RELAY, apply, at, await_via, relayed};

fn is_served_as_a_guest(lab: &Lab, distro: &Distro) {
    let (laptop, curl) = (lab.laptop(), format!("curl -sS --noproxy '' -x {RELAY}"));
    laptop.start("private", "socat TCP-LISTEN:8000,bind=127.0.0.1,fork SYSTEM:'echo private'");
    laptop.await_listener("private", "127.0.0.1:8000");
    let page = || distro.new_shell(&format!("{curl} {PLAIN_PAGE} | grep -F {FROM_HOME}"));
    eventually("the distro to be served", || page().result());

    let tunnel = "socat -u PROXY:127.0.0.1:127.0.0.1:8000,proxyport=7429 -";
    laptop.run(tunnel).says("private");
    distro.new_shell(tunnel).never_says("private");
    distro.new_shell(&format!("{curl} http://localhost:8000/")).says("may not reach this computer");

    let as_user =
        |id| format!("setpriv --reuid {id} --regid {id} --clear-groups {curl} {PLAIN_PAGE}");
    lab.vm().run(&as_user(0)).says(FROM_HOME);
    lab.vm().run(&as_user(1001)).says("serves only the user who runs it");
}

#[test]
fn a_distro_gets_out_but_not_to_this_computers_loopback() {
    let lab = at(Home);
    let distro = lab.install_distro();
    apply(lab.laptop(), &relayed("proxy = 'direct'"));
    is_served_as_a_guest(&lab, &distro);
}

#[test]
fn a_mirrored_distro_is_served_on_its_forwarders_word() {
    let lab = at(Home);
    let (laptop, distro) = (lab.laptop(), lab.install_distro());
    distro.mirror_loopback();
    apply(laptop, &relayed("proxy = 'direct'"));
    is_served_as_a_guest(&lab, &distro);

    // After a restart, a service asks before any terminal has been opened.
    laptop.await_service_at_rest();
    distro.shut_down();
    wait_for("the forwarder to end", || {
        laptop.read(".local/state/clearway/logs/engine.log").contains("lost its connection")
    });
    laptop.await_service_at_rest();
    distro.list_as("Running");
    eventually("the service to be served", || lab.vm().run(&format!("{CURL} -x {RELAY}")).result());
}

#[test]
fn out_of_descriptors_the_owner_is_told_so_and_served_again_afterwards() {
    // A tunnel takes two descriptors, so the last one goes to a client under one limit and to a server under the other.
    [200, 201].into_iter().for_each(run_out_of_descriptors);
}

fn run_out_of_descriptors(limit: u32) {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.configure(&relayed("proxy = 'direct'"));
    let limited = format!("prlimit --nofile={limit} clearway daemon");
    let _service = laptop.fresh_command(&limited).spawn("daemon");
    await_via(laptop, FROM_HOME);
    laptop.await_service_at_rest();

    // Each connection is served and stays open, until one is refused. So are the next.
    let fill = r#"
import socket
held, refusals = [], []
while len(refusals) < 3:
    held.append(socket.create_connection(("127.0.0.1", 7429), timeout=60))
    held[-1].sendall(b"CONNECT www.example.test:443 HTTP/1.1\r\n\r\n")
    status = held[-1].recv(999).decode().splitlines()[0]
    if " 200 " not in status:
        refusals.append(status)
print(*refusals, sep="\n")
"#;
    let refusals = laptop.command("python3").input(fill).run().succeeds();
    refusals.never_says("403").says("503 Clearway").says("Too many open files");
    await_via(laptop, FROM_HOME);
}

#[test]
fn env_prints_no_password_and_off_restores_it_all_the_same() {
    let lab = at(Office);
    let (laptop, url) = (lab.laptop(), Proxy::Basic.with_password());
    laptop.append(".profile", &format!("\nexport https_proxy={}\n", quote(&url)));
    let work = format!("[[profile]]\nname = 'work'\nproxy = '{}'", Proxy::Basic);
    // As cron runs it: without the variables of the start-up files.
    let from_cron = |line: &str| laptop.fresh_command(line).run().succeeds().never_says("w0rd");
    for settings in ["", &work] {
        laptop.configure(settings);
        from_cron("clearway env").says(&Proxy::Basic.to_string()).says("is left out");
        from_cron("clearway env --json").never_says("alice:");
        from_cron(&format!("clearway exec -- {CURL}"));
    }

    apply(laptop, &relayed(&format!("proxy = '{}'", Proxy::Plain)));
    from_cron("clearway env").says(RELAY);
    // A program that a terminal started before Off still has the relay.
    let terminal = laptop.new_shell("env | grep -iE '^(_CLEARWAY_|[a-z]*_proxy=)'").stdout;
    let inherited = || terminal.lines().filter_map(|line| line.split_once('='));
    laptop.clearway("use off").succeeds();
    for (shell, start, read) in [
        ("bash", "sh -c", r#"eval "$(clearway env --shell bash)""#),
        ("fish", "fish -N -c", "clearway env --shell fish | source"),
        ("powershell", crate::hostile::PWSH, "clearway env --shell powershell | Invoke-Expression"),
    ] {
        let run = |line: &str| laptop.fresh_command(line).envs(inherited()).run().succeeds();
        run(&format!("clearway env --shell {shell}")).never_says("w0rd");
        run(&format!("{start} {}", quote(&format!("{read}; printenv https_proxy")))).says(&url);
    }
}
