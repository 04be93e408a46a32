//! kind's nodes.

use super::{Instance, ListOutputs, Listing, Runtime};
use crate::UserEnv;
use crate::guest::{DiscoveryError, HostAccess};

const HOST: HostAccess = HostAccess::GatewayOr(Some("host.docker.internal"));

pub(super) struct Kind;

impl Runtime for Kind {
    fn title(&self) -> &'static str {
        "kind"
    }

    /// kind itself names neither a cluster's nodes nor their state.
    fn list_commands(&self) -> &'static [&'static [&'static str]] {
        const ROW: &str = r#"{{.Label "io.x-k8s.kind.cluster"}} {{.Label "io.x-k8s.kind.role"}} {{.Names}} {{.State}}"#;
        &[
            &["kind", "get", "clusters"],
            &["docker", "ps", "--all", "--filter", "label=io.x-k8s.kind.cluster", "--format", ROW],
        ]
    }

    fn instances(&self, _: &UserEnv, outputs: &ListOutputs) -> Listing {
        let rows = outputs.text(1).unwrap_or_default().lines();
        let rows: Vec<Vec<_>> = rows.map(|row| row.split(' ').collect()).collect();
        let mut instances = Vec::new();
        for cluster in outputs.text(0)?.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if cluster.contains(' ') {
                return Err(DiscoveryError::UnknownFormat);
            }
            let first = format!("{cluster}-control-plane");
            let node = |row: &Vec<&str>| match row[..] {
                [own, "control-plane" | "worker", node, state] if own == cluster => {
                    Some((node.to_owned(), state == "running"))
                }
                _ => None,
            };
            let mut nodes: Vec<_> = rows.iter().filter_map(node).collect();
            // `docker exec` starts nothing, so trying it is safe.
            if nodes.is_empty() {
                nodes.push((first.clone(), true));
            }
            nodes.sort();
            instances.extend(nodes.into_iter().map(|(node, is_running)| {
                let name = format!("kind-{}", if node == first { cluster } else { &node });
                Instance::new(&name, is_running, HOST).in_container(&node)
            }));
        }
        Ok(instances)
    }
}
