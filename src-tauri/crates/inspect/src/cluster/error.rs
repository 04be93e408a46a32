//! Why a cluster could not be read, patched for or probed.

use clearway_core::proxy::{Endpoint, ProxyUrlError};
use clearway_os::process::RunError;

/// Why a cluster could not be read, patched or probed.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Kubectl(#[from] RunError),
    #[error(
        "kubectl cannot use context `{context}`: {why}. Run `clearway status` to find the cause."
    )]
    Unreachable { context: String, why: String },
    #[error("You do not have permission to {0}.")]
    Denied(String),
    #[error("The cluster has no {0}.")]
    NotFound(String),
    #[error("The cluster rejected the request: {0}")]
    Refused(String),
    #[error("kubectl's output for {path} is not JSON: {source}")]
    InvalidJson { path: String, source: serde_json::Error },
    #[error("The patch cannot be written as YAML: {0}")]
    Yaml(#[from] serde_saphyr::ser::Error),
    #[error("The kubeconfig has no current context. Pass one with --context.")]
    NoContext,
    #[error("`{value}` is not {wanted}.", value = .value.escape_debug())]
    Invalid { value: String, wanted: &'static str },
    #[error("The cluster has no workload `{0}`. Check its kind and namespace.")]
    NoWorkload(String),
    #[error("{what}: {}. Pick one with {flag}.", .choices.join(", "))]
    Ambiguous { what: &'static str, choices: Vec<String>, flag: &'static str },
    #[error("No proxy setting was found in {0}. Pass your company's proxy with --proxy.")]
    NoProxy(String),
    #[error("The proxy's address is not valid: {0}.")]
    BadProxy(#[from] ProxyUrlError),
    #[error(
        "That is the address of a PAC file. Run `clearway pac` to see which proxy it selects, and pass that with --proxy."
    )]
    PacFile,
    #[error(
        "{0} is this computer's own proxy, which pods may not be able to reach. Pass your company's proxy with --proxy. A cluster on this computer needs no patch after `clearway tools on containers`."
    )]
    LocalProxy(Endpoint),
    #[error("The API's service IP could not be read. Pass --service-cidr.")]
    NoServiceIp,
    #[error("A tunnel needs an http:// proxy. Pass one with --proxy.")]
    TunnelScheme,
    #[error("An env file cannot define a sidecar. Use --format kustomize, flux or helm.")]
    TunnelInEnvFile,
    #[error(
        "You have trusted no CA certificate, so there is none to add. Run `clearway trust` first."
    )]
    NoCaCert,
    #[error(
        "--ca adds a volume and environment variables. Use it without --tunnel and --format env."
    )]
    CaNeedsVolume,
    #[error("--ca needs the container's name. Pass --workload or --container.")]
    CaNeedsContainer,
    #[error("The probe pod did not finish: {0}")]
    PodStuck(String),
    #[error("Interrupted before the probe pod finished.")]
    Interrupted,
    #[error(
        "The probe pod may still exist. Remove it with `{command}`. Deleting it failed: {source}"
    )]
    PodLeft { command: String, source: Box<Self> },
}

impl ClusterError {
    pub(crate) fn invalid(value: &str, wanted: &'static str) -> Self {
        Self::Invalid { value: clearway_core::redact::mask_value(value), wanted }
    }

    /// The error as a note, for a result that is still usable without that part.
    pub fn as_note(&self) -> String {
        match self {
            Self::Denied(what) => format!("Denied: {what}."),
            other => format!("Not read: {other}"),
        }
    }
}
