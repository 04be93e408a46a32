//! Ranks the causes of a failure from its log.
//!
//! [`read`] turns any stream into clean passages. In those, [`symptom`] knows how each runtime words
//! what went wrong, and [`sighting`] adds who dialled what. [`judge`] weighs causes from that and the
//! log's own variables, and knows no wording.

mod advice;
mod clue;
pub mod explanation;
mod judge;
mod place;
mod read;
mod secrets;
mod sighting;
mod symptom;
mod variables;

use std::io::{self, Read};

use clearway_core::route::cause::Cause;
use regex::Regex;

use self::judge::Suspect;
use self::sighting::Notes;
use crate::explain::explanation::{Explanation, Likelihood, RankedCause};

/// From this weight up, a cause is more than a guess.
const LIKELY: u8 = 75;

/// Reads the log once, in memory that does not grow with it.
pub fn explain(log: impl Read) -> io::Result<Explanation> {
    let mut notes = Notes::default();
    read::passages(log, |passage| notes.take(passage))?;
    let mut suspects = judge::rank(&notes);
    for suspect in &mut suspects {
        // A client that misreads a URL takes a piece of its password for the host.
        suspect.target.take_if(|(to, _)| notes.secrets.knows(&to.endpoint.host));
    }
    let ranked = |suspect: &Suspect| RankedCause {
        cause: suspect.cause,
        title: suspect.cause.title().to_owned(),
        likelihood: if suspect.weight >= LIKELY {
            Likelihood::Likely
        } else {
            Likelihood::Possible
        },
        reason: notes.secrets.hide(&suspect.reason),
        evidence: notes.secrets.hide(&suspect.quote.text),
        line: suspect.quote.line,
        fix: advice::fix(suspect),
    };
    Ok(Explanation {
        summary: summary(&suspects, &notes),
        causes: suspects.iter().map(ranked).collect(),
        check: suspects.first().and_then(advice::check),
        variables: notes.variables.quotes().map(|quote| notes.secrets.hide(&quote.text)).collect(),
    })
}

/// A password is also masked where it stands by itself, before or after the place that shows it to be one.
pub(crate) fn without_secrets(text: &str) -> String {
    let mut secrets = secrets::Secrets::default();
    let masked: String =
        text.split_inclusive('\n').map(|line| secrets.mask(line, 0..line.len())).collect();
    secrets.hide(&masked)
}

fn summary(suspects: &[Suspect], notes: &Notes) -> String {
    match suspects {
        [] => "Clearway does not know: it finds no sign of a proxy or network failure here."
            .to_owned(),
        [first, ..] if first.weight >= LIKELY => format!("{}.", first.cause.title()),
        [first, ..] => {
            let lacks_variables = first.cause != Cause::NotProxy && notes.variables.is_empty();
            let hint =
                " Add the program's proxy variables, as NAME=value lines, to narrow it down.";
            format!("The log alone does not settle it.{}", if lacks_variables { hint } else { "" })
        }
    }
}

#[expect(clippy::expect_used, reason = "every pattern is a constant, which the tests compile")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
