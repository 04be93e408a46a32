//! Why a guest cannot be inspected, or its engine cannot be fixed.

use clearway_core::Problem;
use clearway_core::proxy::Endpoint;

/// Why nothing is known about a runtime's instances, or about what runs in one. It is shown after a name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DiscoveryError {
    #[error("it is stopped")]
    Stopped,
    #[error("its list of instances is in an unknown format, maybe from another version")]
    UnknownFormat,
    /// With the command's own error message.
    #[error("{0}")]
    CommandFailed(String),
}

/// Why Clearway cannot make a fix itself. The message says what the user can do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FixError {
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    #[error(transparent)]
    Settings(#[from] Problem),
    #[error(
        "The VM cannot reach this computer, where the proxy {0} runs. Configure the company proxy in its container engine."
    )]
    HostUnreachable(Endpoint),
    #[error(
        "The VM cannot reach the proxy {0} on this computer's localhost. Turn the relay on in Settings. The VM can reach the relay."
    )]
    LoopbackProxy(Endpoint),
    #[error(
        "Without the VM's environment variables, the engine would have no proxy. Turn the relay on in Settings first."
    )]
    RelayRequired,
    /// A policy controls the engine's proxy.
    #[error("{0}")]
    Locked(&'static str),
    #[error("{instruction} {reason}")]
    Manual { instruction: String, reason: &'static str },
}

impl FixError {
    pub(crate) fn manual(instruction: impl Into<String>, reason: &'static str) -> Self {
        Self::Manual { instruction: instruction.into(), reason }
    }
}
