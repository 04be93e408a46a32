//! An nftables table that belongs to a process. The kernel deletes it when that process ends, however it ends.
//!
//! The watchdog can be killed together with the agent, as by `wsl --terminate`, and WSL's other distros
//! share this network.

use std::path::Path;

use anyhow::{Context, Result, bail};
use clearway_agent::paths::RUN_DIR;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::timeout;

use super::shell::{COMMAND_TIMEOUT, shell};
use crate::files;

/// nft prints nothing when a command succeeds, so each is followed by one that prints these words.
const LAST_COMMAND: (&str, &str) = ("describe ether_addr", "(Ethernet address)");

/// An interactive `nft`, which also ends when this process does, since its input then closes.
pub(super) struct OwnedTable {
    nft: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl OwnedTable {
    pub(super) fn start() -> Result<Self> {
        // With a home folder, it would save its history there.
        let mut nft = shell("exec nft --interactive 2>&1").env("HOME", "/dev/null").spawn()?;
        let (input, output) =
            nft.stdin.take().zip(nft.stdout.take()).context("nft has no pipes")?;
        Ok(Self { nft, input, output: BufReader::new(output) })
    }

    pub(super) fn is_alive(&mut self) -> bool {
        matches!(self.nft.try_wait(), Ok(None))
    }

    /// Runs these commands as one transaction.
    pub(super) async fn load(&mut self, commands: &str) -> Result<()> {
        let (file, (last, last_output)) = (format!("{RUN_DIR}/rules.nft"), LAST_COMMAND);
        files::replace(Path::new(&file), commands.as_bytes(), 0o600)?;
        let loading = async {
            self.input.write_all(format!("include \"{file}\"\n{last}\n").as_bytes()).await?;
            let (mut lines, mut error) = ((&mut self.output).lines(), None);
            while let Some(line) = lines.next_line().await? {
                if line.contains(last_output) {
                    return error.map_or(Ok(()), |error| bail!("{error}"));
                }
                error = error.or(line.contains("Error").then_some(line));
            }
            bail!("nft has ended")
        };
        timeout(COMMAND_TIMEOUT, loading).await.context("nft does not answer")?
    }

    pub(super) async fn delete(mut self) {
        // It fails if nft has ended already.
        let _ = self.nft.kill().await;
    }
}
