//! A workload's routes, probed from a short-lived pod that has its variables.

mod objects;
mod verdict;

use std::time::Duration;

use clearway_core::route::Route;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use ts_rs::TS;
use url::Url;

use super::workloads::{self, Workload};
use super::{ClusterError, Kubectl, items, text};

pub const PROBE_IMAGE: &str = "docker.io/curlimages/curl:8.11.1";
/// Room to pull the image through a slow proxy, and then for the tries.
pub const POD_TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_secs(1);
/// A kubelet would go on trying, but these do not mend themselves within the deadline.
const HOPELESS: [&str; 4] =
    ["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"];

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

/// A probe that has only read so far.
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
            "In context {}, namespace {}: start a pod of {} with the variables of {}, and remove it again.",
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
        Ok(verdict::routes(&self.kubectl.context, &self.workload.title(), &report?))
    }

    async fn await_report(&self, path: &str) -> Result<String, ClusterError> {
        let deadline = Instant::now() + POD_TIMEOUT;
        loop {
            match progress(&self.kubectl.get(path).await?) {
                Progress::Reported(report) => return Ok(report),
                Progress::Waiting(_) if Instant::now() < deadline => sleep(POLL).await,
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
    let said = |value: &Value| {
        let parts = ["/reason", "/message"].into_iter().filter_map(|key| text(value, key));
        clearway_core::redact::mask_text(&parts.collect::<Vec<_>>().join(": "))
    };
    if let Some(ended) = state.get("terminated") {
        return match text(ended, "/message").filter(|_| ended["exitCode"] == 0) {
            Some(report) => Progress::Reported(report.to_owned()),
            None => Progress::Stuck(format!("{}; --image must have `sh`", said(ended))),
        };
    }
    if let Some(waiting) = state.get("waiting") {
        return match text(waiting, "/reason") {
            Some(reason) if reason.contains("Image") && HOPELESS.contains(&reason) => {
                Progress::Stuck(format!(
                    "{}; name one that the nodes can pull with --image",
                    said(waiting)
                ))
            }
            Some(reason) if HOPELESS.contains(&reason) => Progress::Stuck(said(waiting)),
            _ => Progress::Waiting(said(waiting)),
        };
    }
    if pod["status"]["phase"] == "Failed" {
        return Progress::Stuck(said(&pod["status"]));
    }
    let unmet = items(pod, "/status/conditions").iter().find(|one| one["status"] == "False");
    Progress::Waiting(unmet.map_or_else(|| "it ran out of time".to_owned(), said))
}
