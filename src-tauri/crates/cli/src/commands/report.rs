//! The commands that only look.

use std::net::IpAddr;

use anyhow::Result;
use clearway_core::network::InterfaceKind;
use clearway_core::redact::mask_value;
use clearway_core::route::RouteState;
use clearway_core::settings::web_url;
use clearway_inspect::grpc::diagnosis;
use clearway_service::api::status::Status;
use clearway_service::{App, Cluster, Snapshot};
use serde_json::json;
use tokio::time::Instant;

use crate::arguments::{Consent, Format, Report};
use crate::{Outcome, show};

/// Broken settings leave the routes on show, but they are not the routes that were asked for.
pub(super) async fn status(engine: &App, containers: bool, report: Report) -> Result<Outcome> {
    let start = Instant::now();
    let snapshot = engine.glance().await;
    let mut status = engine.status(&snapshot, engine.vars(), start).await;
    if containers {
        let routes =
            [std::mem::take(&mut status.routes), engine.container_routes(&snapshot, None).await];
        status = status.with_routes(routes.concat());
    }
    match report.format.json {
        true => show::json(&status)?,
        false => show::status(&status, report.details),
    }
    if !report.format.json && status.failing().any(|route| route.fix_kinds().next().is_some()) {
        show::line("`clearway fix` shows the change that each fix makes, and asks.");
    }
    for (tool, proxy) in engine.stale_tools(&snapshot) {
        let (title, id) = (tool.title, tool.target.id());
        show::warning(format!(
            "{title} has its own proxy, {proxy}, which is not this network's; `clearway tools on {id}` takes it over"
        ));
    }
    if let Some(proxy) = &status.unconfirmed_proxy {
        show::warning(format!(
            "the proxy {proxy} wants your sign-in, and you have not confirmed it; if it is your company's, run `clearway confirm-proxy`"
        ));
    }
    status.problems.iter().filter(|&one| Some(one) != snapshot.broken()).for_each(show::warning);
    snapshot.check_settings()?;
    Ok(outcome(&status))
}

pub(super) async fn for_help_desk(
    engine: &App,
    file: &std::path::Path,
    consent: Consent,
) -> Result<()> {
    let snapshot = engine.observe().await;
    let report = engine
        .report(&snapshot, &engine.status(&snapshot, engine.vars(), Instant::now()).await)
        .await;
    report.lines().for_each(show::line);
    show::heading(format!("Save this as {}", file.display()));
    if consent.is_given()? {
        engine.save_report(&report, file)?;
        show::line("Saved.");
    }
    Ok(())
}

pub(super) fn outcome(status: &Status) -> Outcome {
    if status.failing().next().is_some() { Outcome::RouteFails } else { Outcome::Fine }
}

pub(super) async fn check(
    engine: &App,
    url: &str,
    context: Option<&str>,
    report: Report,
) -> Result<Outcome> {
    let start = Instant::now();
    let web = if diagnosis::path_in(url).is_some() { None } else { Some(web_url(url)?) };
    let snapshot = if web.is_some() { engine.glance().await } else { engine.peek().await };
    let route = match web {
        Some(url) => engine.check(&snapshot, &url, start).await,
        None => engine.check_socket(&snapshot, url, context).await?,
    };
    match report.format.json {
        true => show::json(&route)?,
        false => show::route(&route, report.details),
    }
    snapshot.broken().into_iter().for_each(show::warning);
    Ok(if route.state == RouteState::Fail { Outcome::RouteFails } else { Outcome::Fine })
}

pub(super) async fn detect(engine: &App, format: Format) -> Result<()> {
    let snapshot = engine.observe().await;
    let (network, system, warnings) =
        (&snapshot.network, snapshot.detected.system(), snapshot.warnings());
    if format.json {
        let vpn = |vpn: &clearway_core::network::Interface| json!({ "interface": vpn.name, "addresses": vpn.addresses });
        return show::json(&json!({
            "vpns": network.vpns().map(vpn).collect::<Vec<_>>(),
            "proxies": snapshot.detected.proxies(),
            "system": { "source": system.source, "proxy": system.upstream.to_string() },
            "gateways": network.gateways().collect::<Vec<_>>(),
            "network": network,
            "warnings": warnings,
        }));
    }
    show_network(&snapshot);
    show::heading("Proxies");
    let rows = snapshot.detected.proxies().into_iter().map(|row| {
        let place = row.file.zip(row.line).map(|(file, line)| format!("{file}, line {line}"));
        [row.source.to_string(), row.key, row.url, place.unwrap_or_default()]
    });
    show::table(&rows.collect::<Vec<_>>());
    match system.source {
        Some(source) => show::line(format!("  `system` means {}, from {source}.", system.upstream)),
        None => show::line("  None is in force, so `system` means direct."),
    }
    if !warnings.is_empty() {
        show::heading("Warnings");
        warnings.iter().for_each(|warning| show::line(format!("  {warning}")));
    }
    Ok(())
}

