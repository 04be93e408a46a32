//! The options of the commands that look into manifests, clusters, programs and sockets.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use clearway_inspect::grpc::diagnosis::path_in;
use clearway_service::clusters::{ClusterQuery, PROBE_IMAGE, PatchFormat, SOCAT_IMAGE};

use crate::arguments::{Consent, Format, Report};

#[derive(Args)]
pub(crate) struct Lint {
    /// Files or folders, or - for standard input. With none, the workloads of --context
    #[arg(value_name = "FILE", required_unless_present = "context")]
    pub(crate) files: Vec<PathBuf>,
    /// Read this cluster's addresses, and with no FILE also its workloads
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
    /// Only this namespace's workloads
    #[arg(long, short, value_name = "NAME", requires = "context")]
    pub(crate) namespace: Option<String>,
    /// The cluster's service range, whose first address is the API's
    #[arg(long, value_name = "CIDR")]
    pub(crate) service_cidr: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Subcommand)]
pub(crate) enum Cluster {
    /// Show the addresses that must not go to a proxy, and the nodes with an old kubelet
    #[command(after_help = "Example:\n  clearway cluster facts --context prod")]
    Facts {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },
    /// Print the proxy settings that workloads need; the cluster is only read
    #[command(after_help = "Example:
  clearway cluster patch --format flux --proxy http://proxy.example.com:3128
  clearway cluster patch --workload deployment/provider --tunnel cloud.example.com")]
    Patch(Box<Patch>),
    /// Probe a workload's routes from a short-lived pod that has its variables
    #[command(
        after_help = "Example:\n  clearway cluster probe deployment/source-controller -n flux-system"
    )]
    Probe(Probe),
}

#[derive(Args)]
pub(crate) struct Place {
    /// [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The service range, where the cluster does not tell it
    #[arg(long, value_name = "CIDR")]
    service_cidr: Option<String>,
    /// The whole pod range
    #[arg(long, value_name = "CIDR")]
    pod_cidr: Option<String>,
    /// The nodes' network
    #[arg(long, value_name = "CIDR")]
    node_cidr: Option<String>,
}

#[derive(Args)]
pub(crate) struct Patch {
    /// flux, kustomize, helm or env
    #[arg(long = "format", value_name = "FORMAT", value_parser = patch_format, default_value = "kustomize")]
    pub(crate) kind: PatchFormat,
    /// The proxy as pods reach it [default: the one that the workload has]
    #[arg(long, value_name = "URL")]
    pub(crate) proxy: Option<String>,
    /// [default: Flux's controllers for flux, else every workload that has a proxy]
    #[arg(long, value_name = "KIND/NAME")]
    pub(crate) workload: Option<String>,
    /// [default: all]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) namespace: Option<String>,
    /// [default: those that have a proxy, else the first]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) container: Option<String>,
    /// More entries for NO_PROXY
    #[arg(long, value_name = "LIST")]
    pub(crate) no_proxy: Vec<String>,
    /// In place of variables, a sidecar that carries this host through the proxy; may be repeated
    #[arg(long, value_name = "HOST[:PORT]")]
    pub(crate) tunnel: Vec<String>,
    /// The sidecar's image, which must have socat
    #[arg(long, default_value = SOCAT_IMAGE)]
    pub(crate) image: String,
    #[command(flatten)]
    pub(crate) place: Place,
    #[command(flatten)]
    pub(crate) output: Format,
}

#[derive(Args)]
pub(crate) struct Probe {
    #[arg(value_name = "KIND/NAME")]
    pub(crate) workload: String,
    /// [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
    /// [default: wherever the workload is]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) namespace: Option<String>,
    /// Whose variables to take [default: the first that has a proxy]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) container: Option<String>,
    /// An image with sh and curl, or at least BusyBox
    #[arg(long, default_value = PROBE_IMAGE)]
    pub(crate) image: String,
    /// What stands for the internet [default: `probes.web` of the settings]
    #[arg(long)]
    pub(crate) url: Option<String>,
    #[command(flatten)]
    pub(crate) consent: Consent,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Args)]
pub(crate) struct Trace {
    #[command(flatten)]
    pub(crate) format: Format,
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Bridge {
    /// The socket that callers use
    #[arg(long, value_name = "SOCKET", value_parser = socket)]
    pub(crate) listen: PathBuf,
    /// The server's own socket
    #[arg(long, value_name = "SOCKET", value_parser = socket)]
    pub(crate) to: PathBuf,
}

impl Place {
    pub(crate) fn query(self, namespace: Option<String>) -> ClusterQuery {
        let Self { context, service_cidr, pod_cidr, node_cidr } = self;
        ClusterQuery { context, namespace, service_cidr, pod_cidr, node_cidr }
    }
}

fn patch_format(name: &str) -> Result<PatchFormat, &'static str> {
    serde_json::from_value(name.into()).map_err(|_| "pick one of flux, kustomize, helm and env")
}

fn socket(address: &str) -> Result<PathBuf, &'static str> {
    let path = path_in(address).unwrap_or_else(|| address.into());
    if path.as_os_str().is_empty() { Err("give the socket's path") } else { Ok(path) }
}
