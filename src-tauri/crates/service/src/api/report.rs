//! The report for a help desk.

use std::env::consts::{ARCH, OS};

use clearway_core::network::Network;
use clearway_core::route::Route;
use clearway_core::settings::Profile;
use clearway_edit::change::Change;
use clearway_inspect::report::SupportReport;

use super::routes::latest;
use super::session::Session;
use super::tools::{ToolView, tools};
use crate::form::ProfileForm;
use crate::{Error, log};

const MAX_LOG_LINES: usize = 100;

/// The text is redacted. A part that cannot be read says why, since a report is wanted when things are broken.
pub async fn report(session: &Session) -> Result<String, Error> {
    let (app, (snapshot, status)) = (&session.app, latest(session).await);
    let mut report = SupportReport::default();
    let (version, now) = (env!("CARGO_PKG_VERSION"), jiff::Timestamp::now());
    let relay = session.relay_state(&snapshot).await.address;
    let overview = [
        format!("version {version} on {OS} {ARCH}, at {now:.0}"),
        format!("profile {} ({}), {}", status.profile, status.proxy, status.reason),
        format!("relay {}", relay.as_deref().unwrap_or("off")),
        status.headline.clone(),
    ];
    report.section("Clearway", overview);
    report.section("Problems", status.problems.iter().cloned().chain(snapshot.warnings()));
    report.section("Network", network_lines(&snapshot.network));
    let proxies = snapshot.detected.proxies();
    let proxies = proxies.iter().map(|row| format!("{}: {} {}", row.source, row.key, row.url));
    report.section("Proxies", proxies);
    report.section("Profiles", snapshot.settings().profiles.iter().map(profile_line));
    let tools = tools(session).await.map(|tools| tools.iter().flat_map(tool_lines).collect());
    report.section("Tools", tools.unwrap_or_else(|error| vec![error.to_string()]));
    report.section("Routes", status.routes.iter().flat_map(route_lines));
    let changes = app.journal.history().map(|changes| changes.iter().map(change_line).collect());
    report.section("Changes", changes.unwrap_or_else(|error| vec![error.to_string()]));
    let log =
        clearway_edit::read_bytes(&log::file(&app.paths.state)).ok().flatten().unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let skipped = log.lines().count().saturating_sub(MAX_LOG_LINES);
    report.section("The end of the log", log.lines().skip(skipped));
    Ok(report.redacted(&app.paths.home.to_string_lossy()))
}

fn network_lines(network: &Network) -> Vec<String> {
    let mut lines = Vec::new();
    for interface in &network.interfaces {
        lines.push(format!("{} {:?} {:?}", interface.name, interface.kind, interface.addresses));
    }
    for route in &network.routes {
        let gateway = route.gateway.map(|gateway| gateway.to_string()).unwrap_or_default();
        lines.push(format!("{} by {} {gateway}", route.destination, route.interface));
    }
    lines.push(format!("DNS {:?}, suffixes {:?}", network.dns_servers, network.dns_suffixes));
    lines
}

fn profile_line(profile: &Profile) -> String {
    let ProfileForm { name, bypass, rules, user, .. } = ProfileForm::of(profile);
    let rules = serde_json::json!(rules);
    format!("{name}: {}, user [{user}], bypass [{bypass}], rules {rules}", profile.proxy)
}

fn tool_lines(tool: &ToolView) -> Vec<String> {
    if !tool.on && tool.holds.is_empty() {
        return Vec::new();
    }
    let heading =
        format!("{}: {}, {:?}", tool.target.id(), if tool.on { "on" } else { "off" }, tool.state);
    let rows = tool.holds.iter().map(|row| format!("  {} {}", row.label, row.value));
    [heading].into_iter().chain(rows).collect()
}

fn route_lines(route: &Route) -> Vec<String> {
    let cause = route.cause.map(|cause| cause.id()).unwrap_or_default();
    let mut lines =
        vec![format!("{}: {:?} {cause}", route.title, route.state), format!("  {}", route.summary)];
    for hop in &route.hops {
        lines.push(format!("  {:?} {}, {} ms: {}", hop.step, hop.target, hop.millis, hop.detail));
    }
    lines.extend(route.details.iter().map(|detail| format!("  {detail}")));
    lines
}

fn change_line(change: &Change) -> String {
    let mark = if change.undone { " (undone)" } else { "" };
    format!("{} {} {}{mark}", change.id, change.time, change.title)
}
