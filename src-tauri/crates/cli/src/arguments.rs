//! The command line.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use clearway_core::clients::why::WantedRoute;
use clearway_core::settings::Target;
use clearway_core::shell::Shell;

use crate::cluster_arguments::{Bridge, Cluster, Lint, Trace};

const EXIT_STATUS: &str = "\
Exit status: 0 if nothing fails, 1 if a route fails or `lint` has a finding, 2 if Clearway could not do what was asked.

Example:
  clearway status        see which routes fail, and why
  clearway fix           mend them";

/// Keeps Kubernetes and containers working behind a company proxy or VPN.
#[derive(Parser)]
#[command(name = "clearway", version, after_help = EXIT_STATUS)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// How long a round of probes may take [default: 2.7]
    #[arg(long, global = true, env = "CLEARWAY_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the networks, the VPNs, and every proxy setting with its source
    #[command(after_help = "Example:\n  clearway detect --json")]
    Detect(Format),
    /// Probe every route with this terminal's variables
    #[command(after_help = "Example:\n  clearway status --details")]
    Status {
        /// Also try the registry from a new container of each engine, as a build's RUN step would
        #[arg(long)]
        containers: bool,
        #[command(flatten)]
        report: Report,
    },
    /// Probe one URL as curl would, or a gRPC socket as kubelets would
    #[command(
        after_help = "Example:\n  clearway check https://registry.k8s.io/v2/\n  clearway check unix:///csi/csi.sock"
    )]
    Check {
        url: String,
        /// For a socket, also name this cluster's nodes whose kubelet it would reject
        #[arg(long, value_name = "NAME")]
        context: Option<String>,
        #[command(flatten)]
        report: Report,
    },
    /// Apply the fixes, then probe again
    #[command(after_help = "Example:\n  clearway fix rancher-desktop --dry-run")]
    Fix {
        /// A route's name or id; without it, every route
        route: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Pick a profile, and write it to the targets that are switched on
    #[command(after_help = "Example:\n  clearway use office\n  clearway use auto")]
    Use {
        /// A profile's name, `auto` to follow the network, or `off` to take every change back
        #[arg(value_name = "NAME|auto|off")]
        profile: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Write the profile to the targets that are switched on
    #[command(after_help = "Example:\n  clearway apply --yes")]
    Apply(Consent),
    /// List the tools that Clearway can keep up to date, or switch one
    #[command(after_help = "Example:\n  clearway tools\n  clearway tools on git")]
    Tools {
        #[command(subcommand)]
        switch: Option<Switch>,
        #[command(flatten)]
        format: Format,
    },
    /// Have shells, tools, engines and their VMs trust your company's root certificate
    #[command(after_help = "Example:\n  clearway trust company-root.pem")]
    Trust {
        /// The root, as PEM or DER; without it, the one in this computer's store that signs the web here
        file: Option<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the changes that Clearway has made, newest first
    #[command(after_help = "Example:\n  clearway history --diff")]
    History {
        /// Show each change's diff
        #[arg(long)]
        diff: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Take a change back, and switch its target off
    #[command(after_help = "Example:\n  clearway undo 3\n  clearway undo --all --yes")]
    Undo {
        /// The change's number in `history`; without it, the latest
        id: Option<u32>,
        /// Take every change back
        #[arg(long, conflicts_with = "id")]
        all: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Print the profile's variables as commands for a shell
    #[command(
        after_help = "Example:\n  eval \"$(clearway env)\"\n  clearway env --shell fish | source"
    )]
    Env {
        /// bash, zsh, fish or powershell [default: your login shell]
        #[arg(long, value_parser = shell)]
        shell: Option<Shell>,
        #[command(flatten)]
        format: Format,
    },
    /// Run one command with the profile's variables
    #[command(after_help = "Example:\n  clearway exec -- helm repo update")]
    Exec {
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Run the engine in the foreground: follow the network and keep the targets up to date
    #[command(after_help = "Example:\n  CLEARWAY_LOG=debug clearway daemon")]
    Daemon {
        /// Start the engine again whenever it dies
        #[arg(long)]
        restart: bool,
    },
    /// Show a redacted report for a help desk, then save it
    #[command(after_help = "Example:\n  clearway report --output for-it.txt")]
    Report {
        #[arg(long, short, value_name = "FILE", default_value = "clearway-report.txt")]
        output: PathBuf,
        #[command(flatten)]
        consent: Consent,
    },
    /// Start the background service, and give tools the relay's address again after `stop`
    #[command(after_help = "Example:\n  clearway start")]
    Start(Consent),
    /// Take the relay's address out of every tool, then stop the background service and the tray until `start` or the next login
    #[command(after_help = "Example:\n  clearway stop")]
    Stop(Ending),
    /// Replace the background service with a new one, as after an upgrade; tools keep their settings
    #[command(after_help = "Example:\n  clearway restart")]
    Restart,
    /// For shells: succeed if the relay of this state folder listens on this port
    #[command(hide = true)]
    Listens { state: PathBuf, port: u16 },
    /// Take every change back, list what could not be, and stop Clearway, before you remove its programs
    #[command(after_help = "Example:\n  clearway uninstall --dry-run")]
    Uninstall(Ending),
    /// Print a shell's completions, or the man page
    #[command(after_help = "Example:\n  clearway generate zsh > ~/.zfunc/_clearway")]
    Generate {
        #[arg(value_parser = ["bash", "zsh", "fish", "powershell", "man"])]
        what: String,
    },
    /// For the setup program: put this folder on PATH
    #[cfg(windows)]
    #[command(hide = true)]
    Path {
        #[arg(long)]
        all_users: bool,
        #[arg(long)]
        remove: bool,
    },
    /// Between Clearway and its agent in a WSL distro
    #[command(subcommand, hide = true)]
    Distro(Distro),
    /// Store the password of a profile's user in the keychain, and confirm its proxies
    #[command(after_help = "Example:\n  clearway login office")]
    Login {
        /// The profile in force, unless you name one
        profile: Option<String>,
        /// Read the password from standard input
        #[arg(long)]
        password_stdin: bool,
        /// Try every password again as it is, for example after IT has unlocked your account
        #[arg(long, conflicts_with_all = ["profile", "password_stdin"])]
        retry: bool,
    },
    /// Allow your sign-in to go to the proxies that this network's PAC file or settings name
    #[command(after_help = "Example:\n  clearway confirm-proxy")]
    ConfirmProxy(Consent),
    /// Show what a PAC file answers for a URL
    #[command(
        after_help = "Example:\n  clearway pac proxy.pac https://registry.k8s.io/ --my-ip 10.20.30.40"
    )]
    Pac {
        /// The file's path or URL
        file: String,
        url: String,
        /// What myIpAddress() gives [default: this computer's, on the VPN if one is up]
        #[arg(long, value_name = "IP")]
        my_ip: Option<IpAddr>,
        #[command(flatten)]
        format: Format,
    },
    /// Show what each client does with a URL under this terminal's variables, and why
    #[command(after_help = "Example:\n  clearway why https://10.96.0.1")]
    Why {
        url: String,
        /// The route on which the clients should agree [default: what the variables seem to mean]
        #[arg(long, value_name = "direct|proxy", value_parser = wanted)]
        want: Option<WantedRoute>,
        #[command(flatten)]
        format: Format,
    },
    /// Rank the causes of an error, a log or `kubectl describe` output
    #[command(after_help = "Example:\n  kubectl describe pod web | clearway explain")]
    Explain {
        /// Without it, standard input. NAME=value lines in it are read as the program's variables
        file: Option<PathBuf>,
        /// Also run the deciding check, which contacts the host that the log names
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Read or change the merged kubeconfig
    #[command(subcommand, after_help = "Example:\n  clearway kube list")]
    Kube(Kube),
    /// Find proxy mistakes in manifests, kustomize patches, env files, units or live workloads
    #[command(
        after_help = "Example:\n  clearway lint clusters/prod --service-cidr 172.20.0.0/16\n  clearway lint --context prod"
    )]
    Lint(Lint),
    /// Work out and test the proxy settings of a live cluster's workloads
    #[command(subcommand, after_help = "Example:\n  clearway cluster patch --format flux")]
    Cluster(Cluster),
    /// Run a command, and list which of its connections went around the proxy
    #[command(after_help = "Example:\n  clearway trace -- helm repo update")]
    Trace(Trace),
    /// Pass gRPC calls on to a Unix socket, repairing an :authority that the server would reject
    #[command(
        after_help = "Example:\n  clearway bridge --listen /csi/csi.sock --to /csi/driver.sock"
    )]
    Bridge(Bridge),
}

