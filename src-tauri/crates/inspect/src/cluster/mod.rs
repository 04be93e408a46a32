//! A live cluster: what its addresses are, what its workloads need, and whether their routes work.

mod cloud;
mod error;
mod facts;
mod kubectl;
pub mod patch;
pub mod pod;
mod read_facts;
pub(crate) mod workloads;

pub use self::error::ClusterError;
pub use self::facts::{ClusterFacts, ClusterNode, ClusterQuery};
pub use self::kubectl::Kubectl;
pub use self::read_facts::read_facts;

pub(crate) const DEFAULT_DOMAIN: &str = "cluster.local";
/// In a container's variable, the kubelet replaces this with the API's service IP.
pub(crate) const API_VARIABLE: &str = "$(KUBERNETES_SERVICE_HOST)";

fn text<'v>(value: &'v serde_json::Value, pointer: &str) -> Option<&'v str> {
    value.pointer(pointer)?.as_str()
}

fn items<'v>(value: &'v serde_json::Value, pointer: &str) -> &'v [serde_json::Value] {
    value.pointer(pointer).and_then(serde_json::Value::as_array).map_or(&[], Vec::as_slice)
}
