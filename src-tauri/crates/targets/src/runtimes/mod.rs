//! The programs that run container engines, each behind [`Runtime`].
//!
//! Nothing here starts a process. A runtime names the commands that list its instances, and reads
//! what they printed.

mod colima;
mod docker_desktop;
pub mod guest;
mod k3d;
mod kind;
mod lima;
mod minikube;
mod native;
mod podman_machine;
mod rancher_desktop;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod wsl;

use std::path::PathBuf;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_edit::{Location, Plan};
use serde::de::DeserializeOwned;

pub use self::native::{NATIVE, unclaimed};
pub use self::wsl::{Distro, Wsl};
use crate::UserEnv;
use crate::docker::Access;
use crate::guest::{ContainerEngine, EngineFix, GuestInfo, GuestProxyConfig, HostAccess};

pub const ALL: &[&dyn Runtime] = &[
    &rancher_desktop::RancherDesktop,
    &lima::Lima,
    &colima::Colima,
    &Wsl,
    &docker_desktop::DockerDesktop,
    &podman_machine::PodmanMachine,
    &minikube::Minikube,
    &kind::Kind,
    &k3d::K3d,
];

pub trait Runtime: Sync {
    fn title(&self) -> &'static str;

    /// Commands whose output shows its instances. It counts as installed if the first one's program is.
    fn list_commands(&self) -> &'static [&'static [&'static str]];

    /// The error says why the answers are of no use.
    fn instances(&self, user: &UserEnv, outputs: &ListOutputs) -> Result<Vec<Instance>, String>;

    /// Whether the Docker context of this name is one of its instances.
    fn owns(&self, _context: &str) -> bool {
        false
    }

    /// The files on this computer that decide whether a shell's proxy gets into the guests that it starts.
    fn proxy_settings(&self, _user: &UserEnv) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The proxies for which its settings on this computer have a sign-in.
    fn signs_in_to(&self, _user: &UserEnv) -> Vec<Endpoint> {
        Vec::new()
    }

    /// The error says what the user has to do instead.
    fn plan(&self, change: &EngineChange<'_>) -> Result<Plan, String> {
        guest::plan(change)
    }
}

/// For each question, what it printed, or its complaint.
pub struct ListOutputs(pub Vec<Result<String, String>>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instance {
    /// Unlike the name, no other runtime's instance has it.
    pub id: String,
    pub name: String,
    pub is_running: bool,
    /// Where its files are and its scripts run. `None` if it has no shell.
    pub location: Option<Location>,
    /// Its Docker API, if this computer reaches that by itself.
    pub docker: Option<Access>,
    pub host: HostAccess,
    /// Where its runtime keeps its settings on this computer.
    pub folder: PathBuf,
    /// Why its proxy is not Clearway's to change.
    pub lock_reason: Option<&'static str>,
    /// Whether Podman's pulls there are made by its API service.
    pub serves_podman: bool,
}

/// An instance, and what it holds.
#[derive(Clone)]
pub struct EngineHost {
    pub runtime: &'static dyn Runtime,
    pub instance: Instance,
    /// The error says why nothing is known. With no shell, the survey has only the Docker engine.
    pub guest_info: Result<GuestInfo, String>,
}

/// One change to one engine.
#[derive(Clone, Copy)]
pub struct EngineChange<'j> {
    pub user: &'j UserEnv,
    pub instance: &'j Instance,
    pub guest_info: &'j GuestInfo,
    pub engine: &'j ContainerEngine,
    pub fix: &'j EngineFix,
    pub proxy_config: &'j GuestProxyConfig,
}

impl ListOutputs {
    fn text(&self, command: usize) -> Result<&str, String> {
        match self.0.get(command) {
            Some(answer) => answer.as_deref().map_err(Clone::clone),
            None => Ok(""),
        }
    }

