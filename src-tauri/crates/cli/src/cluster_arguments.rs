//! The options of the commands that inspect manifests, clusters, programs and sockets.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use clearway_inspect::cluster::ClusterQuery;
use clearway_inspect::cluster::patch::{PatchFormat, SOCAT_IMAGE};
use clearway_inspect::cluster::pod::PROBE_IMAGE;
use clearway_inspect::grpc::diagnosis::path_in;

use crate::arguments::shared::{Consent, Format, Report};

#[derive(Args)]
pub(crate) struct Lint {
    /// Files or folders, or - for standard input [default: the running workloads of --context]
    #[arg(value_name = "FILE", required_unless_present = "context")]
    pub(crate) files: Vec<PathBuf>,
    /// The kubeconfig context to read the cluster's addresses from, and its workloads if there is no FILE
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
    /// Check only the workloads in this namespace
    #[arg(long, short, value_name = "NAME", requires = "context")]
    pub(crate) namespace: Option<String>,
    /// The cluster's service range. Its first address is the API server's
    #[arg(long, value_name = "CIDR")]
    pub(crate) service_cidr: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Subcommand)]
pub(crate) enum Cluster {
    /// Show the cluster's addresses that must bypass the proxy, and the nodes with an old kubelet
    #[command(after_help = "Example:\n  clearway cluster facts --context prod")]
    Facts {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },
    /// Print a patch with the proxy settings that workloads need. This does not change the cluster
    #[command(after_help = "Example:
  clearway cluster patch --format flux --proxy http://proxy.example.com:3128
  clearway cluster patch --workload deployment/provider --tunnel cloud.example.com")]
    Patch(Box<Patch>),
    /// Test a workload's routes from a temporary pod that has the same environment variables
    #[command(
        after_help = "Example:\n  clearway cluster probe deployment/source-controller -n flux-system"
    )]
    Probe(Probe),
}

/// Which cluster to read, and address ranges that override what is read from it.
#[derive(Args)]
pub(crate) struct Place {
    /// The kubeconfig context [default: the current context]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The service range, if Clearway cannot read it from the cluster
    #[arg(long, value_name = "CIDR")]
    service_cidr: Option<String>,
    /// The pod range of the whole cluster
    #[arg(long, value_name = "CIDR")]
    pod_cidr: Option<String>,
    /// The address range of the nodes
    #[arg(long, value_name = "CIDR")]
    node_cidr: Option<String>,
}

#[derive(Args)]
pub(crate) struct Patch {
    /// The output format: flux, kustomize, helm or env
    #[arg(long = "format", value_name = "FORMAT", value_parser = patch_format, default_value = "kustomize")]
    pub(crate) kind: PatchFormat,
    /// The proxy URL that pods should use [default: the workload's current proxy]
    #[arg(long, value_name = "URL")]
    pub(crate) proxy: Option<String>,
    /// The workload to patch [default: Flux's controllers with --format flux, otherwise every workload that has a proxy]
    #[arg(long, value_name = "KIND/NAME")]
    pub(crate) workload: Option<String>,
    /// The namespace of the workloads [default: all namespaces]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) namespace: Option<String>,
    /// The container to patch [default: those that have a proxy, otherwise the first]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) container: Option<String>,
    /// Extra entries for NO_PROXY
    #[arg(long, value_name = "LIST")]
    pub(crate) no_proxy: Vec<String>,
    /// Add a sidecar that tunnels this host through the proxy, instead of setting environment variables. Can be repeated
    #[arg(long, value_name = "HOST[:PORT]")]
    pub(crate) tunnel: Vec<String>,
    /// The sidecar's image, which must contain socat
    #[arg(long, default_value = SOCAT_IMAGE)]
    pub(crate) image: String,
    /// Also give the pods the CA certificates from `clearway trust`
    #[arg(long)]
    pub(crate) ca: bool,
    #[command(flatten)]
    pub(crate) place: Place,
    #[command(flatten)]
    pub(crate) output: Format,
}

#[derive(Args)]
pub(crate) struct Probe {
    /// The workload to test, such as deployment/web
    #[arg(value_name = "KIND/NAME")]
    pub(crate) workload: String,
    /// The kubeconfig context [default: the current context]
    #[arg(long, value_name = "NAME")]
    pub(crate) context: Option<String>,
    /// The workload's namespace [default: search all namespaces]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) namespace: Option<String>,
    /// The container to copy the environment variables from [default: the first that has a proxy]
    #[arg(long, short, value_name = "NAME")]
    pub(crate) container: Option<String>,
    /// The pod's image, which must contain sh and curl, or BusyBox
    #[arg(long, default_value = PROBE_IMAGE)]
    pub(crate) image: String,
    /// The URL for testing internet access [default: `probes.web` in the settings]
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
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Bridge {
    /// The socket to create for clients
    #[arg(long, value_name = "SOCKET", value_parser = socket)]
    pub(crate) listen: PathBuf,
    /// The server's socket
    #[arg(long, value_name = "SOCKET", value_parser = socket)]
    pub(crate) to: PathBuf,
}

impl Place {
    pub(crate) fn query(self, namespace: Option<String>) -> ClusterQuery {
        let Self { context, service_cidr, pod_cidr, node_cidr } = self;
        ClusterQuery { context, namespace, service_cidr, pod_cidr, node_cidr }
    }
}

fn patch_format(name: &str) -> Result<PatchFormat> {
    serde_json::from_value(name.into()).context("expected flux, kustomize, helm or env")
}

fn socket(address: &str) -> Result<PathBuf> {
    let path = path_in(address).unwrap_or_else(|| address.into());
    ensure!(!path.as_os_str().is_empty(), "expected the path of a socket");
    Ok(path)
}
