//! The laptop's VM. Its shell, Docker socket and localhost port reach the laptop over Unix
//! sockets, a stand-in for what Lima and WSL2 do, so no route can capture them.

use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::paths::PKI;
use crate::{Host, Lab};

pub const VM_ADDRESS: &str = "172.28.0.2";
/// The name of the cluster and of its context.
pub const CONTEXT: &str = "rancher-desktop";
pub const KUBECONFIG: &str = ".kube/config";
/// Where the laptop reaches the VM's dockerd.
pub const DOCKER_HOST: &str = "unix:///run/lab/sockets/docker.sock";

/// Whether the API server's certificate names `localhost` and 127.0.0.1 besides the VM's address.
#[derive(Clone, Copy, Debug)]
pub enum ApiCertificate {
    WithLocalhost,
    WithoutLocalhost,
}

/// The host that stands in for the VM, with methods that start its servers.
#[derive(Clone, Copy)]
pub struct Vm<'l> {
    lab: &'l Lab,
}

impl<'l> Vm<'l> {
    pub(crate) fn new(lab: &'l Lab) -> Self {
        Self { lab }
    }

    /// Starts etcd and kube-apiserver, forwards 127.0.0.1:6443 and writes the laptop's kubeconfig.
    pub fn start_kubernetes(&self, certificate: ApiCertificate) {
        let certificate = match certificate {
            ApiCertificate::WithLocalhost => "api-with-localhost",
            ApiCertificate::WithoutLocalhost => "api-without-localhost",
        };
        self.start("etcd", "/run/lab/tools/bin/etcd --data-dir=/run/etcd");
        self.await_listener("etcd", "127.0.0.1:2379");
        self.start("kube-apiserver", &format!("sh /run/lab/vm/kube-apiserver.sh {certificate}"));

        self.forward("kube", "TCP:127.0.0.1:6443");
        let listen = "TCP-LISTEN:6443,bind=127.0.0.1,fork,reuseaddr";
        self.lab.laptop.start("localhost", &format!("socat {listen} UNIX:{}", socket("kube")));
        self.lab.laptop.await_listener("localhost", "127.0.0.1:6443");
        self.write_kubeconfig();

        self.await_listener("kube-apiserver", "127.0.0.1:6443");
        let ready =
            format!("curl -fsS --cacert {PKI}/kube-ca.crt https://{VM_ADDRESS}:6443/readyz");
        self.await_service("kube-apiserver", || self.run(&ready).result());
    }

    /// Also offers the running cluster on the internet, and makes that the current context, `cloud`.
    pub fn publish_kubernetes(&self) {
        let listen = "TCP-LISTEN:443,bind=203.0.113.30,fork,reuseaddr";
        self.lab.internet.start("cloud", &format!("socat {listen} UNIX:{}", socket("kube")));
        self.lab.internet.await_listener("cloud", "203.0.113.30:443");
        let server = "https://k8s.example.test\n      tls-server-name: kubernetes";
        let kubeconfig = self.lab.laptop.read(KUBECONFIG).replace(CONTEXT, "cloud");
        self.lab
            .laptop
            .write(KUBECONFIG, &kubeconfig.replace(&format!("https://{VM_ADDRESS}:6443"), server));
    }

    /// Stops the API server and leaves the kubeconfig and the forwarded port behind.
    pub fn stop_kubernetes(&self) {
        self.stop("kube-apiserver");
    }

    /// Replaces the laptop's kubeconfig, as a runtime does whenever it starts.
    pub fn write_kubeconfig(&self) {
        let mut text = self.read("/run/lab/vm/kubeconfig.yaml");
        for file in ["kube-ca.crt", "admin.crt", "admin.key"] {
            let encoded = BASE64_STANDARD.encode(self.read(&format!("{PKI}/{file}")));
            text = text.replace(&format!("<{file}>"), &encoded);
        }
        let replace =
            format!("umask 077; mkdir -p .kube; cat >.kube/new; mv .kube/new {KUBECONFIG}");
        self.lab.laptop.fresh_command(&replace).input(&text).run().succeeds();
    }

    /// Starts dockerd with these variables, or restarts it, and with it the registry.
    pub fn start_docker(&self, variables: &[(&str, &str)]) {
        match self.take_service("dockerd") {
            Some(running) => drop(running.terminate()),
            None => self.offer_docker(),
        }
        let dockerd = self.root_command("dockerd --bridge=none --iptables=false");
        self.start_command("dockerd", dockerd.envs(variables.iter().copied()));
        self.lab.start_registry();
        let ping = "curl -fsS --unix-socket /run/docker.sock http://docker/_ping";
        self.await_service("dockerd", || self.root_command(ping).run().result());
    }

    /// Makes [`DOCKER_HOST`] work on the laptop.
    pub fn offer_docker(&self) {
        self.forward("docker", "UNIX:/run/docker.sock");
    }

    /// Makes `ssh vm` work on the laptop.
    pub fn start_ssh(&self) {
        let laptop = &self.lab.laptop;
        let keygen = "ssh-keygen -q -t ed25519 -N '' -f";
        self.administer(&format!("{keygen} host_key"));
        laptop.write(".ssh/config", &self.read("/run/lab/laptop/ssh-config"));
        laptop.write(".ssh/known_hosts", &format!("vm {}", self.read("host_key.pub")));
        laptop.run(&format!("{keygen} .ssh/id_ed25519")).succeeds();
        self.write("authorized_keys", &laptop.read(".ssh/id_ed25519.pub"));
        self.forward(
            "ssh",
            "EXEC:'sh /run/lab/vm/enter.sh /usr/sbin/sshd -i -f /run/lab/vm/sshd_config'",
        );
    }

    /// Forwards a socket that the laptop's user may open to `target`, a socat address.
    fn forward(&self, name: &str, target: &str) {
        let (service, socket) = (format!("{name}-socket"), socket(name));
        // Without -t, socat cuts off an answer half a second after the request has ended.
        let listen = format!("UNIX-LISTEN:{socket},fork,unlink-early,mode=666");
        self.start(&service, &format!("socat -t 60 {listen} {target}"));
        self.await_listener(&service, &socket);
    }
}

impl Deref for Vm<'_> {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.lab.vm
    }
}

fn socket(name: &str) -> String {
    format!("/run/lab/sockets/{name}.sock")
}
