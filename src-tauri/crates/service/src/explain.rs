//! Explains a log, and runs the check that decides.

use std::io::Read;

use clearway_core::proxy::vars::Vars;
use clearway_core::settings::web_url;
use clearway_inspect::explain::explanation::Explanation;
use tokio::time::Instant;

use crate::{App, Error, Snapshot};

impl App {
    /// Contacts nothing.
    pub async fn explain(&self, log: impl Read + Send + 'static) -> Result<Explanation, Error> {
        self.blocking(|_| clearway_inspect::explain::explain(log).map_err(Error::Log)).await
    }

    /// Contacts the address of the explanation's check, as curl would with these variables. A log can
    /// name any host, so this is for the user to ask.
    pub async fn decide(
        &self,
        snapshot: &Snapshot,
        vars: &Vars,
        explanation: Explanation,
    ) -> Explanation {
        let url = explanation.check.as_ref().and_then(|check| web_url(check.url.as_ref()?).ok());
        let Some(url) = url else { return explanation };
        let ctx = self.probe_context(snapshot, vars, Instant::now() + self.timeout);
        explanation.checked(snapshot.curl(vars).single(&url).run(ctx).await)
    }
}