#[derive(Subcommand)]
pub(crate) enum Kube {
    /// List the clusters
    #[command(after_help = "Example:\n  clearway kube list --json")]
    List(Format),
    /// Point a local cluster at 127.0.0.1
    #[command(after_help = "Example:\n  clearway kube localhost rancher-desktop")]
    Localhost {
        cluster: String,
        /// Skip Clearway's own handshake; kubectl still checks the certificate
        #[arg(long)]
        no_verify: bool,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Subcommand)]
pub(crate) enum Distro {
    Answer,
    Forward { port: u16 },
    Await { pid_file: PathBuf, host_program: String },
    Wake,
}

#[derive(Subcommand)]
pub(crate) enum Switch {
    /// Write to a tool now, in place of any proxy that it has, and keep it up to date
    #[command(after_help = "Example:\n  clearway tools on engines --dry-run")]
    On(Switched),
    /// Undo Clearway's changes to a tool, and leave it alone
    #[command(after_help = "Example:\n  clearway tools off npm")]
    Off(Switched),
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Switched {
    #[arg(value_parser = target)]
    pub(crate) target: Target,
    #[command(flatten)]
    pub(crate) consent: Consent,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Report {
    /// Show every hop, the raw errors and the comparisons
    #[arg(long, short)]
    pub(crate) details: bool,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Consent {
    /// Agree without being asked
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Only show what would change
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Ending {
    /// Restart no container engine; the relay forwards until you have restarted them yourself
    #[arg(long)]
    pub(crate) no_restart: bool,
    #[command(flatten)]
    pub(crate) consent: Consent,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number from 0.1 to 600")
}

fn target(name: &str) -> Result<Target, String> {
    let known = || Target::tools().map(Target::id).collect::<Vec<_>>().join(", ");
    Target::tools()
        .find(|target| target.id() == name)
        .ok_or_else(|| format!("pick one of {}", known()))
}

fn wanted(name: &str) -> Result<WantedRoute, &'static str> {
    serde_json::from_value(name.into()).map_err(|_| "pick direct or proxy")
}

fn shell(name: &str) -> Result<Shell, &'static str> {
    serde_json::from_value(name.into()).map_err(|_| "pick one of bash, zsh, fish and powershell")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn assert_has_examples(command: &clap::Command) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.contains("Example:"), "{} has no example", command.get_name());
        command
            .get_subcommands()
            .filter(|inner| !inner.is_hide_set())
            .for_each(assert_has_examples);
    }

    #[test]
    fn every_command_has_an_example() {
        Arguments::command().debug_assert();
        assert_has_examples(&Arguments::command());
    }
}
