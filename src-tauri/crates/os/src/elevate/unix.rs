//! Unix: sudo asks on a terminal, and pkexec through the desktop's own agent.

use clearway_core::proxy::vars::Vars;

use super::Prompt;
use crate::process::which;

/// The command that gives a root's `sh`.
pub(super) fn command(prompt: Prompt, vars: &Vars) -> Option<&'static [&'static str]> {
    Some(match prompt {
        _ if rustix::process::geteuid().is_root() => &["/bin/sh"],
        Prompt::Terminal if which("sudo", vars).is_some() => &["sudo", "--", "/bin/sh"],
        Prompt::Terminal => &["pkexec", "/bin/sh"],
        Prompt::Desktop => &["pkexec", "--disable-internal-agent", "/bin/sh"],
    })
}
