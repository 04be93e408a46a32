//! What the window's views show besides the status.

use clearway_core::problem::Problem;
use clearway_core::route::RouteState;
use clearway_core::settings::Target;
pub use clearway_core::text::LabeledValue;
pub use clearway_relay::{Connection, RelayState, Traffic};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::api::form::{ProfileForm, Setup};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ProfileView {
    pub form: ProfileForm,
    /// Whether it is the one in force.
    pub active: bool,
    /// Whether all of its rules hold now. An earlier profile may still come first.
    pub matches: bool,
    pub checks: Vec<RuleCheck>,
    /// Whether it comes from the company's file.
    pub supplied: bool,
}

/// How one rule fares on the present network.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct RuleCheck {
    pub holds: bool,
    /// What is so, such as `wg0 is up` or `no VPN is up`.
    pub fact: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ToolView {
    pub target: Target,
    pub title: String,
    pub description: String,
    /// Whether Clearway keeps it up to date by itself.
    pub on: bool,
    pub state: ToolState,
    /// What it holds now, with secrets masked.
    pub holds: Vec<LabeledValue>,
    /// Whether there is any sign of it on this computer.
    pub installed: bool,
    /// Why its settings cannot be read.
    pub problem: Option<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum ToolState {
    /// It holds nothing of Clearway's.
    Untouched,
    /// It holds a proxy that was set by hand, and that is not the one for this network.
    Stale,
    /// It holds what Clearway last wrote.
    Current,
    /// Something else has changed what Clearway wrote.
    Changed,
    /// Something else kept overwriting it. Switching it on again resumes.
    Paused,
}

/// An entry of the timeline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TimelineEntry {
    /// RFC 3339, in UTC.
    pub time: String,
    /// A route's new state; none for a change of network or profile.
    pub state: Option<RouteState>,
    pub text: String,
}

/// What the wizard found, and what it proposes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Discovery {
    pub network: String,
    pub vpns: Vec<String>,
    /// Each is a source and its proxy.
    pub proxies: Vec<LabeledValue>,
    /// Each is a context and its server.
    pub clusters: Vec<LabeledValue>,
    /// Each is a container engine and where it is reached.
    pub engines: Vec<LabeledValue>,
    /// Malformed values, and sources that disagree.
    pub warnings: Vec<String>,
    /// Whether the proxy asks for a user and password that this computer does not have yet.
    pub sign_in: bool,
    pub tools: Vec<ToolView>,
    pub proposal: Setup,
}
