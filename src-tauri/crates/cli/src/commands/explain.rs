//! The causes of a pasted error.

use std::fs::File;
use std::io::{IsTerminal, stdin};
use std::path::Path;

use anyhow::{Result, anyhow};
use clearway_core::route::RouteState;
use clearway_inspect::explain::explanation::{DecidingCheck, Explanation, Likelihood};
use clearway_service::App;

use crate::arguments::Format;
use crate::{Outcome, show};

const END_OF_INPUT: &str = if cfg!(windows) { "Ctrl+Z and Enter" } else { "Ctrl+D" };

pub(super) async fn run(
    engine: &App,
    file: Option<&Path>,
    check: bool,
    format: Format,
) -> Result<Outcome> {
    let mut explanation = match file.filter(|&file| file != "-") {
        Some(file) => {
            let log = File::open(file)
                .map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))?;
            engine.explain(log).await?
        }
        None => {
            if stdin().is_terminal() {
                eprintln!("Paste the error, then press {END_OF_INPUT} on a new line.");
            }
            engine.explain(stdin()).await?
        }
    };
    if check && explanation.check.as_ref().is_some_and(|check| check.url.is_some()) {
        explanation = engine.decide(&engine.glance().await, engine.vars(), explanation).await;
    } else if check {
        show::warning("this log leaves no check that Clearway can run from here");
    }
    match format.json {
        true => show::json(&explanation)?,
        false => causes(&explanation),
    }
    let result = explanation.check.and_then(|check| check.result);
    Ok(if result.is_some_and(|route| route.state == RouteState::Fail) {
        Outcome::RouteFails
    } else {
        Outcome::Fine
    })
}

fn causes(explanation: &Explanation) {
    show::heading(&explanation.summary);
    for (rank, one) in (1..).zip(&explanation.causes) {
        let likelihood = match one.likelihood {
            Likelihood::Confirmed => "confirmed",
            Likelihood::Likely => "likely",
            Likelihood::Possible => "possible",
        };
        show::line("");
        show::heading(format!("{rank}. {} ({likelihood})", one.cause.id()));
        show::line(format!("   {}", one.reason));
        match explanation.causes[..rank - 1].iter().any(|above| above.evidence == one.evidence) {
            true => show::line(format!("   Line {}, as above.", one.line)),
            false => show::line(format!("   Line {}: {}", one.line, one.evidence)),
        }
        show::line(format!("   Fix: {}", one.fix));
    }
    explanation.check.iter().for_each(deciding);
}

fn deciding(check: &DecidingCheck) {
    show::line("");
    if let Some(route) = &check.result {
        return show::route(route, false);
    }
    show::heading(format!("To make sure: {}", check.command));
    show::line(format!("   {}", check.meaning));
    if let Some(url) = &check.url {
        show::line(format!("   With --check, Clearway contacts {url} and does so from here."));
    }
}
