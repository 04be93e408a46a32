//! The exit statuses that scripts rely on.

use clearway_core::route::{Route, RouteState};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Success = 0,
    RouteFails = 1,
    Error = 2,
}

impl Outcome {
    pub(crate) fn of<'a>(routes: impl IntoIterator<Item = &'a Route>) -> Self {
        let fails = routes.into_iter().any(|route| route.state == RouteState::Fail && !route.muted);
        if fails { Self::RouteFails } else { Self::Success }
    }
}
