//! Gathers the report for a help desk.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use clearway_core::route::Route;
use clearway_inspect::report::SupportReport;

use crate::api::form::ProfileForm;
use crate::api::status::Status;
use crate::daemon::log;
use crate::{App, Error, Snapshot};

const LOG_LINES: usize = 100;

impl App {
    /// A part that cannot be read says why, since a report is wanted when things are broken.
    pub async fn report(&self, snapshot: &Snapshot, status: &Status) -> String {
        let (mut report, network) = (SupportReport::default(), &snapshot.network);
        report.section(
            "Clearway",
            [
                format!(
                    "version {} on {OS} {ARCH}, at {:.0}",
                    env!("CARGO_PKG_VERSION"),
                    jiff::Timestamp::now()
                ),
                format!("profile {} ({}), {}", status.profile, status.proxy, status.reason),
                format!(
                    "relay {}",
                    self.relay_state(snapshot).await.address.as_deref().unwrap_or("off")
                ),
                status.headline.clone(),
            ],
        );
        report.section("Problems", status.problems.iter().cloned().chain(snapshot.warnings()));
        let interfaces = network
            .interfaces
            .iter()
            .map(|one| format!("{} {:?} {:?}", one.name, one.kind, one.addresses));
        let routes = network.routes.iter().map(|one| {
            format!(
                "{} by {} {}",
                one.destination,
                one.interface,
                one.gateway.map(|by| by.to_string()).unwrap_or_default()
            )
        });
        report.section(
            "Network",
            interfaces.chain(routes).chain([format!(
                "DNS {:?}, suffixes {:?}",
                network.dns_servers, network.dns_suffixes
            )]),
        );
        report.section(
            "Proxies",
            snapshot
                .detected
                .proxies()
                .iter()
                .map(|row| format!("{}: {} {}", row.source, row.key, row.url)),
        );
        let profiles = snapshot.settings().profiles.iter().map(|one| {
            let ProfileForm { bypass, rules, user, .. } = ProfileForm::of(one);
            format!(
                "{}: {}, user [{user}], bypass [{bypass}], rules {}",
                one.name,
                one.proxy,
                serde_json::json!(rules)
            )
        });
        report.section("Profiles", profiles);
        let tools = self.tools(snapshot).await.map(|tools| {
            let used = tools.into_iter().filter(|tool| tool.on || !tool.holds.is_empty());
            let lines = used.flat_map(|tool| {
                let heading = format!(
                    "{}: {}, {:?}",
                    tool.target.id(),
                    if tool.on { "on" } else { "off" },
                    tool.state
                );
                [heading].into_iter().chain(
                    tool.holds.into_iter().map(|fact| format!("  {} {}", fact.label, fact.value)),
                )
            });
            lines.collect()
        });
        report.section("Tools", or_why(tools));
        report.section("Routes", status.routes.iter().flat_map(described));
        let changes = self.history().map(|all| {
            all.iter()
                .map(|one| {
                    format!(
                        "{} {} {}{}",
                        one.id,
                        one.time,
                        one.title,
                        if one.undone { " (undone)" } else { "" }
                    )
                })
                .collect()
        });
        report.section("Changes", or_why(changes));
        let log = clearway_edit::read_bytes(&log::file(&self.paths.state))
            .ok()
            .flatten()
            .unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        report.section(
            "The end of the log",
            log.lines().skip(log.lines().count().saturating_sub(LOG_LINES)),
        );
        report.redacted(&self.paths.home.to_string_lossy())
    }

    /// Only its owner can read it.
    pub fn save_report(&self, report: &str, file: &Path) -> Result<(), Error> {
        Ok(clearway_edit::atomic_write(file, report.as_bytes())?)
    }
}

fn or_why(lines: Result<Vec<String>, Error>) -> Vec<String> {
    lines.unwrap_or_else(|error| vec![error.to_string()])
}

fn described(route: &Route) -> Vec<String> {
    let heading = format!(
        "{}: {:?} {}",
        route.title,
        route.state,
        route.cause.map(|cause| cause.id()).unwrap_or_default()
    );
    let hops = route
        .hops
        .iter()
        .map(|hop| format!("{:?} {}, {} ms: {}", hop.step, hop.target, hop.millis, hop.detail));
    let lines =
        [route.summary.clone()].into_iter().chain(hops).chain(route.details.iter().cloned());
    [heading].into_iter().chain(lines.map(|line| format!("  {line}"))).collect()
}
