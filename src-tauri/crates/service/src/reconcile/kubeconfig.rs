//! The `kubeconfig` target: the addresses of local clusters.

use clearway_core::route::FixKind;
use clearway_core::settings::Target;
use clearway_edit::Plan;
use clearway_targets::kubeconfig;

use crate::Error;
use crate::snapshot::Snapshot;

/// One plan for all of these fixes that change a cluster's entry, if any does.
pub(crate) fn plan<'a>(
    snapshot: &Snapshot,
    fixes: impl IntoIterator<Item = &'a FixKind>,
) -> Result<Option<Plan>, Error> {
    let mut plans = Vec::new();
    for fix in fixes {
        if let FixKind::Repoint { cluster, server, tls_server_name } = fix
            && let Some(cluster) = snapshot.kubeconfig.cluster(cluster)
        {
            let plan = kubeconfig::repoint(cluster, server, tls_server_name.as_deref())?;
            if !plans.contains(&plan) {
                plans.push(plan);
            }
        }
    }
    if plans.len() < 2 {
        return Ok(plans.pop());
    }
    let title = format!("Fix {} local clusters", plans.len());
    let edits = plans.into_iter().flat_map(|plan| plan.edits).collect();
    Ok(Some(Plan::new(title, Target::Kubeconfig, edits)))
}
