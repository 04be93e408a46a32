//! `lint` and `cluster`.

use std::io::{Read, stdin};

use anyhow::Result;
use clearway_core::route::RouteState;
use clearway_service::App;
use clearway_service::clusters::{
    ClusterFacts, ClusterQuery, LintReport, LintSource, PatchRequest, PodProbe,
};
use serde_json::json;

use crate::cluster_arguments::{Cluster, Lint, Patch, Probe};
use crate::{Outcome, show};

pub(super) async fn lint(engine: &App, options: Lint) -> Result<Outcome> {
    let Lint { files, context, namespace, service_cidr, format } = options;
    let mut sources = Vec::new();
    for file in files {
        sources.push(match file.as_os_str() == "-" {
            true => {
                let mut bytes = Vec::new();
                stdin().read_to_end(&mut bytes)?;
                LintSource::Bytes { name: "-".to_owned(), bytes }
            }
            false => LintSource::Path(file),
        });
    }
    let query = ClusterQuery { context, namespace, service_cidr, ..ClusterQuery::default() };
    let report = engine.lint(&engine.peek().await, sources, &query).await?;
    match format.json {
        true => show::json(&report)?,
        false => show_findings(&report),
    }
    report.problems.iter().for_each(show::error);
    Ok(match (report.findings.is_empty(), report.problems.is_empty()) {
        (false, _) => Outcome::RouteFails,
        (true, false) => Outcome::CouldNot,
        (true, true) => Outcome::Fine,
    })
}

fn show_findings(report: &LintReport) {
    for finding in &report.findings {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        show::heading(
            format!("{}{line}: {}  {}", finding.file, finding.cause.id(), finding.owner).trim_end(),
        );
        show::line(format!("  {}", finding.message));
        show::line(format!("  Fix: {}", finding.fix));
        show::line("");
    }
    report.notes.iter().for_each(show::line);
    let count =
        |count: usize, word: &str| format!("{count} {word}{}", if count == 1 { "" } else { "s" });
    show::line(match report.checked {
        0 => "No proxy variable was found.".to_owned(),
        sets => format!(
            "{} in {} of variables.",
            count(report.findings.len(), "finding"),
            count(sets, "set")
        ),
    });
}

pub(super) async fn cluster(engine: &App, command: Cluster) -> Result<Outcome> {
    match command {
        Cluster::Facts { place, format } => {
            let facts = engine.cluster_facts(&engine.peek().await, &place.query(None)).await?;
            match format.json {
                true => show::json(&facts)?,
                false => show_facts(&facts),
            }
        }
        Cluster::Patch(options) => patch(engine, *options).await?,
        Cluster::Probe(options) => return probe(engine, options).await,
    }
    Ok(Outcome::Fine)
}

fn show_facts(facts: &ClusterFacts) {
    fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
        items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
    }
    let rows = [
        ("API's service IP", list(&facts.service_ips)),
        ("Service range", list(&facts.service_ranges)),
        ("Pod range", list(&facts.pod_ranges)),
        ("Node range", list(&facts.node_ranges)),
        ("Domain", list(&facts.domain)),
        ("Cloud", list(facts.cloud.iter().chain(&facts.cloud_hosts))),
    ];
    show::heading(format!("Cluster {}", list(&facts.context)));
    let rows = rows.into_iter().filter(|(_, value)| !value.is_empty());
    show::table(&rows.map(|(label, value)| [label.to_owned(), value]).collect::<Vec<_>>());
    if !facts.nodes.is_empty() {
        show::heading("Nodes");
        let nodes = facts.nodes.iter().map(|node| {
            let flag = if node.sends_path_as_authority { "△ grpc-bad-authority" } else { "" };
            [node.name.clone(), list(&node.addresses), node.kubelet.clone(), flag.to_owned()]
        });
        show::table(&nodes.collect::<Vec<_>>());
    }
    facts
        .notes
        .iter()
        .chain(&facts.range_notes)
        .cloned()
        .chain(facts.old_kubelets())
        .for_each(show::line);
}

async fn patch(engine: &App, options: Patch) -> Result<()> {
    let Patch {
        kind,
        proxy,
        workload,
        namespace,
        container,
        no_proxy,
        tunnel,
        image,
        place,
        output,
    } = options;
    let request = PatchRequest {
        cluster: place.query(namespace),
        format: kind,
        proxy,
        workload,
        container,
        no_proxy,
        tunnels: tunnel,
        image: Some(image),
    };
    let patch = engine.cluster_patch(&engine.peek().await, &request).await?;
    if output.json {
        return show::json(&patch);
    }
    anstream::print!("{}", patch.text);
    Ok(())
}

async fn probe(engine: &App, options: Probe) -> Result<Outcome> {
    let Probe { workload, context, namespace, container, image, url, consent, report } = options;
    let snapshot = engine.peek().await;
    let context = engine.context(&snapshot, context.as_deref())?;
    let request = PodProbe { context, namespace, workload, container, image: Some(image), url };
    let plan = engine.plan_pod(&snapshot, &request).await?;
    show::aside(plan.describe());
    if !consent.is_given()? {
        show::aside("No pod was started.");
        return Ok(Outcome::Fine);
    }
    let routes = engine.probe_from_pod(plan).await?;
    match report.format.json {
        true => show::json(&json!({ "routes": routes }))?,
        false => routes.iter().for_each(|route| show::route(route, report.details)),
    }
    let fails = routes.iter().any(|route| route.state == RouteState::Fail);
    Ok(if fails { Outcome::RouteFails } else { Outcome::Fine })
}
