//! A cluster's own workloads, read like manifests. Secrets are never asked for.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::lines::{Numbering, SourceLocation};
use super::{Linter, manifest, scope};
use crate::cluster::{ClusterError, Kubectl, workloads};

/// How many kubectls run at a time.
const MAX_CONCURRENT: usize = 4;

pub async fn read(
    kubectl: &Kubectl,
    namespace: Option<&str>,
    linter: &mut Linter,
) -> Result<(), ClusterError> {
    let mut live = Linter::default();
    for workload in workloads::list(kubectl, namespace, &mut live.notes).await? {
        add(kubectl, &workload.as_manifest(), &mut live);
    }
    let mut wanted = BTreeSet::new();
    for scope in &live.scopes {
        let plain = scope.referenced_objects().filter(|object| !object.is_secret);
        let located = |name: &String| Some((scope.namespace.clone()?, name.clone()));
        wanted.extend(plain.filter_map(|object| located(&object.name)));
    }
    let fetch = async |(namespace, name): (String, String)| {
        kubectl.get(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}")).await
    };
    let fetches: Vec<_> = wanted.into_iter().map(fetch).collect();
    for fetched in stream::iter(fetches).buffered(MAX_CONCURRENT).collect::<Vec<_>>().await {
        match fetched {
            Ok(config_map) => add(kubectl, &config_map, &mut live),
            Err(ClusterError::NotFound(_)) => {}
            Err(denied @ ClusterError::Denied(_)) => live.notes.push(denied.as_note()),
            Err(other) => return Err(other),
        }
    }
    linter.resolved.extend(scope::resolve(live.scopes, &live.objects));
    linter.notes.extend(live.notes);
    linter.problems.extend(live.problems);
    Ok(())
}

fn add(kubectl: &Kubectl, object: &Value, linter: &mut Linter) {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let kind = text("/kind").to_lowercase();
    let parts = [&kubectl.context, text("/metadata/namespace"), &kind, text("/metadata/name")];
    let location = SourceLocation { file: parts.join("/").into(), lines: Numbering::None };
    manifest::read(&object.to_string(), &location, linter);
}
