//! Works out each target's patterns by planning it for the relay, for a made-up proxy and for none,
//! and comparing the plans.

use std::path::Path;

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::{ProxyScheme, ProxyUrl};
use clearway_core::relay;
use clearway_core::settings::Target;
use clearway_edit::values::KeyEdit;
use clearway_edit::{Edit, EditKind, Location, Plan};
use clearway_os::system_settings::names::ENVIRONMENT;

use super::keys::{Keys, addresses_in};
use super::{Pattern, RecoveryHints, Rule};
use crate::guest::{ContainerEngine, EngineFix, EngineKind, GuestInfo, GuestProxyConfig, Init};
use crate::runtimes::{EngineChange, EngineHost, Instance};
use crate::tools::{self, Tool, ToolSettings};
use crate::{UserEnv, trust};

/// Prints what [`in_guest`] reads. It takes the guest's bundle of roots in `$bundle`.
pub const GUEST_LISTING_SCRIPT: &str = include_str!("listing.sh");
const HEADING: &str = "Written by Clearway";
/// The packaged unit, which a user may have copied to the same name, has no such line.
const UNIT_MARK: &str = "ConditionFileIsExecutable=";
const RANCHER_MARK: &str = "# clearway-";
const DECOY_HOST: &str = "decoy.invalid";
const DECOY_PORT: u16 = 1;
/// Login files of which a shell reads only the first, so that the line may be in one that it has left.
const SIBLINGS: [(&str, &str); 2] = [(".zlogin", ".zprofile"), (".bash_profile", ".bash_login")];

/// For the plan of the `shell` or the `relay` target, whose edits are the same for any proxy.
pub fn of_plan(plan: Plan, given: &RecoveryHints) -> Vec<Pattern> {
    let mut edits = plan.edits.clone();
    for (first, second) in SIBLINGS {
        let lines = plan.edits.iter().filter(|edit| edit.path.ends_with(first));
        edits.extend(
            lines.map(|edit| Edit { path: edit.path.with_file_name(second), ..edit.clone() }),
        );
    }
    let pattern = |edit: Edit| {
        let rule = match &edit.action {
            EditKind::Generate { .. } if plan.target == Target::Shell => generated(HEADING),
            EditKind::Generate { text } if text.contains(UNIT_MARK) => generated(UNIT_MARK),
            EditKind::Generate { .. } => generated(""),
            EditKind::LastLine(_) => Rule::Text,
            _ if edit.path == Path::new(ENVIRONMENT) => Rule::Registry(given.relay_ports.clone()),
            _ => return None,
        };
        Some(Pattern { target: plan.target, edit, rule })
    };
    edits.into_iter().filter_map(pattern).collect()
}

pub fn of_kubeconfig(file: &Path) -> Pattern {
    let edit = Edit::new(file, EditKind::Yaml { assignments: Vec::new() });
    let edit = Edit { lock: Some(file.with_added_extension("lock")), ..edit };
    Pattern { target: Target::Kubeconfig, edit, rule: Rule::Kubeconfig }
}

pub fn of_tools(user: &UserEnv, given: &RecoveryHints, targets: &[Target]) -> Vec<Pattern> {
    let tools =
        tools::ALL.iter().filter(|tool| tool.exists_here() && targets.contains(&tool.target));
    tools.flat_map(|tool| of_tool(tool, user, given)).collect()
}

