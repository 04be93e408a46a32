//! The VM as a stand-in for a WSL distro, with a user who works inside it.

use crate::{Lab, Output, quote};

/// A mock WSL distro.
pub struct Distro<'l>(&'l Lab);

impl Lab {
    /// Sets up the distro, and has `wsl.exe` list it as running.
    pub fn install_distro(&self) -> Distro<'_> {
        self.vm().start_ssh();
        self.vm.administer("sh /run/lab/vm/distro.sh");
        self.laptop.administer("install /run/lab/laptop/wsl.sh /usr/local/bin/wsl.exe");
        let interop = "socat UNIX-LISTEN:/run/lab/sockets/wake.sock,fork,mode=666 'EXEC:clearway distro wake'";
        self.laptop.start_command("interop", self.laptop.fresh_command(interop));
        let distro = Distro(self);
        distro.list_as("Running");
        distro
    }
}

impl Distro<'_> {
    /// Opens a new terminal there, and runs `line` in it.
    #[track_caller]
    pub fn new_shell(&self, line: &str) -> Output {
        self.0.vm.run(&format!("as-dev bash -l -i -c {}", quote(line)))
    }

    /// Each of the user's files with its checksum, without Clearway's own state and caches.
    pub fn files(&self) -> String {
        let skipped = r"\( -path './.local/state/clearway-*' -name relay.pid -o -path ./.kube/cache -o -name .bash_history \)";
        self.0
            .vm
            .run(&format!(
                "as-dev find . {skipped} -prune -o -type f -exec sha256sum {{}} + | sort"
            ))
            .succeeds()
            .stdout
    }

    /// Cuts it off from the network, as a VPN or a firewall may.
    pub fn unplug(&self) {
        self.0.vm.administer("ip link set eth0 down");
    }

    /// A stand-in for mirrored mode: the relay's port is taken in there, and a connection to it arrives
    /// outside from 127.0.0.1, with its own source port.
    pub fn mirror_loopback(&self) {
        self.0.vm.start("reserved", "socat TCP-LISTEN:7429,bind=127.0.0.1,fork /dev/null");
        self.0.vm.await_listener("reserved", "127.0.0.1:7429");
        self.0.vm.administer("sh /run/lab/vm/mirror-loopback.sh");
        self.0.laptop.administer("sh /run/lab/laptop/mirror-loopback.sh");
    }

    /// As `wsl --shutdown` does, this ends the user's processes.
    pub fn shut_down(&self) {
        self.list_as("Stopped");
        self.0.vm.administer("as-dev sh -c 'kill -9 $(cat .local/state/clearway-*/relay.pid)'");
    }

    pub fn list_as(&self, state: &str) {
        self.0.laptop.write("/tmp/distro-state", state);
    }
}
