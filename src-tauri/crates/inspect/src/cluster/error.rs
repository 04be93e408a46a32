//! Why a cluster could not be read, patched for or probed.

use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::ProxyUrlError;
use clearway_os::process::RunError;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Kubectl(#[from] RunError),
    #[error("kubectl cannot use context `{context}`: {why}; `clearway status` finds the cause")]
    Unreachable { context: String, why: String },
    #[error("the cluster's rules do not let you {0}")]
    Denied(String),
    #[error("the cluster has no {0}")]
    NotFound(String),
    #[error("the cluster refused: {0}")]
    Refused(String),
    #[error("kubectl's answer for {path} is not JSON: {source}")]
    Garbled { path: String, source: serde_json::Error },
    #[error("the kubeconfig has no current context; name one with --context")]
    NoContext,
    #[error("`{value}` is not {wanted}", value = .value.escape_debug())]
    Invalid { value: String, wanted: &'static str },
    #[error("the cluster has no workload `{0}`; check its kind and namespace")]
    NoWorkload(String),
    #[error("{what}: {}; pick one with {flag}", .choices.join(", "))]
    Ambiguous { what: &'static str, choices: Vec<String>, flag: &'static str },
    #[error("no proxy could be read from {0}; name your company's with --proxy")]
    NoProxy(String),
    #[error("the proxy's address cannot be used: {0}")]
    BadProxy(#[from] ProxyUrlError),
    #[error("that is the address of a PAC file; give --proxy what `clearway pac` answers for it")]
    PacFile,
    #[error(
        "{0} is this computer's own proxy, which pods cannot count on; give your company's with --proxy"
    )]
    LocalProxy(Endpoint),
    #[error("the API's service IP could not be read; pass --service-cidr")]
    NoServiceIp,
    #[error("socat tunnels only through an http:// proxy; give one with --proxy")]
    TunnelScheme,
    #[error("an env file cannot hold a sidecar; use --format kustomize, flux or helm")]
    TunnelInEnvFile,
    #[error("the probe's pod did not finish: {0}")]
    PodStuck(String),
    #[error("stopped before the probe's pod had finished")]
    Interrupted,
    #[error("the probe's pod may still be there ({source}); remove it with `{command}`")]
    PodLeft { command: String, source: Box<Self> },
}

impl ClusterError {
    pub(crate) fn invalid(value: &str, wanted: &'static str) -> Self {
        Self::Invalid { value: clearway_core::redact::mask_value(value), wanted }
    }

    pub fn as_note(&self) -> String {
        match self {
            Self::Denied(what) => format!("Denied: {what}."),
            other => format!("Not read: {other}."),
        }
    }
}
