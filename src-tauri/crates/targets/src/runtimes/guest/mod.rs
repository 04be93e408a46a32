//! What all guests share: the scripts that run in one, and the edits that mend its engines.

mod hook;
mod service;

use clearway_core::ca_cert::CaCert;
use clearway_core::proxy::vars::{ALL_PROXY, HTTP_PROXY, HTTPS_PROXY};
use clearway_core::settings::Target;
use clearway_core::shell::quote;
use clearway_edit::values::{Format, KeyEdit, Lines};
use clearway_edit::{Edit, EditKind, Location, Plan};
use ipnet::Ipv4Net;

pub(super) use self::hook::variables;
use super::EngineChange;
use crate::guest::{EngineFix, EngineKind, EngineProxy};

/// Defines `outputs ADDRESS PORT`.
pub const CAN_CONNECT_SCRIPT: &str = include_str!("can_connect.sh");
/// Prints what [`crate::guest::GuestInfo`] reads.
pub const GUEST_INFO_SCRIPT: &str = include_str!("guest_info.sh");
const PRELUDE: &str = include_str!("prelude.sh");
const DAEMON_JSON: &str = "/etc/docker/daemon.json";

/// `body` for the standard input of `sh`, after these variables. Its commands cannot swallow the rest of it.
pub fn script(location: &Location, variables: &[(&str, &str)], body: &str) -> String {
    let in_guest = if matches!(location, Location::Guest { .. }) { "yes" } else { "" };
    let all = [("in_guest", in_guest)].into_iter().chain(variables.iter().copied());
    let assignments: String =
        all.map(|(name, value)| format!("{name}={}\n", quote(value))).collect();
    format!("{assignments}{PRELUDE}{{\n{body}\n}} </dev/null\n")
}

/// Like [`script`], for whoever may write there.
pub fn owners_script(location: &Location, body: &str) -> String {
    if matches!(location, Location::Distro { .. }) {
        return script(location, &[], body);
    }
    script(location, &[], ":")
        + &format!("as_root sh <<'CLEARWAY_ROOT'\n{}CLEARWAY_ROOT\n", script(location, &[], body))
}

pub(super) fn plan(change: &EngineChange<'_>) -> Result<Plan, String> {
    let location = change.instance.location.as_ref().ok_or_else(|| {
        change.by_hand("Clearway has no shell there; `exec` in a `[[vm]]` gives it one")
    })?;
    if !change.guest_info.has_root && *location != Location::Root {
        return Err(change.by_hand("Clearway cannot become root there without a password"));
    }
    let (edits, restarts) = match change.fix {
        EngineFix::Proxy(_) | EngineFix::Bypass(_) => {
            (give_proxy(change)?, service::restart_engine(change, location)?)
        }
        EngineFix::Leak => (stop_leak(change), service::restart_leaked_into(change, location)),
        EngineFix::Trust(root) => (trust(change, root), service::restart_engine(change, location)?),
        EngineFix::Bridge(_) if change.engine.is_rootless => {
            return Err(change.by_hand("A rootless Docker has its own in ~/.config/docker"));
        }
        EngineFix::Bridge(range) => {
            let moved = vec![KeyEdit::set(&["bip"], bridge_address(*range))];
            (
                vec![Edit::values(DAEMON_JSON, Format::Json, moved)],
                service::restart_engine(change, location)?,
            )
        }
    };
    let mut plan = change.titled(edits.into_iter().map(|edit| edit.at(location)).collect());
    plan.restarts = restarts;
    let takes_nerdctl =
        change.guest_info.has_nerdctl && change.engine.kind == EngineKind::Containerd;
    if let (true, Ok(EngineProxy { proxy: Some(proxy), .. })) = (takes_nerdctl, change.proxy()) {
        plan.notes.push(format!("nerdctl pulls by itself, not through containerd. Run it there with HTTPS_PROXY={proxy}."));
    }
    if matches!(change.fix, EngineFix::Proxy(_)) && change.proxy_config.relay.is_none() {
        plan.notes.push("The engine keeps this until its next restart, on any network. With the relay on, it follows the network.".to_owned());
    }
    Ok(plan)
}

/// Lima's guests get their proxy from `/etc/environment`, which the `engines` target takes it out of.
/// These edits give it to the rest that relied on that: BuildKit, and what people run in a shell there.
pub(super) fn in_place_of_environment(change: &EngineChange<'_>) -> Result<Vec<Edit>, String> {
    let (Some(location), EngineFix::Proxy(_) | EngineFix::Bypass(_)) =
        (&change.instance.location, change.fix)
    else {
        return Ok(Vec::new());
    };
    // Two engines of one guest would take turns at writing these files.
    if change.guest_info.engines.first() != Some(change.engine) {
        return Ok(Vec::new());
    }
    Ok(hook::for_tools(change, &change.proxy()?)
        .into_iter()
        .map(|edit| edit.at(location))
        .collect())
}

