//! Colima, which writes its guest's `daemon.json` and its Lima settings afresh at each start.

use std::path::PathBuf;

use clearway_edit::values::{Format, KeyEdit};
use clearway_edit::{Edit, Plan};
use serde::Deserialize;

use super::engine_change::bridge_address;
use super::{EngineChange, Instance, ListOutputs, Listing, Runtime, guest, lima};
use crate::UserEnv;
use crate::guest::{EngineFix, FixError, HostAccess};

const SETTINGS: &str = "colima.yaml";

pub(super) struct Colima;

#[derive(Deserialize)]
struct Listed {
    name: String,
    #[serde(default)]
    status: String,
}

impl Runtime for Colima {
    fn title(&self) -> &'static str {
        "Colima"
    }

    fn list_commands(&self) -> &'static [&'static [&'static str]] {
        &[&["colima", "list", "--json"]]
    }

    fn instances(&self, user: &UserEnv, outputs: &ListOutputs) -> Listing {
        let instance = |Listed { name: profile, status }| {
            let folder = home(user).join(&profile);
            let settings = crate::read(&folder.join(SETTINGS), Format::Yaml).unwrap_or_default();
            let gateway = settings["network"]["gatewayAddress"].as_str();
            let gateway = gateway.filter(|ip| ip.parse::<std::net::Ipv4Addr>().is_ok());
            let suffix = if profile == "default" { String::new() } else { format!("-{profile}") };
            let name = format!("colima{suffix}");
            let host = HostAccess::Alias(gateway.unwrap_or(lima::HOST).to_owned());
            Instance { folder, ..Instance::new(&name, status == "Running", host) }
                .with_exec(&["colima", "ssh", "-p", &profile, "--"])
        };
        Ok(outputs.json_values(0)?.into_iter().map(instance).collect())
    }

    fn owns(&self, context: &str) -> bool {
        context == "colima" || context.starts_with("colima-")
    }

    fn proxy_settings(&self, user: &UserEnv) -> Vec<PathBuf> {
        [lima::settings_files(&home(user), SETTINGS), vec![override_file(user)]].concat()
    }

    /// Colima copies its caller's proxy into `daemon.json`, unless `env` has a value, even an empty one.
    fn plan(&self, change: &EngineChange<'_>) -> Result<Plan, FixError> {
        let (mut plan, settings) = (guest::plan(change)?, change.instance.folder.join(SETTINGS));
        let values = match change.fix {
            EngineFix::Trust(_) => return Ok(plan),
            EngineFix::Bridge(range) => {
                vec![KeyEdit::set(&["docker", "bip"], bridge_address(*range))]
            }
            EngineFix::Proxy(_) | EngineFix::Bypass(_) | EngineFix::Leak => {
                plan.edits.extend(guest::proxy_for_guest_tools(change)?);
                plan.edits.push(lima::stop_proxy_propagation(&override_file(change.user)));
                let unset = |key| KeyEdit::unset(&["docker", "proxies", key]);
                [lima::empty_proxy_env(&settings), vec![unset("http-proxy"), unset("https-proxy")]]
                    .concat()
            }
        };
        plan.edits.push(Edit::values(settings, Format::Yaml, values));
        Ok(plan)
    }
}

fn home(user: &UserEnv) -> PathBuf {
    let mut usual = user.path_in("COLIMA_HOME").into_iter().chain([user.dirs.home.join(".colima")]);
    let in_xdg = || user.path("XDG_CONFIG_HOME", ".config").join("colima");
    usual.find(|folder| folder.exists()).unwrap_or_else(in_xdg)
}

fn override_file(user: &UserEnv) -> PathBuf {
    lima::override_file(&user.path_in("LIMA_HOME").unwrap_or_else(|| home(user).join("_lima")))
}
