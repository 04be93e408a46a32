//! What a log says about why a connection failed.

use clearway_core::route::cause::Cause;
use clearway_core::route::{Route, RouteState};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Explanation {
    pub summary: String,
    /// The likeliest first. Empty when Clearway does not know.
    pub causes: Vec<RankedCause>,
    /// The one that best tells the first cause from the rest.
    pub check: Option<DecidingCheck>,
    /// The proxy variables that the text holds, as `NAME=value` with passwords masked.
    pub variables: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct RankedCause {
    pub cause: Cause,
    pub title: String,
    pub likelihood: Likelihood,
    /// How the evidence points to it.
    pub reason: String,
    /// The line that shows it, with passwords masked.
    pub evidence: String,
    /// That line's number, from 1.
    pub line: u64,
    pub fix: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Likelihood {
    /// The check found it too.
    Confirmed,
    Likely,
    Possible,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct DecidingCheck {
    pub command: String,
    /// Where to run it, and how to read the outcome.
    pub meaning: String,
    /// What Clearway contacts if it is asked to run the check. Null where only the user can.
    pub url: Option<String>,
    pub result: Option<Route>,
}

impl Explanation {
    /// Takes in how the check went from this computer, which need not be where the log was written.
    pub fn checked(mut self, route: Route) -> Self {
        let found = self.causes.iter().position(|one| Some(one.cause) == route.cause);
        self.summary = match (found, route.cause, route.state) {
            (Some(index), ..) => {
                self.causes[..=index].rotate_right(1);
                self.causes[0].likelihood = Likelihood::Confirmed;
                format!("{}. The check from this computer confirms it.", self.causes[0].title)
            }
            (None, _, RouteState::Ok) => format!(
                "{} The address works from this computer, so look where the log was written.",
                self.summary
            ),
            (None, Some(other), _) => {
                format!(
                    "{} The check from this computer finds {} instead.",
                    self.summary,
                    other.id()
                )
            }
            (None, None, _) => format!("{} The check did not settle it.", self.summary),
        };
        if let Some(check) = &mut self.check {
            check.result = Some(route);
        }
        self
    }
}
