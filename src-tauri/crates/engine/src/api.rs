//! What a face can ask of the running engine, and what the engine tells it.

use clearway_core::change::{Change, Preview};
use clearway_core::shell::Shell;
use clearway_core::status::{Mode, Notice, Status};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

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
    Notice(Notice),
}
