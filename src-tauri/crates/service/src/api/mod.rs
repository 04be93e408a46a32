//! What a face can ask of the running engine, and what the engine tells it.

pub mod form;
pub mod proposal;
pub mod status;
pub mod view;
use clearway_core::clients::why::{WantedRoute, Why};
use clearway_core::route::Route;
use clearway_core::settings::Target;
use clearway_core::shell::Shell;
use clearway_edit::change::{Change, Preview};
use clearway_inspect::explain::explanation::Explanation;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::api::form::{FieldError, Login, Preferences, ProfileForm, RuleForm, Setup};
use crate::api::status::{Mode, Notification, Status};
use crate::api::view::{
    Discovery, LabeledValue, ProfileView, RelayState, TimelineEntry, ToolView, Traffic,
};
use crate::clusters::{
    ClusterFacts, ClusterPatch, ClusterQuery, LintReport, LintSource, PatchRequest, PodProbe,
    TraceReport,
};

macro_rules! methods {
    ($($(#[$doc:meta])* $method:ident $({ $($field:ident: $type:ty),* })? -> $reply:ty;)*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
        #[serde(tag = "method")]
        pub enum Request {
            $($(#[$doc])* $method $({ $($field: $type),* })?,)*
        }

        /// The reply to each method, for the window's type checker.
        #[derive(TS)]
        #[allow(non_snake_case)]
        pub struct Replies {
            $(pub $method: $reply,)*
        }
    };
}

methods! {
    Status -> Status;
    /// Keeps the connection open, and sends every event from now on, beginning with the status.
    Subscribe -> Event;
    /// Probes one route again, or all of them. Results arrive as events.
    Recheck { route: Option<String> } -> ();
    /// Reads the settings and the user's choice again, after another process has changed them.
    Reload -> ();
    /// Ends the engine, and every tray that follows it.
    Stop -> ();
    Use { mode: Mode } -> ();
    /// Switches Clearway off, or back on in the mode that it had before.
    Switch { on: bool } -> ();
    /// Plans the best automatic fix of a route, or of every failing route.
    PlanFix { route: Option<String> } -> Offer;
    /// Plans to undo one change, or all of them.
    PlanUndo { change: Option<u32> } -> Offer;
    /// Carries out exactly what was offered, and returns what the user should know or do next.
    Accept { offer: u32 } -> Vec<String>;
    /// The journal, newest first.
    History -> Vec<Change>;
    /// The profile's variables, as commands for that shell.
    Env { shell: Shell } -> String;
    /// The last day's network changes and route states, newest first.
    Timeline -> Vec<TimelineEntry>;
    /// Adds a route with the id `route:NAME`, unless `name` or `url` is wrong.
    AddRoute { name: String, url: String } -> Vec<FieldError>;
    RemoveRoute { name: String } -> ();
    /// Tries the registry from a new container of this route's engine. Takes up to a minute and a half.
    TestContainer { route: String } -> Vec<Route>;
    Mute { route: String, muted: bool } -> ();

    /// The profiles of the settings file, in order.
    Profiles -> Vec<ProfileView>;
    /// What is wrong with a new profile, or with one that `replaces` the profile of that name.
    CheckProfile { form: ProfileForm, replaces: Option<String> } -> Vec<FieldError>;
    /// Saves it, unless something is wrong. A password goes to the keychain.
    SaveProfile { form: ProfileForm, replaces: Option<String> } -> Vec<FieldError>;
    /// Probes the web through a profile that need not be saved.
    TestProfile { form: ProfileForm } -> Vec<Route>;
    DeleteProfile { name: String } -> ();
    OrderProfiles { names: Vec<String> } -> ();
    /// Rules that pick out the network that the computer is on now.
    CurrentRules -> Vec<RuleForm>;
    DismissSuggestion -> ();
    /// Writes the profiles to a file, without users and passwords.
    ExportProfiles { path: String } -> ();
    /// Adds a file's profiles, replacing those of the same name, and returns their names.
    ImportProfiles { path: String } -> Vec<String>;

    Tools -> Vec<ToolView>;
    /// Plans to switch a target on and write to it, or to switch it off and undo its changes.
    PlanTarget { target: Target, on: bool } -> Offer;
    /// The roots that the user has trusted, each with its fingerprint.
    Roots -> Vec<LabeledValue>;
    /// Plans to trust the roots in a file, or else the one in the OS's store that signs the web here.
    PlanTrust { path: Option<String> } -> Offer;
    Preferences -> Preferences;
    /// Saves them, unless something is wrong.
    SavePreferences { preferences: Preferences } -> Vec<FieldError>;
    /// Plans to undo every change, switch every target off, and stop starting at login.
    PlanRemoval -> Offer;
    /// A redacted text for a help desk.
    Report -> String;

    /// What the wizard shows and proposes. Takes up to three seconds.
    Discover -> Discovery;
    /// Plans all that the wizard will write.
    PlanSetup { setup: Setup } -> Offer;

    /// Stores a new password for a profile's user.
    Login { login: Login } -> ();
    Relay -> RelayState;
    /// Confirms the proxy that the status names as unconfirmed, and the others of its PAC file.
    ConfirmProxy { proxy: String } -> ();
    /// What has passed through the relay lately.
    Connections -> Traffic;

    /// What each client does with a URL in a new terminal. Contacts nothing.
    Why { url: String, wanted: Option<WantedRoute> } -> Why;
    /// Ranks the causes of a log. With `check`, it contacts the address that the deciding check names.
    Explain { log: String, check: bool } -> Explanation;
    /// The kubeconfig's contexts, the current one first.
    Contexts -> Vec<String>;
    /// Lints files or pasted text, against the cluster if a context is named; with no source, its workloads.
    Lint { sources: Vec<LintSource>, cluster: ClusterQuery } -> LintReport;
    ClusterFacts { cluster: ClusterQuery } -> ClusterFacts;
    /// Only reads the cluster.
    ClusterPatch { request: Box<PatchRequest> } -> ClusterPatch;
    /// Only reads, and returns the sentence that the user must agree to before `ProbeFromPod`.
    PlanPodProbe { probe: PodProbe } -> String;
    /// Starts a pod, and removes it again. Takes up to two minutes.
    ProbeFromPod { probe: PodProbe } -> Vec<Route>;
    /// Runs a command line, with no shell, for up to a minute.
    Trace { command: String } -> TraceReport;
    /// Calls a gRPC socket, given as a path or `unix://` address. With a context, also names affected nodes.
    CheckSocket { path: String, context: Option<String> } -> Route;
}

impl Request {
    /// Whether it waits for a cluster or another program, under deadlines of its own.
    pub(crate) fn is_slow(&self) -> bool {
        use Request::*;
        matches!(
            self,
            TestContainer { .. }
                | Lint { .. }
                | ClusterFacts { .. }
                | ClusterPatch { .. }
                | PlanPodProbe { .. }
                | ProbeFromPod { .. }
                | Trace { .. }
                | CheckSocket { .. }
        )
    }
}

/// A plan that waits for the user's consent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Offer {
    pub id: u32,
    pub preview: Preview,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "event", content = "data", rename_all = "kebab-case")]
pub enum Event {
    Status(Box<Status>),
    Notice(Notification),
    /// The engine has been told to stop, and is not to be started again.
    Quit,
}
