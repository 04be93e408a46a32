use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use crate::host::ROOT;
use crate::laptop::ALICE;
use crate::namespaces::Namespaces;
use crate::paths::{self, LOGS};
use crate::{Company, Host, Laptop, Network, Vm, pki};

/// Answers over http and https. `/missing` gives 404 and `/busy` 429.
pub const WEBSITE: &str = "www.example.test";
/// The same server, under a name that the company's proxy refuses.
pub const BLOCKED_SITE: &str = "blocked.example.test";
/// Resolves, but whatever is sent there is lost.
pub const BLACK_HOLE: &str = "silent.example.test";
/// The one image in the registry.
pub const IMAGE: &str = "registry.example.test/lab/tiny:1";

/// All hosts of one scenario. The laptop starts at home, and the VM starts with nothing running.
pub struct Lab {
    pub(crate) laptop: Laptop,
    pub(crate) vm: Host,
    pub(crate) company: Company,
    pub(crate) hotel: Host,
    pub(crate) home: Host,
    pub(crate) internet: Host,
    pub(crate) network: Mutex<Network>,
    artifacts: PathBuf,
    site: Namespaces,
}

impl Lab {
    pub fn start() -> Self {
        let artifacts = paths::artifacts(thread::current().name().unwrap_or("unnamed"));
        // Files from an earlier run could be mistaken for this run's.
        let _ = fs::remove_dir_all(&artifacts);

        let files = paths::lab_files();
        let script = files.join("site.sh");
        let site = Namespaces::isolated(
            &[&[script, files, paths::clearway_build(), paths::target()][..], &paths::prefixes()]
                .concat(),
        );
        site.enter(pki::issue_all).expect("issuing the lab's certificates");

        let accounts = [
            ("laptop", &ALICE),
            ("vm", &ROOT),
            ("corp", &ROOT),
            ("hotel", &ROOT),
            ("home", &ROOT),
            ("internet", &ROOT),
        ];
        let [laptop, vm, corp, hotel, home, internet] = thread::scope(|scope| {
            let site = &site;
            accounts
                .map(|(name, account)| scope.spawn(move || Host::boot(site, name, account)))
                .map(|booting| booting.join().expect("booting a host"))
        });

        let (laptop, company) = (Laptop::new(laptop), Company::new(corp));
        let network = Mutex::new(Network::Offline);
        let lab = Self { laptop, vm, company, hotel, home, internet, network, artifacts, site };
        serve_dns(&lab.internet, "203.0.113.53");
        serve_web(&lab.internet, "203.0.113.10");
        lab.join(Network::Home);
        lab
    }

    pub fn laptop(&self) -> &Laptop {
        &self.laptop
    }

    pub fn vm(&self) -> Vm<'_> {
        Vm::new(self)
    }

    pub fn company(&self) -> &Company {
        &self.company
    }

    pub fn internet(&self) -> &Host {
        &self.internet
    }

    pub fn hosts(&self) -> [&Host; 6] {
        [&self.laptop, &self.vm, &self.company, &self.hotel, &self.home, &self.internet]
    }

    /// Starts the registry that holds [`IMAGE`], unless it runs already.
    pub fn start_registry(&self) {
        if self.internet.runs("registry") {
            return;
        }
        self.internet.start("registry", "docker-registry serve /run/lab/internet/registry.yml");
        self.internet.await_listener("registry", "203.0.113.20:443");
        self.internet.administer("sh /run/lab/internet/push-image.sh tiny");
    }

    /// Adds an image with curl and the public CA certificates to the registry, and returns its name.
    pub fn push_curl_image(&self) -> String {
        self.push_image("curl", "/usr/bin/curl")
    }

    /// Copies a file of the laptop to a folder that outlives the lab, and returns the copy's path.
    pub fn keep(&self, path: &str) -> PathBuf {
        self.copy_out(&self.laptop.outside_path(path));
        self.artifacts.join(Path::new(path).file_name().unwrap_or_default())
    }

    /// Never fails, since it also runs while a failure unwinds.
    fn copy_out(&self, source: &Path) {
        // The lab runs as root, and its owner should be able to clean the target folder.
        let script =
            r#"mkdir -p "$2" && cp -R "$1" "$2" && chown -R --reference="$2/../.." "$2/..""#;
        let _ =
            Command::new("sh").args(["-c", script, "sh"]).args([source, &self.artifacts]).status();
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if thread::panicking() {
            self.copy_out(&self.site.root().join(LOGS.trim_start_matches('/')).join("."));
            self.copy_out(&self.laptop.outside_path(ALICE.home));
            eprintln!("The lab's logs and the laptop's home are in {}", self.artifacts.display());
        }
    }
}

/// Starts a host's DNS server from its `dns.conf`, unless it runs already.
pub(crate) fn serve_dns(host: &Host, address: &str) {
    if !host.runs("dns") {
        let own = format!("--conf-file=/run/lab/{}/dns.conf", host.name());
        host.start("dns", &format!("dnsmasq --conf-file=/run/lab/dnsmasq.conf {own}"));
        host.await_listener("dns", &format!("{address}:53"));
    }
}

/// Starts a host's web server from its `sites.conf`, unless it runs already.
pub(crate) fn serve_web(host: &Host, address: &str) {
    if !host.runs("web") {
        host.administer(&format!("ln -sf /run/lab/{}/sites.conf /run", host.name()));
        host.start("web", "nginx -c /run/lab/nginx.conf");
        host.await_listener("web", &format!("{address}:443"));
    }
}