    /// Each JSON value that it printed, past any notice before the first.
    fn values<T: DeserializeOwned>(&self, command: usize) -> Result<Vec<T>, String> {
        let text = self.text(command)?;
        let lines = text
            .split_inclusive('\n')
            .take_while(|line| !line.trim_start().starts_with(['{', '[']));
        let start = lines.map(str::len).sum();
        let values: Result<Vec<T>, _> =
            serde_json::Deserializer::from_str(&text[start..]).into_iter().collect();
        // The output may hold secrets, and the parser's errors quote it.
        let is_json = start < text.len() || text.trim().is_empty();
        values.ok().filter(|_| is_json).ok_or(FOREIGN.to_owned())
    }
}

const FOREIGN: &str =
    "its list is in a form that Clearway does not know, maybe from another version";

impl Instance {
    pub fn new(name: &str, is_running: bool, host: HostAccess) -> Self {
        Self {
            id: name.to_owned(),
            name: name.to_owned(),
            is_running,
            location: None,
            docker: None,
            host,
            folder: PathBuf::new(),
            lock_reason: None,
            serves_podman: false,
        }
    }

    /// `exec` runs its last argument inside, with our standard input.
    fn entered_by(self, exec: &[impl AsRef<str>]) -> Self {
        let exec = exec.iter().map(|word| word.as_ref().to_owned()).collect();
        Self { location: Some(Location::Guest { name: self.name.clone(), exec }), ..self }
    }

    /// Such as `Docker in build`.
    pub fn title_of(&self, what: &str) -> String {
        match self.name.as_str() {
            "default" if self.id == self.name => what.to_owned(),
            _ => format!("{what} in {}", self.name),
        }
    }
}

impl EngineHost {
    pub fn engines(&self) -> &[ContainerEngine] {
        self.guest_info.as_ref().map_or(&[], |guest_info| &guest_info.engines)
    }

    /// The proxies for which its engines' own settings have a sign-in.
    pub fn signs_in_to(&self, user: &UserEnv) -> Vec<Endpoint> {
        let inside = self.guest_info.iter().flat_map(|guest_info| guest_info.signs_in_to.clone());
        inside.chain(self.runtime.signs_in_to(user)).collect()
    }

    /// What the ids of an engine's routes start with.
    pub fn route_id(&self, engine: Option<&ContainerEngine>) -> String {
        match engine.filter(|&engine| self.engines().first() != Some(engine)) {
            Some(engine) => format!("registry:{}:{}", self.instance.id, engine.kind.id()),
            None => format!("registry:{}", self.instance.id),
        }
    }

    /// The error says what the user has to do instead.
    pub fn plan(
        &self,
        user: &UserEnv,
        engine: &ContainerEngine,
        fix: &EngineFix,
        proxy_config: &GuestProxyConfig,
    ) -> Result<Plan, String> {
        let (instance, guest_info) =
            (&self.instance, self.guest_info.as_ref().map_err(Clone::clone)?);
        if let (Some(reason), EngineFix::Proxy(_) | EngineFix::Bypass(_) | EngineFix::Leak) =
            (instance.lock_reason, fix)
        {
            return Err(reason.to_owned());
        }
        if matches!(fix, EngineFix::Bypass(_)) && proxy_config.relay.is_none() {
            return Err("Add this registry to the engine's NO_PROXY, then restart it.".to_owned());
        }
        // The engines may have their proxy by the leak, so they have to be able to get it another way.
        if *fix == EngineFix::Leak {
            if proxy_config.is_relay_missing {
                return Err(
                    "Switch on Clearway's relay first, so that the engine keeps a way out."
                        .to_owned(),
                );
            }
            guest_info.engines.iter().try_for_each(|engine| {
                self.plan(user, engine, &EngineFix::Proxy(None), proxy_config).map(drop)
            })?;
        }
        self.runtime.plan(&EngineChange { user, instance, guest_info, engine, fix, proxy_config })
    }
}

impl PartialEq for EngineHost {
    fn eq(&self, other: &Self) -> bool {
        (&self.instance, &self.guest_info) == (&other.instance, &other.guest_info)
    }
}

/// The folders in `parent` that have a file of this name.
fn folders_with(parent: &std::path::Path, file: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = entries.filter(|folder| folder.join(file).is_file()).collect();
    folders.sort();
    folders
}
