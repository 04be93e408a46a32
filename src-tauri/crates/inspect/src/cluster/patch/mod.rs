//! The settings that a cluster's workloads need, as text for the user to commit. Nothing here writes.

mod ca;
mod render;
mod request;
mod subject;
#[cfg(test)]
mod tests;
mod tunnel;
mod variables;
mod yaml;

use futures_util::future::join_all;

use self::request::PatchOptions;
pub use self::request::{ClusterPatch, PatchFormat, PatchRequest, ThisComputer};
pub use self::tunnel::SOCAT_IMAGE;
use super::workloads::{self, Workload};
use super::{ClusterError, ClusterFacts, Kubectl, read_facts};

/// How many workloads have their ConfigMaps read at a time.
const MAX_CONCURRENT: usize = 4;

/// For a local cluster whose pods Clearway's agent already serves.
pub fn not_needed(context: &str) -> ClusterPatch {
    let note = format!(
        "No patch is needed. `{context}` runs on this computer, and Clearway sends its pods' traffic through the relay. Remove any proxy variables that they have. To get a patch all the same, pass --proxy."
    );
    ClusterPatch { text: yaml::comment(&note), notes: vec![note] }
}

/// With `--proxy` and `--service-cidr` it needs no cluster, and then says that it has read none.
pub async fn generate(
    kubectl: Result<Kubectl, ClusterError>,
    request: &PatchRequest,
    computer: &ThisComputer<'_>,
) -> Result<ClusterPatch, ClusterError> {
    let options = PatchOptions::new(request, computer)?;
    let mut given = ClusterFacts::from_query(&request.cluster)?;
    let has_tunnels = !options.tunnels.is_empty();
    if has_tunnels && options.proxy.is_some() && request.workload.is_none() {
        return render::patch(&options, &given, &[]);
    }
    let can_do_without = options.proxy.is_some() && (has_tunnels || !given.service_ips.is_empty());
    match async { read(&kubectl?, &options).await }.await {
        Ok((facts, workloads)) => render::patch(&options, &facts, &workloads),
        Err(
            error @ (ClusterError::Unreachable { .. }
            | ClusterError::NoContext
            | ClusterError::Kubectl(_)),
        ) if can_do_without => {
            let note = format!("No cluster was read, so only the options were used. {error}");
            given.notes.push(note);
            render::patch(&options, &given, &[])
        }
        Err(error) => Err(error),
    }
}

async fn read(
    kubectl: &Kubectl,
    options: &PatchOptions<'_>,
) -> Result<(ClusterFacts, Vec<Workload>), ClusterError> {
    let PatchRequest { cluster, workload, format, .. } = options.request;
    let mut facts = if options.tunnels.is_empty() {
        read_facts(kubectl, cluster).await?
    } else {
        ClusterFacts::default()
    };
    let (namespace, notes) = (cluster.namespace.as_deref(), &mut facts.notes);
    let found = match workload {
        Some(name) => workloads::find(kubectl, name, namespace, notes).await.map(|one| vec![one]),
        None => workloads::list(kubectl, namespace, notes).await,
    };
    let mut found = match found {
        Err(error @ (ClusterError::Denied(_) | ClusterError::NoWorkload(_)))
            if options.proxy.is_some() =>
        {
            notes.push(error.as_note());
            Vec::new()
        }
        other => other?,
    };
    let is_for_flux = *format == PatchFormat::Flux && workload.is_none();
    found.retain(|one| one.is_flux || !is_for_flux);
    for some in found.chunks_mut(MAX_CONCURRENT) {
        let filling: Vec<_> = some.iter_mut().map(|one| one.resolve_config_maps(kubectl)).collect();
        notes.extend(join_all(filling).await.concat());
    }
    found.retain(|one| workload.is_some() || is_for_flux || one.has_a_proxy());
    Ok((facts, found))
}
