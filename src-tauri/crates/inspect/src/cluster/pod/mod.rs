//! A workload's routes, probed from a short-lived pod that has its variables.

mod diagnosis;
mod objects;

use std::time::Duration;

use clearway_core::route::Route;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use ts_rs::TS;
use url::Url;

use self::objects::POD_TIMEOUT;
use super::workloads::{self, Workload};
use super::{ClusterError, Kubectl, items, text};

pub const PROBE_IMAGE: &str = "docker.io/curlimages/curl:8.11.1";

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The kubelet keeps retrying these, but they will not clear before the deadline.
const FATAL_REASONS: [&str; 4] =
    ["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"];

/// A request to test the routes of a workload from a temporary pod.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct PodProbe {
    /// The context that the user has confirmed. A pod is never started in "the current one".
    pub context: String,
    pub namespace: Option<String>,
    /// `KIND/NAME`.
    pub workload: String,
    pub container: Option<String>,
    /// An image with `sh` and curl, or at least BusyBox.
    pub image: Option<String>,
    /// What stands for the internet; if null, the settings' `probes.web`.
    pub url: Option<String>,
}

/// A pod probe that is ready to run. Nothing has been created in the cluster yet.
pub struct PodPlan {
    kubectl: Kubectl,
    workload: Workload,
    pod: Value,
    name: String,
}

impl PodPlan {
    pub async fn new(
        kubectl: Kubectl,
        request: &PodProbe,
        internet: &Url,
    ) -> Result<Self, ClusterError> {
        let namespace = request.namespace.as_deref();
        let workload =
            workloads::find(&kubectl, &request.workload, namespace, &mut Vec::new()).await?;
        let container = workload.container(request.container.as_deref())?;
        let (name, image) =
            (objects::fresh_name(), request.image.as_deref().unwrap_or(PROBE_IMAGE));
        let pod = objects::pod(&name, &workload, container, image, internet);
        Ok(Self { kubectl, workload, pod, name })
    }

    /// What the user is asked to agree to.
    pub fn describe(&self) -> String {
        format!(
            "In context {}, namespace {}: start a pod from {} with the environment variables of {}, then remove it.",
            self.kubectl.context,
            self.workload.namespace,
            text(&self.pod, "/spec/containers/0/image").unwrap_or_default(),
            self.workload.title(),
        )
    }

    /// The pod is removed however this ends, also when `stop` comes first.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<Vec<Route>, ClusterError> {
        let namespace = &self.workload.namespace;
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        let jobs = format!("/apis/batch/v1/namespaces/{namespace}/jobs");
        let [pod_path, job_path] = [&pods, &jobs].map(|all| format!("{all}/{}", self.name));
        let mut may_exist = false;
        let work = async {
            // A user who may not make jobs does without the safeguard.
            let timer = self.kubectl.create(&jobs, &objects::timer(&self.name, &self.pod)).await;
            may_exist = true;
            let created = self.kubectl.create(&pods, &objects::owned(&self.pod, timer.ok())).await;
            may_exist = !matches!(created, Err(ClusterError::Refused(_)));
            created?;
            self.await_report(&pod_path).await
        };
        let report = tokio::select! {
            biased;
            () = stop => Err(ClusterError::Interrupted),
            report = work => report,
        };
        let (removed, _) =
            tokio::join!(self.kubectl.delete(&pod_path), self.kubectl.delete(&job_path));
        if let Some(error) = removed.err().filter(|_| may_exist) {
            let (context, name) = (&self.kubectl.context, &self.name);
            let command = format!("kubectl --context {context} -n {namespace} delete pod {name}");
            return Err(ClusterError::PodLeft { command, source: Box::new(error) });
        }
        Ok(diagnosis::routes(&self.kubectl.context, &self.workload.title(), &report?))
    }

    async fn await_report(&self, path: &str) -> Result<String, ClusterError> {
        let deadline = Instant::now() + POD_TIMEOUT;
        loop {
            match progress(&self.kubectl.get(path).await?) {
                Progress::Reported(report) => return Ok(report),
                Progress::Waiting(_) if Instant::now() < deadline => sleep(POLL_INTERVAL).await,
                Progress::Waiting(why) | Progress::Stuck(why) => {
                    return Err(ClusterError::PodStuck(why));
                }
            }
        }
    }
}

enum Progress {
    Waiting(String),
    Stuck(String),
    Reported(String),
}

fn progress(pod: &Value) -> Progress {
    let state = pod.pointer("/status/containerStatuses/0/state").unwrap_or(&Value::Null);
    let describe = |value: &Value| {
        let parts = ["/reason", "/message"].into_iter().filter_map(|key| text(value, key));
        clearway_core::redact::mask_text(&parts.collect::<Vec<_>>().join(": "))
    };
    if let Some(ended) = state.get("terminated") {
        return match text(ended, "/message").filter(|_| ended["exitCode"] == 0) {
            Some(report) => Progress::Reported(report.to_owned()),
            None => Progress::Stuck(format!("{}. Pass an --image that has `sh`.", describe(ended))),
        };
    }
    if let Some(waiting) = state.get("waiting") {
        let (reason, why) = (text(waiting, "/reason").unwrap_or_default(), describe(waiting));
        return if !FATAL_REASONS.contains(&reason) {
            Progress::Waiting(why)
        } else if reason.contains("Image") {
            Progress::Stuck(format!("{why}. Pass an --image that the nodes can pull."))
        } else {
            Progress::Stuck(why)
        };
    }
    if pod["status"]["phase"] == "Failed" {
        return Progress::Stuck(describe(&pod["status"]));
    }
    let unmet = items(pod, "/status/conditions").iter().find(|one| one["status"] == "False");
    Progress::Waiting(unmet.map_or_else(|| "it timed out".to_owned(), describe))
}