fn of_tool(tool: &Tool, user: &UserEnv, given: &RecoveryHints) -> Vec<Pattern> {
    let plan = |wanted: ToolSettings| {
        tool.plan(user, &wanted, &|_, _| Ok(None)).map(|plan| plan.edits).unwrap_or_default()
    };
    let decoy = ProxyUrl::new(ProxyScheme::Http, Endpoint::new(DECOY_HOST, DECOY_PORT));
    let wanting = |http: Option<&ProxyUrl>, https: Option<&ProxyUrl>| ToolSettings {
        http: http.cloned(),
        https: https.cloned(),
        bypass: given.bypass.clone(),
        is_relay: true,
        network_services: given.network_services.clone(),
        ..ToolSettings::default()
    };
    let usual = || wanting(Some(&decoy), Some(&decoy));
    let for_each_scheme = |proxy: &ProxyUrl, host: &String| {
        [(proxy, &decoy), (&decoy, proxy), (proxy, proxy)].map(|(http, https)| {
            plan(ToolSettings {
                container_host: Some(host.clone()),
                ..wanting(Some(http), Some(https))
            })
        })
    };
    let hosts =
        if tool.target == Target::DockerClient { given.hosts.clone() } else { vec![String::new()] };
    let naming = |proxies: &[ProxyUrl]| -> Vec<_> {
        let each =
            |proxy| hosts.iter().flat_map(|host| for_each_scheme(proxy, host)).collect::<Vec<_>>();
        proxies.iter().flat_map(each).collect()
    };
    let is_kept = given.kept.contains(&tool.target);
    let plans = Plans {
        decoy: plan(usual()),
        direct: plan(wanting(None, None)),
        relay: naming(&Vec::from_iter(given.relay_ports.iter().map(|&port| relay::address(port)))),
        proxies: if is_kept { naming(&given.proxies) } else { Vec::new() },
    };
    let bundle = Some((trust::bundle_path(&user.dirs), String::new()));
    let fullest = plan(ToolSettings { bundle, is_relay: false, ..usual() });

    let state = user.dirs.state.to_string_lossy();
    let names_our_file = |one: &KeyEdit| {
        one.value
            .as_ref()
            .and_then(|value| value.as_str())
            .is_some_and(|text| text.starts_with(&*state))
    };
    let pattern = |edit: Edit| {
        let rule = match &edit.action {
            // Root's files may be those of another user's Clearway.
            EditKind::Generate { .. } if edit.location == Location::Root && !is_kept => {
                Rule::Generated(given.relay_ports.iter().map(|port| format!(":{port}\"")).collect())
            }
            EditKind::Generate { .. } => generated(HEADING),
            EditKind::Values { format, values } => {
                let marked = values.iter().filter(|one| names_our_file(one)).cloned().collect();
                Rule::Keys(*format, Keys { marked, is_kept, ..plans.keys(&edit, given) }.into())
            }
            _ => return None,
        };
        Some(Pattern { target: tool.target, edit: without_values(edit), rule })
    };
    fullest.into_iter().filter_map(pattern).collect()
}

/// What a runtime keeps on this computer, whether or not its guest runs.
pub fn of_runtime(engine_host: &EngineHost, user: &UserEnv, given: &RecoveryHints) -> Vec<Pattern> {
    let instance = Instance { is_running: false, ..engine_host.instance.clone() };
    let guest_info = GuestInfo { has_root: true, init: Some(Init::OpenRc), ..GuestInfo::default() };
    let mut patterns = Vec::new();
    for kind in [EngineKind::Docker, EngineKind::Containerd, EngineKind::K3s] {
        let engine = ContainerEngine {
            kind,
            service: Some(kind.id().into()),
            is_rootless: false,
            socket: None,
        };
        let plan = |relay: Option<u16>| {
            let (fix, proxy_config) = (
                &EngineFix::Proxy(None),
                &GuestProxyConfig { relay, ..GuestProxyConfig::default() },
            );
            let change = EngineChange {
                user,
                instance: &instance,
                guest_info: &guest_info,
                engine: &engine,
                fix,
                proxy_config,
            };
            let edits =
                engine_host.runtime.plan(&change).map(|plan| plan.edits).unwrap_or_default();
            edits.into_iter().filter(|edit| edit.location.is_own()).collect::<Vec<_>>()
        };
        let plans = Plans {
            decoy: plan(Some(DECOY_PORT)),
            // With these keys gone, a runtime goes back to its own default.
            direct: Vec::new(),
            relay: given.relay_ports.iter().map(|&port| plan(Some(port))).collect(),
            proxies: Vec::new(),
        };
        for edit in plans.decoy.iter().cloned() {
            let rule = match &edit.action {
                EditKind::Generate { .. } => generated(RANCHER_MARK),
                EditKind::Values { format, values } => {
                    let is_marked =
                        |one: &&KeyEdit| one.key.iter().any(|step| step.starts_with(RANCHER_MARK));
                    let marked = values.iter().filter(is_marked).cloned().collect();
                    let keys = plans.keys(&edit, given);
                    let direct = keys
                        .beside
                        .iter()
                        .map(|one| KeyEdit { value: None, ..one.clone() })
                        .collect();
                    Rule::Keys(*format, Keys { marked, direct, ..keys }.into())
                }
                _ => continue,
            };
            merge(&mut patterns, Pattern { target: Target::Engines, edit, rule });
        }
    }
    patterns
}

