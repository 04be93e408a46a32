//! The VM as a whole machine: a real init system, and engines that run as its services.

use crate::{Lab, Output, VM_ADDRESS, Vm, eventually, quote};

/// Settings that tell Clearway to reach the VM over SSH.
pub const VM_BY_SSH: &str = "[[vm]]\nname = 'vm'\nexec = ['ssh', 'vm']\n";

/// The VM's init system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Init {
    Systemd,
    OpenRc,
}

/// The booted VM, which the laptop reaches by `ssh vm`. Its `bystander` service needs no proxy.
pub struct Machine<'l> {
    vm: Vm<'l>,
    init: Init,
}

impl Lab {
    /// Boots the VM, and starts the registry and these services.
    pub fn boot(&self, init: Init, services: &[&str]) -> Machine<'_> {
        let (name, ready) = match init {
            Init::Systemd => ("systemd", "test -S /run/systemd/private"),
            Init::OpenRc => ("openrc", "test -e /run/openrc/softlevel"),
        };
        let machine = Machine { vm: self.vm(), init };
        machine.vm.start("init", &format!("sh /run/lab/vm/machine.sh {name}"));
        self.start_registry();
        machine.vm.start_ssh();
        machine.vm.await_service("init", || machine.vm.run(ready).result());
        services.iter().chain(&["bystander"]).for_each(|service| machine.restart(service));
        machine
    }
}

impl Machine<'_> {
    /// Runs a command line as root, where the services are.
    #[track_caller]
    pub fn run(&self, line: &str) -> Output {
        self.vm.run(&format!("sh /run/lab/vm/enter.sh sh -c {}", quote(line)))
    }

    /// Starts a service or starts it again, as a boot of the guest would.
    #[track_caller]
    pub fn restart(&self, service: &str) {
        let line = match self.init {
            Init::Systemd => format!(
                "systemctl daemon-reload && systemctl reset-failed && systemctl restart {service}"
            ),
            Init::OpenRc => format!("rc-service {service} restart"),
        };
        self.run(&line).succeeds();
        if service == "docker" {
            eventually("dockerd", || self.run("docker version").result());
        }
    }

    /// Sets a service's variable as users do by hand.
    pub fn set_by_hand(&self, service: &str, name: &str, value: impl ToString) {
        let value = value.to_string();
        match self.init {
            Init::Systemd => self.vm.write(
                &format!("/etc/systemd/system/{service}.service.d/http-proxy.conf"),
                &format!("[Service]\nEnvironment={name}={value}\n"),
            ),
            Init::OpenRc => self
                .vm
                .write(&format!("/etc/conf.d/{service}"), &format!("export {name}={value}\n")),
        }
        self.restart(service);
    }

    /// The proxy variables of the running program with this name.
    #[track_caller]
    pub fn proxies_of(&self, program: &str) -> Vec<String> {
        let environ =
            self.run(&format!("cat /proc/$(pgrep -nx {program})/environ")).succeeds().stdout;
        environ
            .split('\0')
            .filter(|pair| pair.to_lowercase().contains("_proxy="))
            .map(str::to_owned)
            .collect()
    }

    /// A digest of every name, mode and file in the folders that Clearway may change.
    pub fn files(&self) -> String {
        let list = r"find /etc /usr/local/lib /usr/local/sbin /usr/local/share -printf '%p %m\n' -type f -exec cksum {} + | sort";
        self.run(list).succeeds().stdout
    }

    /// A stand-in for user-mode networking: `address` in the guest leads to the laptop's loopback.
    pub fn alias_the_laptop(&self, lab: &Lab, address: &str, port: u16) {
        let socket = "/run/lab/sockets/user-mode.sock";
        lab.laptop()
            .start("user-mode", &format!("socat UNIX-LISTEN:{socket},fork TCP:127.0.0.1:{port}"));
        self.vm.administer(&format!("ip address add {address}/32 dev lo"));
        self.vm.start(
            "user-mode",
            &format!("socat TCP-LISTEN:{port},bind={address},fork,reuseaddr UNIX:{socket}"),
        );
        self.vm.await_listener("user-mode", &format!("{address}:{port}"));
    }

    /// Starts dockerd with its own firewall rules, as it runs by default.
    pub fn start_docker_with_firewall(&self) {
        self.run("sed -i /iptables/d /etc/docker/daemon.json").succeeds();
        self.restart("docker");
    }

    /// Every rule and chain, sorted, since a restart of dockerd puts its own in another order.
    pub fn firewall(&self) -> String {
        self.run("nft --stateless list ruleset | grep . | sort").succeeds().stdout
    }

    /// Lets containers out as Docker's own firewall rules would.
    pub fn route_containers(&self) {
        self.vm.administer(&format!(
            "sysctl -w net.ipv4.ip_forward=1 && nft 'table ip containers {{ chain out {{ type nat hook postrouting priority srcnat; oifname eth0 snat to {VM_ADDRESS}; }}; }}'"
        ));
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        self.vm.run("sh /run/lab/vm/halt.sh");
    }
}