pub(super) fn bridge_address(range: Ipv4Net) -> String {
    format!("{}/{}", range.hosts().next().unwrap_or(range.addr()), range.prefix_len())
}

impl EngineChange<'_> {
    pub(super) fn proxy(&self) -> Result<EngineProxy, String> {
        let wanted = if let EngineFix::Proxy(wanted) = self.fix { wanted.as_ref() } else { None };
        Ok(self.proxy_config.for_engine(
            wanted,
            self.engine.kind,
            &self.instance.host,
            self.guest_info,
        )?)
    }

    pub(super) fn titled(&self, edits: Vec<Edit>) -> Plan {
        let engine = self.instance.title_of(self.engine.kind.title());
        let (title, target) = match self.fix {
            EngineFix::Proxy(_) | EngineFix::Bypass(_) => {
                (format!("Set the proxy of {engine}"), Target::Engines)
            }
            EngineFix::Leak => (
                format!("Take the proxy away from the other services of {}", self.instance.name),
                Target::Engines,
            ),
            EngineFix::Trust(root) => (format!("Have {engine} trust {}", root.name), Target::Trust),
            EngineFix::Bridge(range) => {
                (format!("Move the bridge of {engine} to {range}"), Target::Engines)
            }
        };
        Plan::new(title, target, edits)
    }

    fn by_hand(&self, why: &str) -> String {
        let step = match (self.fix, self.proxy().ok().and_then(|given| given.proxy)) {
            (EngineFix::Proxy(_) | EngineFix::Bypass(_), Some(proxy)) => {
                format!("Set the engine's HTTPS_PROXY to {proxy}")
            }
            (EngineFix::Proxy(Some(_)) | EngineFix::Bypass(_), None) => {
                "Set the engine's HTTPS_PROXY to the relay, at its own address for this computer"
                    .to_owned()
            }
            (EngineFix::Proxy(None), None) => {
                "Take the proxy out of the engine's settings".to_owned()
            }
            (EngineFix::Leak, _) => "Take the proxy out of the VM's /etc/environment".to_owned(),
            (EngineFix::Trust(root), _) => {
                format!("Add {} to the roots where the engine runs", root.name)
            }
            (EngineFix::Bridge(range), _) => {
                format!("Set `bip` in daemon.json to {}", bridge_address(*range))
            }
        };
        format!("{step}, then restart it. {why}.")
    }
}

/// Also takes out the hand-made settings that would win over ours.
fn give_proxy(change: &EngineChange<'_>) -> Result<Vec<Edit>, String> {
    let given = change.proxy()?;
    if change.engine.kind == EngineKind::Podman && !change.instance.serves_podman {
        return Ok(vec![hook::for_podman(change.engine, &given)]);
    }
    let mut edits = hook::for_service(change, &given)?;
    if change.engine.kind == EngineKind::Docker {
        edits.push(Edit::values(
            DAEMON_JSON,
            Format::Json,
            ["http-proxy", "https-proxy"].map(|key| KeyEdit::unset(&["proxies", key])).into(),
        ));
    }
    Ok(edits)
}

fn stop_leak(change: &EngineChange<'_>) -> Vec<Edit> {
    let emptied = |file: &String| match file.ends_with(".conf") {
        true => Edit::values(
            file,
            Format::Lines(Lines::Kde),
            vec![KeyEdit::unset(&["Manager", "DefaultEnvironment"])],
        ),
        false => without_proxies(file),
    };
    change.guest_info.leaks.iter().map(emptied).collect()
}

fn without_proxies(file: &str) -> Edit {
    let names =
        [HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, ["ftp_proxy", "FTP_PROXY"]].into_iter().flatten();
    Edit::values(
        file,
        Format::Lines(Lines::Env),
        names.map(|name| KeyEdit::unset(&[name])).collect(),
    )
}

/// Does what the guest's own updater would, so that undo can give back the very bundle that was there.
fn trust(change: &EngineChange<'_>, root: &CaCert) -> Vec<Edit> {
    // Go reads every file in the second folder.
    let folder = change.guest_info.anchors.as_deref().unwrap_or("/etc/ssl/certs");
    let anchor = Edit::generate(format!("{folder}/{}.crt", root.file_stem()), &root.pem);
    let in_bundle = change
        .guest_info
        .bundle
        .iter()
        .map(|file| Edit::new(file, EditKind::Include { text: root.pem.clone() }));
    [anchor].into_iter().chain(in_bundle).collect()
}
