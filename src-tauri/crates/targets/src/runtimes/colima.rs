//! Colima, which writes its guest's `daemon.json` and its Lima settings afresh at each start.

use std::path::PathBuf;

use clearway_edit::values::{Format, KeyEdit};
use clearway_edit::{Edit, Plan};
use serde::Deserialize;

use super::engine_change::bridge_address;
use super::{EngineChange, Instance, ListOutputs, Runtime, guest, lima};
use crate::UserEnv;
use crate::guest::{DiscoveryError, EngineFix, FixError, HostAccess};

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

    fn instances(
        &self,
        user: &UserEnv,
        outputs: &ListOutputs,
    ) -> Result<Vec<Instance>, DiscoveryError> {
        let instance = |Listed { name: profile, status }| {
            let folder = home(user).join(&profile);
            let settings = crate::read(&folder.join(SETTINGS), Format::Yaml).unwrap_or_default();
            let moved = settings["network"]["gatewayAddress"]
                .as_str()
                .filter(|ip| ip.parse::<std::net::Ipv4Addr>().is_ok());
            let name = if profile == "default" {
                "colima".to_owned()
            } else {
                format!("colima-{profile}")
            };
            let host = HostAccess::Alias(moved.unwrap_or(lima::HOST).to_owned());
            Instance { folder, ..Instance::new(&name, status == "Running", host) }
                .with_exec(&["colima", "ssh", "-p", &profile, "--"])
        };
        Ok(outputs.json_values(0)?.into_iter().map(instance).collect())
    }

    fn owns(&self, context: &str) -> bool {
        context == "colima" || context.starts_with("colima-")
    }

    fn proxy_settings(&self, user: &UserEnv) -> Vec<PathBuf> {
        [lima::settings_files(&home(user), SETTINGS), vec![overrides(user)]].concat()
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
                plan.edits.extend(guest::in_place_of_environment(change)?);
                plan.edits.push(lima::seal(&overrides(change.user)));
                [
                    lima::emptied(&settings),
                    ["http-proxy", "https-proxy"]
                        .map(|key| KeyEdit::unset(&["docker", "proxies", key]))
                        .into(),
                ]
                .concat()
            }
        };
        plan.edits.push(Edit::values(settings, Format::Yaml, values));
        Ok(plan)
    }
}

fn home(user: &UserEnv) -> PathBuf {
    let mut usual = user.named("COLIMA_HOME").into_iter().chain([user.dirs.home.join(".colima")]);
    usual
        .find(|folder| folder.exists())
        .unwrap_or_else(|| user.path("XDG_CONFIG_HOME", ".config").join("colima"))
}

fn overrides(user: &UserEnv) -> PathBuf {
    lima::overrides(&home(user).join("_lima"))
}
