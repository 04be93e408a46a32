//! What a probe makes in the cluster.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use clearway_core::proxy::Endpoint;
use serde_json::{Value, json};
use url::Url;

use crate::cluster::items;
use crate::cluster::workloads::Workload;

/// Leaves time to pull the image through a slow proxy and then run the tests.
pub(super) const POD_TIMEOUT: Duration = Duration::from_secs(120);
const SCRIPT: &str = include_str!("probe.sh");
const NOBODY: u32 = 65534;
/// What decides where a pod runs, what it may pull, and how it resolves names. Labels are left out,
/// or the workload's Services would send traffic to the probe.
const INHERITED: [&str; 7] = [
    "dnsConfig",
    "dnsPolicy",
    "hostNetwork",
    "imagePullSecrets",
    "nodeSelector",
    "serviceAccountName",
    "tolerations",
];

pub(super) fn fresh_name() -> String {
    format!("clearway-probe-{:08x}", RandomState::new().hash_one(()) >> 32)
}

/// It passes the `restricted` policy, and gets no token.
pub(super) fn pod(
    name: &str,
    workload: &Workload,
    container: &Value,
    image: &str,
    internet: &Url,
) -> Value {
    let names_no_container =
        |entry: &&Value| entry.pointer("/valueFrom/resourceFieldRef").is_none();
    let env: Vec<_> = items(container, "/env").iter().filter(names_no_container).collect();
    let at = Endpoint::of(internet).map(|at| at.to_string()).unwrap_or_default();
    let url = format!("{}://{at}{}", internet.scheme(), internet.path());
    // The kubelet takes `$(NAME)` for its own, and `$$` for one dollar.
    let command = ["sh", "-c", SCRIPT, "probe", &url].map(|word| word.replace('$', "$$"));
    let mut spec = json!({
        "restartPolicy": "Never",
        "activeDeadlineSeconds": POD_TIMEOUT.as_secs(),
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": false,
        "volumes": [{ "name": "ca", "configMap": { "name": "kube-root-ca.crt", "optional": true } }],
        "containers": [{
            "name": "probe",
            "image": image,
            "command": command,
            "env": env,
            "envFrom": items(container, "/envFrom"),
            "volumeMounts": [{ "name": "ca", "mountPath": "/cluster-ca", "readOnly": true }],
            "resources": {
                "requests": { "cpu": "10m", "memory": "32Mi" },
                "limits": { "cpu": "500m", "memory": "128Mi" },
            },
            "securityContext": {
                "runAsUser": NOBODY,
                "runAsNonRoot": true,
                "allowPrivilegeEscalation": false,
                "capabilities": { "drop": ["ALL"] },
                "seccompProfile": { "type": "RuntimeDefault" },
            },
        }],
    });
    for key in INHERITED {
        if let Some(value) = workload.pod.get(key) {
            spec[key] = value.clone();
        }
    }
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata(name), "spec": spec })
}

/// A job that starts no pod and expires. As the pod's owner, it has the cluster remove the pod even if
/// Clearway is killed or loses the network.
pub(super) fn timer(name: &str, pod: &Value) -> Value {
    let mut never_started = pod["spec"].clone();
    never_started["containers"][0]["env"] = json!([]);
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(name),
        "spec": {
            "parallelism": 0,
            "activeDeadlineSeconds": 2 * POD_TIMEOUT.as_secs(),
            "ttlSecondsAfterFinished": 0,
            "template": { "spec": never_started },
        },
    })
}

pub(super) fn owned(pod: &Value, timer: Option<Value>) -> Value {
    let mut pod = pod.clone();
    if let Some(timer) = timer {
        let (name, uid) = (&timer["metadata"]["name"], &timer["metadata"]["uid"]);
        pod["metadata"]["ownerReferences"] =
            json!([{ "apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid }]);
    }
    pod
}

fn metadata(name: &str) -> Value {
    json!({ "name": name, "labels": { "app.kubernetes.io/managed-by": "clearway" } })
}
