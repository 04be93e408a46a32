//! Runs the machine's own tools, such as `nft` and `mount`.

use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

pub(super) const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).env_clear().env("PATH", PATH).current_dir("/").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(super) async fn output(mut command: Command, input: &str) -> Result<Output> {
    let mut child = command.spawn().context("cannot start /bin/sh")?;
    let finishing = async {
        if let Some(mut stdin) = child.stdin.take() {
            // A command that is missing reads nothing, and its exit status says so.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    Ok(timeout(COMMAND_TIMEOUT, finishing).await.context("a firewall command did not finish")??)
}

/// What a script prints. It is empty if the script's tool is missing.
pub(super) async fn printed_by(script: &str) -> String {
    let stdout = output(shell(script), "").await.map(|output| output.stdout);
    String::from_utf8_lossy(&stdout.unwrap_or_default()).into_owned()
}
