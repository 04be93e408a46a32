//! Calls the API through the user's kubectl, which supports every credential plugin and uses the
//! same route as the user's other commands.

use std::time::Duration;

use clearway_core::proxy::Vars;
use clearway_os::process;
use serde_json::Value;
use tokio::time::Instant;

use super::{ClusterError, text};

/// Leaves time for a credential plugin, and exceeds kubectl's own timeout, whose message is more useful.
const CALL_TIMEOUT: Duration = Duration::from_secs(40);
const REQUEST_TIMEOUT: &str = "--request-timeout=20s";
/// Small enough that a page of large objects stays within what is read of a program's output.
const PAGE: usize = 100;

/// kubectl, bound to one context and environment.
pub struct Kubectl {
    pub context: String,
    vars: Vars,
}

impl Kubectl {
    pub fn new(context: String, vars: Vars) -> Self {
        Self { context, vars }
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, ClusterError> {
        self.raw("get", path, None).await
    }

    pub(super) async fn create(&self, path: &str, object: &Value) -> Result<Value, ClusterError> {
        self.raw("create", path, Some(object)).await
    }

    /// What is gone already counts as deleted.
    pub(super) async fn delete(&self, path: &str) -> Result<(), ClusterError> {
        let at_once = format!("{path}?gracePeriodSeconds=0&propagationPolicy=Background");
        match self.raw("delete", &at_once, None).await {
            Ok(_) | Err(ClusterError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Every item of a collection, page by page, as far as `keep` wants it.
    pub(super) async fn list<T>(
        &self,
        path: &str,
        keep: impl Fn(&Value) -> Option<T>,
    ) -> Result<Vec<T>, ClusterError> {
        let (mut kept, mut query) = (Vec::new(), format!("limit={PAGE}"));
        loop {
            let page = self.get(&format!("{path}?{query}")).await?;
            kept.extend(super::items(&page, "/items").iter().filter_map(&keep));
            let token = text(&page, "/metadata/continue").unwrap_or_default();
            let encoded: String = url::form_urlencoded::byte_serialize(token.as_bytes()).collect();
            let next = format!("limit={PAGE}&continue={encoded}");
            if token.is_empty() || next == query {
                return Ok(kept);
            }
            query = next;
        }
    }

    /// The namespace that kubectl uses when none is named.
    pub(super) async fn own_namespace(&self) -> Result<String, ClusterError> {
        let view =
            ["config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace}"];
        let named = self.run(&view, &[]).await?.into_stdout().unwrap_or_default();
        Ok(if named.trim().is_empty() { "default" } else { named.trim() }.to_owned())
    }

    async fn raw(
        &self,
        verb: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ClusterError> {
        let raw = format!("--raw={path}");
        let mut arguments = vec![verb, &raw, REQUEST_TIMEOUT];
        arguments.extend(body.map(|_| "--filename=-"));
        let input = body.map(Value::to_string).unwrap_or_default();
        let answer = self.run(&arguments, input.as_bytes()).await?.into_stdout();
        let answer =
            answer.map_err(|error| failure(&self.context, verb, path, error.to_string()))?;
        serde_json::from_str(&answer)
            .map_err(|source| ClusterError::InvalidJson { path: path.to_owned(), source })
    }

    async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<process::Output, ClusterError> {
        let context = format!("--context={}", self.context);
        let argv = [&["kubectl", &context], arguments].concat();
        let deadline = Instant::now() + CALL_TIMEOUT;
        Ok(process::run(&argv, &self.vars, input, deadline).await?)
    }
}

/// A proxy that refuses the tunnel also makes kubectl say `Forbidden`, but not as the server's error.
fn failure(context: &str, verb: &str, path: &str, why: String) -> ClusterError {
    let (context, what) = (context.to_owned(), describe(path));
    let from_server = why.split_once("Error from server").map(|(_, rest)| rest.trim_start());
    match from_server {
        Some(rest) if rest.starts_with("(NotFound)") => ClusterError::NotFound(what),
        Some(rest) if rest.starts_with("(Forbidden)") && verb == "get" => {
            ClusterError::Denied(format!("read {what}"))
        }
        Some(rest) => ClusterError::Refused(rest.trim_start_matches([':', ' ']).to_owned()),
        None if why.contains(" is invalid") => ClusterError::Refused(why),
        None => ClusterError::Unreachable { context, why: why.trim_end_matches('.').to_owned() },
    }
}

/// `/api/v1/namespaces/default/services/kubernetes` is `services/kubernetes in default`.
fn describe(path: &str) -> String {
    let steps: Vec<_> = path.split('?').next().unwrap_or(path).split('/').skip(1).collect();
    let within = match steps.as_slice() {
        ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
        all => all,
    };
    match within {
        ["namespaces", namespace, rest @ ..] => format!("{} in {namespace}", rest.join("/")),
        rest => rest.join("/"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxys_refusal_is_not_taken_for_the_clusters() {
        let path = "/api/v1/namespaces/default/services/kubernetes";
        let message = |why: &str| failure("prod", "get", path, why.to_owned()).to_string();
        assert!(message("Unable to connect to the server: Forbidden").contains("clearway status"));
        assert_eq!(
            message("Error from server (Forbidden): services is forbidden"),
            "You do not have permission to read services/kubernetes in default."
        );
    }
}
