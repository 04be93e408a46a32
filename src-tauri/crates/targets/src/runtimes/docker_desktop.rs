//! Docker Desktop. It has no shell, ignores `daemon.json`, and rewrites its settings while it runs.

use std::path::{Path, PathBuf};

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::ProxyUrl;
use clearway_edit::values::{Format, List, Value};
use clearway_edit::{Edit, Plan};

use super::{Answers, Instance, Job, Runtime};
use crate::User;
use crate::docker::Access;
use crate::guest::{EngineFix, HostAt};

const CONTEXT: &str = "desktop-linux";

pub(super) struct DockerDesktop;

impl Runtime for DockerDesktop {
    fn title(&self) -> &'static str {
        "Docker Desktop"
    }

    fn questions(&self) -> &'static [&'static [&'static str]] {
        &[]
    }

    fn instances(&self, user: &User, _: &Answers) -> Result<Vec<Instance>, String> {
        let Some(settings) = settings(user) else { return Ok(Vec::new()) };
        let socket = Some(socket(user)).filter(|socket| socket.exists());
        let policy = crate::read(Path::new(policy()), Format::Jsonc).unwrap_or_default();
        let is_locked =
            ["proxy", "containersProxy"].iter().any(|key| policy[key]["locked"] == true);
        Ok(vec![Instance {
            hands_off: is_locked.then_some(
                "Your IT team has locked Docker Desktop's proxy setting. Ask them to change it.",
            ),
            folder: settings.parent().map(Path::to_owned).unwrap_or_default(),
            // Its proxy is dialled by a process on this computer.
            docker: socket.clone().map(Access::Socket),
            ..Instance::new(CONTEXT, socket.is_some(), HostAt::Loopback)
        }])
    }

    fn owns(&self, context: &str) -> bool {
        context == CONTEXT
    }

    fn signs_in_to(&self, user: &User) -> Vec<Endpoint> {
        let own = settings(user)
            .and_then(|file| crate::read(&file, Format::Json).ok())
            .unwrap_or_default();
        let proxies = own.as_object().into_iter().flatten();
        let proxies = proxies.filter(|(key, _)| key.to_lowercase().contains("overrideproxyhttp"));
        let urls = proxies.filter_map(|(_, url)| ProxyUrl::repair(url.as_str()?).ok());
        urls.filter(|url| url.credentials.is_some()).map(|url| url.endpoint).collect()
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan, String> {
        let given = match job.mend {
            EngineFix::Proxy(_) | EngineFix::Bypass(_) => job.proxy()?,
            EngineFix::Trust(_) => return Err("Add the root to this computer's own store and restart Docker Desktop, which reads that.".into()),
            _ => return Err("Change this in Docker Desktop's own settings.".into()),
        };
        let address = given.proxy.map(|proxy| proxy.to_string()).unwrap_or_default();
        let Some(file) = settings(job.user).filter(|_| !job.instance.is_running) else {
            let proxy = if address.is_empty() { "no proxy" } else { &address };
            return Err(format!(
                "In Docker Desktop, set Settings → Resources → Proxies to {proxy}. Or quit it and run `clearway tools on engines`."
            ));
        };
        let own = crate::read(&file, Format::Json).map_err(|problem| problem.to_string())?;
        let is_old = file.ends_with("settings.json");
        let wanted = [
            ("ProxyHTTPMode", "proxyHttpMode", "manual"),
            ("OverrideProxyHTTP", "overrideProxyHttp", &address),
            ("OverrideProxyHTTPS", "overrideProxyHttps", &address),
            ("OverrideProxyExclude", "overrideProxyExclude", ""),
        ];
        let spelled = |name: &str| {
            own.as_object()?.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned()
        };
        let mut values = Vec::new();
        for (new, old, value) in wanted {
            let key = spelled(new).unwrap_or_else(|| if is_old { old } else { new }.to_owned());
            let value_at = |key: &str| {
                if new.ends_with("Exclude") {
                    Value::entries(&[key], List::Commas, given.no_proxy.clone())
                } else {
                    Value::set(&[key], value)
                }
            };
            values.push(value_at(&key));
            // Where pulls have a setting of their own, that one counts.
            if spelled("ContainersProxyHTTPMode").is_some() {
                let key = format!("Containers{new}");
                values.push(value_at(&spelled(&key).unwrap_or(key)));
            }
        }
        Ok(job.titled(vec![Edit {
            in_use: Some(socket(job.user)),
            ..Edit::values(file, Format::Json, values)
        }]))
    }
}

fn settings(user: &User) -> Option<PathBuf> {
    let folder = match user.named("APPDATA") {
        Some(folder) => folder.join("Docker"),
        None if cfg!(target_os = "macos") => {
            user.places.home.join("Library/Group Containers/group.com.docker")
        }
        None => user.places.home.join(".docker/desktop"),
    };
    ["settings-store.json", "settings.json"]
        .into_iter()
        .map(|name| folder.join(name))
        .find(|file| file.is_file())
}

fn socket(user: &User) -> PathBuf {
    match std::env::consts::OS {
        "windows" => r"\\.\pipe\dockerDesktopLinuxEngine".into(),
        "macos" => user.places.home.join(".docker/run/docker.sock"),
        _ => user.places.home.join(".docker/desktop/docker.sock"),
    }
}

fn policy() -> &'static str {
    match std::env::consts::OS {
        "windows" => r"C:\ProgramData\DockerDesktop\admin-settings.json",
        "macos" => "/Library/Application Support/com.docker.docker/admin-settings.json",
        _ => "/usr/share/docker-desktop/admin-settings.json",
    }
}
