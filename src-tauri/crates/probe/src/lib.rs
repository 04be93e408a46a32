//! Tests each kind of route as its real client would travel it.

mod compare;
mod context;
pub mod diagnose;
pub mod engine_hosts;
pub mod kube;
pub mod registry;
pub mod shell;
pub mod web;

use clearway_core::route::Route;
use futures_util::future::BoxFuture;

pub use self::context::{ProbeConfig, ProbeContext};

/// A route, and the way to find out how it is doing.
pub struct Probe {
    /// What to show until, or unless, it has run.
    pub route: Route,
    test: Option<Test>,
}

type Test = Box<dyn FnOnce(Route, ProbeContext) -> BoxFuture<'static, Route> + Send>;

impl Probe {
    pub fn new<F>(
        route: Route,
        test: impl FnOnce(Route, ProbeContext) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Route> + Send + 'static,
    {
        Self { route, test: Some(Box::new(|route, ctx| Box::pin(test(route, ctx)))) }
    }

    /// A route whose state is known without contacting anything.
    pub fn with_result(route: Route) -> Self {
        Self { route, test: None }
    }

    /// The same route, left untested for this reason.
    pub fn skipped(self, reason: &str) -> Self {
        Self::with_result(Route { summary: reason.to_owned(), ..self.route })
    }

    /// Ends by the scene's deadline.
    pub async fn run(self, ctx: ProbeContext) -> Route {
        match self.test {
            Some(test) => test(self.route, ctx).await,
            None => self.route,
        }
    }
}