/// Rancher Desktop has a mark for each kind of engine in one file.
fn merge(patterns: &mut Vec<Pattern>, new: Pattern) {
    match (patterns.iter_mut().find(|known| known.edit.path == new.edit.path), &new.rule) {
        (Some(Pattern { rule: Rule::Keys(_, known), .. }), Rule::Keys(_, keys)) => {
            known.marked.extend(keys.marked.iter().cloned());
        }
        (Some(_), _) => {}
        (None, _) => patterns.push(new),
    }
}

/// For what [`GUEST_LISTING_SCRIPT`] has printed there. `None` if it did not run to its end.
pub fn in_guest(location: &Location, bundle: Option<&str>, listing: &str) -> Option<Vec<Pattern>> {
    let (mut patterns, mut pem) = (Vec::new(), String::new());
    let mut add =
        |target, edit: Edit, rule| patterns.push(Pattern { target, edit: edit.at(location), rule });
    for line in listing.lines() {
        match line.split_once(' ') {
            Some(("engine", file)) => {
                add(Target::Engines, Edit::generate(file, ""), generated(HEADING))
            }
            Some(("anchor", file)) => add(Target::Trust, Edit::generate(file, ""), generated("")),
            Some(("root", line)) => {
                pem += &format!("{line}\n");
                if let Some(bundle) = bundle.filter(|_| line.starts_with("-----END")) {
                    let text = std::mem::take(&mut pem);
                    add(Target::Trust, Edit::new(bundle, EditKind::Include { text }), Rule::Text);
                }
            }
            _ => {}
        }
    }
    listing.lines().any(|line| line == "listed").then_some(patterns)
}

/// So that two patterns for one file have the same edit.
fn without_values(mut edit: Edit) -> Edit {
    if let EditKind::Values { values, .. } = &mut edit.action {
        values.clear();
    }
    edit
}

fn generated(mark: &str) -> Rule {
    Rule::Generated(vec![mark.to_owned()])
}

/// One target's edits for each proxy that it may have been given.
struct Plans {
    decoy: Vec<Edit>,
    direct: Vec<Edit>,
    relay: Vec<Vec<Edit>>,
    proxies: Vec<Vec<Edit>>,
}

impl Plans {
    fn keys(&self, file: &Edit, given: &RecoveryHints) -> Keys {
        let values = |edits: &Vec<Edit>| {
            let same = edits.iter().filter(|edit| edit.path == file.path);
            let values = |edit: &Edit| match &edit.action {
                EditKind::Values { values, .. } => values.clone(),
                _ => Vec::new(),
            };
            same.flat_map(values).collect::<Vec<_>>()
        };
        let mut beside = values(&self.decoy);
        let addresses = |plans: &[Vec<Edit>]| -> Vec<_> {
            plans.iter().flat_map(|plan| addresses_in(&values(plan), &beside)).collect()
        };
        let (relay, proxies) = (addresses(&self.relay), addresses(&self.proxies));
        beside.retain(|one| relay.iter().flatten().all(|address| address.key != one.key));
        let (relay_ports, direct) = (given.relay_ports.clone(), values(&self.direct));
        Keys { relay_ports, relay, proxies, beside, direct, ..Keys::default() }
    }
}
