//! Colima, which writes its guest's `daemon.json` and its Lima settings afresh at each start.

use std::path::PathBuf;

use clearway_edit::values::{Format, Value};
use clearway_edit::{Edit, Plan};
use serde::Deserialize;

use super::{Answers, Instance, Job, Runtime, folders_with, guest, lima};
use crate::User;
use crate::guest::{EngineFix, HostAt};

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

    fn questions(&self) -> &'static [&'static [&'static str]] {
        &[&["colima", "list", "--json"]]
    }

    fn instances(&self, user: &User, answers: &Answers) -> Result<Vec<Instance>, String> {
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
            let host = HostAt::Alias(moved.unwrap_or(lima::HOST).to_owned());
            Instance { folder, ..Instance::new(&name, status == "Running", host) }
                .entered_by(&["colima", "ssh", "-p", &profile, "--"])
        };
        Ok(answers.values(0)?.into_iter().map(instance).collect())
    }

    fn owns(&self, context: &str) -> bool {
        context == "colima" || context.starts_with("colima-")
    }

    fn proxy_settings(&self, user: &User) -> Vec<PathBuf> {
        let folders = folders_with(&home(user), SETTINGS).into_iter();
        folders.map(|folder| folder.join(SETTINGS)).chain([overrides(user)]).collect()
    }

    /// Colima copies its caller's proxy into `daemon.json`, unless `env` has a value, even an empty one.
    fn plan(&self, job: &Job<'_>) -> Result<Plan, String> {
        let (mut plan, settings) = (guest::plan(job)?, job.instance.folder.join(SETTINGS));
        let values = match job.mend {
            EngineFix::Trust(_) => return Ok(plan),
            EngineFix::Bridge(range) => {
                vec![Value::set(&["docker", "bip"], guest::bridge_address(*range))]
            }
            EngineFix::Proxy(_) | EngineFix::Bypass(_) | EngineFix::Leak => {
                plan.edits.extend(guest::in_place_of_environment(job)?);
                plan.edits.push(lima::seal(&overrides(job.user)));
                [
                    lima::emptied(&settings),
                    ["http-proxy", "https-proxy"]
                        .map(|key| Value::unset(&["docker", "proxies", key]))
                        .into(),
                ]
                .concat()
            }
        };
        plan.edits.push(Edit::values(settings, Format::Yaml, values));
        Ok(plan)
    }
}

fn home(user: &User) -> PathBuf {
    let mut usual = user.named("COLIMA_HOME").into_iter().chain([user.places.home.join(".colima")]);
    usual
        .find(|folder| folder.exists())
        .unwrap_or_else(|| user.path("XDG_CONFIG_HOME", ".config").join("colima"))
}

fn overrides(user: &User) -> PathBuf {
    lima::overrides(&home(user).join("_lima"))
}
