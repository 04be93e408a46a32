//! `check unix://` and `bridge`, against Node's HTTP/2 server and a real kubelet.

use clearway_tests::Init::Systemd;
use clearway_tests::Network::{Home, Office};
use clearway_tests::{Kind, Kubelet, Lab, NODE_JS, Route, State, eventually, wait_for};

use crate::story::at;

const DRIVER: &str = "/run/lab/vm/csi-driver.js";

#[test]
fn kubelet_1_25_registers_a_node_driver_only_through_the_bridge() {
    let lab = at(Office);
    let (laptop, vm, machine) = (lab.laptop(), lab.vm(), lab.start_node(Kubelet::Old));
    let (socket, behind) = ("/run/csi.sock", "/run/driver.sock");
    let registry = "/var/lib/kubelet/plugins_registry";
    // This kubelet sends its path to the registration socket too. A real registrar is Go, which takes that.
    let start_driver = |at: &str, name: &str| {
        let registrar = format!("/run/{name}.sock");
        vm.start(name, &format!("{NODE_JS} {DRIVER} {at} {socket} {registrar}"));
        vm.await_listener(name, &registrar);
        let bridge = format!(
            "/run/lab/build/clearway bridge --listen {registry}/{name}.sock --to {registrar}"
        );
        vm.start(&format!("{name}-registrar"), &format!("sh /run/lab/vm/enter.sh {bridge}"));
    };
    let drivers = || laptop.run("kubectl get csinode vm -o jsonpath='{.spec.drivers[*].name}'");
    eventually("the kubelet", || machine.run(&format!("test -d {registry}")).result());

    start_driver(socket, "first");
    let failure = "NodeGetInfo.*RST_STREAM with error code: PROTOCOL_ERROR";
    eventually("the kubelet's complaint", || {
        machine.run(&format!("grep -q '{failure}' /run/lab/log/vm-services.log")).result()
    });
    drivers().never_says("csi.lab.test");
    let check = format!(
        "KUBECONFIG=/etc/admin.conf clearway check unix://{socket} --context rancher-desktop --json"
    );
    let route: Route = vm.run(&check).succeeds().json();
    assert_eq!(route.has_cause("grpc-bad-authority").mentions("vm (v1.25.").state, State::Warn);

    machine.run(&format!("rm {socket} {registry}/first.sock")).succeeds();
    vm.start("bridge", &format!("clearway bridge --listen {socket} --to {behind}"));
    eventually("the bridge", || vm.run(&format!("test -S {socket}")).result());
    start_driver(behind, "second");
    eventually("the driver to be registered", || {
        let drivers = drivers();
        if drivers.stdout == "csi.lab.test" { Ok(()) } else { Err(drivers) }
    });
    assert!(vm.log("bridge").contains(&format!("Repaired :authority \"{socket}\"")));
}

#[test]
fn a_go_server_takes_every_authority_and_a_go_client_works_through_the_bridge() {
    let lab = at(Home);
    let (vm, machine) = (lab.vm(), lab.boot(Systemd, &["containerd"]));
    let socket = "/run/containerd/containerd.sock";
    eventually("containerd", || machine.run("ctr version").result());
    vm.run(&format!("clearway check unix://{socket} --json")).succeeds().json::<Route>().works();

    vm.start("bridge", &format!("clearway bridge --listen /run/bridged.sock --to {socket}"));
    vm.await_listener("bridge", "/run/bridged.sock");
    let ctr = "ctr --address /run/bridged.sock";
    machine
        .run(&format!("{ctr} namespaces create bridged && {ctr} namespaces list"))
        .succeeds()
        .says("bridged");
    machine.run(&format!("{ctr} namespaces create bridged")).fails_with("already exists");
}

fn with_driver() -> Lab {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.start_command("driver", laptop.command(&format!("{NODE_JS} {DRIVER} /tmp/driver.sock")));
    laptop.await_listener("driver", "/tmp/driver.sock");
    lab
}

#[test]
fn the_bridge_passes_streams_and_trailers_and_changes_only_the_authority() {
    let lab = with_driver();
    let laptop = lab.laptop();
    let client =
        |socket: &str| laptop.run(&format!("{NODE_JS} /run/lab/vm/grpc-client.js {socket}"));
    client("/tmp/driver.sock").fails_with("PROTOCOL_ERROR");
    let route = laptop.check("unix:///tmp/driver.sock");
    assert_eq!((route.kind, route.state), (Kind::Socket, State::Warn));
    route.has_cause("grpc-bad-authority").mentions("before 1.26");

    let bridge = "clearway bridge --listen /tmp/csi.sock --to unix:///tmp/driver.sock";
    let start = |name: &str| {
        let running = laptop.command(bridge).spawn(name);
        wait_for("the bridge", || laptop.log(name).contains("Bridging"));
        running
    };
    // Killed, it leaves its socket for the next to replace.
    drop(start("killed"));
    let running = start("bridge");

    let bad_hpack = r"printf 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\2\1\4\0\0\0\1\377\377'";
    laptop.run(&format!("{bad_hpack} | socat -t 60 - UNIX:/tmp/csi.sock >/dev/null"));
    wait_for("its complaint", || laptop.log("bridge").contains("A connection to"));
    client("/tmp/csi.sock").succeeds().says("every stream came back whole");
    laptop.check("unix:///tmp/csi.sock").works();
    let curl = "curl -fsS --http2-prior-knowledge --unix-socket /tmp/csi.sock -o /dev/null";
    laptop.run(&format!("{curl} http://kept.test/x")).succeeds();
    assert!(laptop.log("driver").contains("/x kept.test"));

    laptop.run(bridge).exits_with(2).says("is listening");
    assert!(running.terminate().success());
    assert!(!laptop.exists("/tmp/csi.sock"));
}

#[test]
fn what_is_no_grpc_socket_is_said_so_and_left_alone() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.write("notes", "mine");
    laptop.clearway("bridge --listen notes --to b.sock").exits_with(2).says("not a socket");
    laptop.clearway("bridge --listen a.sock --to ./a.sock").exits_with(2).says("same socket");
    assert_eq!(laptop.read("notes"), "mine");
    laptop.check("unix:///tmp/none.sock").fails_with("not-proxy");

    let serve = |name: &str, program: &str| {
        let line = format!("socat UNIX-LISTEN:/tmp/{name},fork SYSTEM:'{program}'");
        laptop.start_command(name, laptop.command(&line));
        laptop.await_listener(name, &format!("/tmp/{name}"));
    };
    serve("web", "echo HTTP/1.1 400 Bad Request; cat >/dev/null");
    laptop.check("unix:///tmp/web").fails().mentions("does not speak gRPC");
    serve("mute", "cat >/dev/null");
    laptop.clearway("check unix:///tmp/mute --timeout 0.2").exits_with(1).says("did not answer");
}