fn show_network(snapshot: &Snapshot) {
    fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
        items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
    }
    let network = &snapshot.network;
    let interfaces = network.interfaces.iter().filter(|one| one.kind != InterfaceKind::Loopback);
    let interfaces = interfaces.map(|interface| {
        let role = match interface.kind {
            InterfaceKind::Vpn => "VPN",
            _ if network.is_local_bridge(interface) => "local",
            _ => "",
        };
        [interface.name.clone(), list(&interface.addresses), role.to_owned()]
    });
    let routes = network.routes.iter().filter(|route| {
        route.gateway.is_some() || network.vpns().any(|vpn| vpn.name == route.interface)
    });
    let routes = routes.map(|route| format!("{} by {}", route.destination, route.interface));
    let others = [
        ("Gateway", list(network.gateways())),
        ("Routes", list(routes)),
        ("DNS servers", list(&network.dns_servers)),
        ("DNS suffixes", list(&network.dns_suffixes)),
        ("Wi-Fi", list(&network.wifi)),
    ];
    show::heading("Interfaces");
    show::table(&interfaces.collect::<Vec<_>>());
    show::heading("Network");
    let others = others.into_iter().filter(|(_, value)| !value.is_empty());
    show::table(&others.map(|(label, value)| [label.to_owned(), value]).collect::<Vec<_>>());
}

pub(super) async fn pac(
    engine: &App,
    file: &str,
    url: &str,
    my_ip: Option<IpAddr>,
    format: Format,
) -> Result<()> {
    // A script may tell schemes apart that Clearway itself does not carry.
    let other_scheme = url.contains("://").then(|| url.parse().ok()).flatten();
    let proxies =
        engine.ask_pac(file, &other_scheme.map_or_else(|| web_url(url), Ok)?, my_ip).await?;
    if format.json {
        return show::json(&json!({ "proxies": proxies }));
    }
    proxies.iter().for_each(show::line);
    Ok(())
}

pub(super) fn history(engine: &App, diffs: bool, format: Format) -> Result<()> {
    let changes = engine.history()?;
    if format.json {
        return show::json(&json!({ "changes": changes }));
    }
    if changes.is_empty() {
        show::line("Clearway has changed nothing.");
    }
    for change in &changes {
        let marks = [(change.automatic, " (automatic)"), (change.undone, " (undone)")];
        let marks: String = marks.into_iter().filter_map(|(is, mark)| is.then_some(mark)).collect();
        show::heading(format!("{}  {}  {}{marks}", change.id, change.time, change.title));
        for file in &change.files {
            if diffs {
                show::diff(file.diff.lines())
            } else {
                show::line(format!("   {}", file.path))
            }
        }
    }
    Ok(())
}

/// Lists what can be read before it fails over what cannot.
pub(super) async fn clusters(engine: &App, format: Format) -> Result<()> {
    let snapshot = engine.peek().await;
    let clusters = snapshot.kubeconfig.clusters.iter();
    if format.json {
        let cluster = |cluster: &Cluster| {
            let (name, server, file) =
                (&cluster.name, mask_value(&cluster.server), cluster.file.to_string_lossy());
            json!({ "name": name, "server": server, "file": file, "local": snapshot.is_local(cluster) })
        };
        show::json(&json!({ "clusters": clusters.map(cluster).collect::<Vec<_>>() }))?;
    } else {
        let row =
            |c: &Cluster| [c.name.clone(), mask_value(&c.server), c.file.display().to_string()];
        show::table(&clusters.map(row).collect::<Vec<_>>());
    }
    snapshot.kubeconfig.problems.first().map_or(Ok(()), |problem| Err(problem.clone().into()))
}
