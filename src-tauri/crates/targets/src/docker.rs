//! The Docker engines that this user can reach.

use std::fs;
use std::path::{Path, PathBuf};

use clearway_core::secret::mask_value;
use clearway_core::settings::Vm;
use clearway_core::vars::Vars;
use serde_json::Value;
use url::Url;

const DEFAULT_SOCKET: &str = "/var/run/docker.sock";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Engine {
    /// The context's or the VM's.
    pub name: String,
    pub access: Access,
}

/// How to reach an engine's API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    Socket(PathBuf),
    /// `certificates` is the folder with `ca.pem`, `cert.pem` and `key.pem`.
    Tcp {
        address: String,
        certificates: Option<PathBuf>,
    },
    /// A command that runs its last argument where the engine is.
    Exec(Vec<String>),
    /// The address, with any password masked.
    Unsupported(String),
}

/// The settings' VMs, then what `docker` uses by default, then its contexts. Each engine comes once.
pub fn engines(vms: &[Vm], vars: &Vars, home: &Path) -> Vec<Engine> {
    let configured = vms.iter().filter_map(|vm| {
        let by_shell = || (!vm.exec.is_empty()).then(|| Access::Exec(vm.exec.clone()));
        let access = vm.docker_host.as_deref().map(|host| Access::of(host, None)).or_else(by_shell);
        Some(Engine { name: vm.name.clone(), access: access? })
    });
    let folder = config_folder(vars, home);
    let mut engines: Vec<Engine> = Vec::new();
    for engine in configured.chain(contexts(&folder)).chain(default_engine(vars, &folder)) {
        if engines.iter().all(|known| known.name != engine.name && known.access != engine.access) {
            engines.push(engine);
        }
    }
    engines
}

/// The folder whose entries come and go with contexts.
pub fn contexts_folder(vars: &Vars, home: &Path) -> PathBuf {
    config_folder(vars, home).join("contexts/meta")
}

fn config_folder(vars: &Vars, home: &Path) -> PathBuf {
    vars.get("DOCKER_CONFIG").map_or_else(|| home.join(".docker"), PathBuf::from)
}

fn default_engine(vars: &Vars, folder: &Path) -> Option<Engine> {
    let certificates = vars
        .first(&["DOCKER_TLS_VERIFY", "DOCKER_TLS"])
        .map(|_| vars.get("DOCKER_CERT_PATH").map_or_else(|| folder.to_owned(), PathBuf::from));
    let access = match vars.get("DOCKER_HOST") {
        Some(host) => Access::of(host, certificates),
        None => Access::Socket(fs::canonicalize(DEFAULT_SOCKET).ok()?),
    };
    Some(Engine { name: "default".to_owned(), access })
}

/// Docker passes over a context that it cannot read, and so do we.
fn contexts(folder: &Path) -> Vec<Engine> {
    let entries = fs::read_dir(folder.join("contexts/meta")).into_iter().flatten().flatten();
    let context = |entry: fs::DirEntry| {
        let bytes = clearway_edit::read_bytes(&entry.path().join("meta.json")).ok()??;
        let meta: Value = serde_json::from_slice(&bytes).ok()?;
        let certificates = folder.join("contexts/tls").join(entry.file_name()).join("docker");
        let host = meta.pointer("/Endpoints/docker/Host")?.as_str()?;
        let access = Access::of(host, certificates.is_dir().then_some(certificates));
        Some(Engine { name: meta.get("Name")?.as_str()?.to_owned(), access })
    };
    let mut engines: Vec<_> = entries.filter_map(context).collect();
    engines.sort_by(|a, b| a.name.cmp(&b.name));
    engines
}

impl Access {
    fn of(host: &str, certificates: Option<PathBuf>) -> Self {
        let host = host.trim();
        let unsupported = || Self::Unsupported(mask_value(host));
        match host.split_once("://").unwrap_or(("tcp", host)) {
            ("unix", path) => Self::Socket(fs::canonicalize(path).unwrap_or_else(|_| path.into())),
            ("tcp", address) => Self::Tcp { address: address.to_owned(), certificates },
            ("ssh", _) => ssh(host).map_or_else(unsupported, Self::Exec),
            _ => unsupported(),
        }
    }
}

fn ssh(host: &str) -> Option<Vec<String>> {
    let url = Url::parse(host).ok()?;
    let mut command = ["ssh", "-o", "BatchMode=yes"].map(str::to_owned).to_vec();
    if !url.username().is_empty() {
        command.extend(["-l".to_owned(), url.username().to_owned()]);
    }
    command.extend(url.port().into_iter().flat_map(|port| ["-p".to_owned(), port.to_string()]));
    command.extend(["--".to_owned(), url.host_str()?.trim_matches(['[', ']']).to_owned()]);
    Some(command)
}

impl std::fmt::Display for Access {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Socket(path) => path.display().fmt(f),
            Self::Tcp { address, .. } | Self::Unsupported(address) => address.fmt(f),
            Self::Exec(command) => command.join(" ").fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add_context(home: &Path, id: &str, meta: &str) {
        let folder = home.join(".docker/contexts/meta").join(id);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("meta.json"), meta).unwrap();
    }

    fn context(name: &str, host: &str) -> String {
        format!(r#"{{"Name":"{name}","Endpoints":{{"docker":{{"Host":"{host}"}}}}}}"#)
    }

    #[test]
    fn each_engine_is_listed_once_under_its_best_name() {
        let home = tempfile::tempdir().unwrap();
        add_context(home.path(), "1", &context("desk", "unix:///vm/docker.sock"));
        add_context(home.path(), "2", &context("far", "ssh://ci@build.corp.test:2222"));
        add_context(home.path(), "3", "{ broken");
        let vars = [("DOCKER_HOST", "unix:///vm/docker.sock")].into_iter().collect();
        let found = engines(&[], &vars, home.path());
        let found: Vec<_> = found.iter().map(|e| format!("{}: {}", e.name, e.access)).collect();
        assert_eq!(
            found,
            ["desk: /vm/docker.sock", "far: ssh -o BatchMode=yes -l ci -p 2222 -- build.corp.test"]
        );
    }
}
