//! Sets the firewall rules, and makes sure that they end with this process.

use std::fs::File;
use std::io::PipeWriter;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use clearway_agent::paths::REDIRECTING_FILE;

use super::other_rules;
use super::owned_table::OwnedTable;
use super::rules::Redirection;
use super::shell::{output, printed_by, shell};
use super::shims::UNMOUNT_SCRIPT;

const REMOVE_SCRIPT: &str = include_str!("remove_rules.sh");
/// Its command line names nothing of Clearway's, so that `pkill -f clearway` leaves it to do its work.
const WATCHDOG: &str =
    r#"trap '' HUP INT TERM PIPE; while read -r _; do :; done; eval "$CLEAN_UP""#;
const RESTORE: &str = "iptables-restore -w --noflush";

/// From the best. Only nftables can place its rules after every other program's, and owned tables need Linux 5.12.
enum Backend {
    OwnedTable(Box<OwnedTable>),
    Nftables,
    Iptables,
}

pub(super) struct Firewall {
    /// The watchdog removes the rules once every copy of this has closed.
    watchdog: PipeWriter,
    applied: Option<(Backend, Redirection)>,
    _lock: File,
}

impl Firewall {
    /// The watchdog shares the lock, so that the next gateway starts only after it has cleaned up.
    pub(super) fn new(lock: File) -> Result<Self> {
        let (input, watchdog) = std::io::pipe()?;
        let mut command = shell(WATCHDOG);
        command.env("CLEAN_UP", [REMOVE_SCRIPT, UNMOUNT_SCRIPT].concat());
        command.stdin(input).stdout(lock.try_clone()?).stderr(Stdio::null()).kill_on_drop(false);
        // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
        unsafe { command.as_std_mut().pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command.spawn().context("cannot start the watchdog")?;
        Ok(Self { watchdog, applied: None, _lock: lock })
    }

    /// Does nothing if these rules are in place. After an error, none are.
    pub(super) async fn apply(&mut self, redirection: Redirection) -> Result<()> {
        if let Some((Backend::OwnedTable(table), _)) = &mut self.applied
            && !table.is_alive()
        {
            self.applied = None;
        }
        let backend = match self.applied.take() {
            Some((backend, applied)) if applied == redirection => {
                self.applied = Some((backend, applied));
                return Ok(());
            }
            Some((backend, _)) => self.set(backend, &redirection).await,
            None => self.set_with_any(&redirection).await,
        };
        match backend {
            Ok(backend) => self.applied = Some((backend, redirection)),
            Err(error) => return self.remove().await.and(Err(error)),
        }
        File::create(REDIRECTING_FILE)?;
        Ok(())
    }

    /// If another program has removed the rules or added some that block them, the next [`Self::apply`] starts over.
    pub(super) async fn verify(&mut self) -> Result<()> {
        let (listing, sign) = match &self.applied {
            Some((Backend::Iptables, _)) => ("exec iptables -w -t nat -S PREROUTING", "CLEARWAY"),
            Some(_) => ("exec nft list chain ip clearway outbound", "redirect"),
            None => return Ok(()),
        };
        let is_working = printed_by(listing).await.contains(sign)
            && !other_rules::needs_input_rule().await
            && other_rules::blocking_chain().await.is_none();
        if is_working { Ok(()) } else { self.remove().await }
    }

    pub(super) async fn remove(&mut self) -> Result<()> {
        if let Some((Backend::OwnedTable(table), _)) = self.applied.take() {
            table.delete().await;
        }
        output(shell(REMOVE_SCRIPT), "").await.map(drop)
    }

    async fn set_with_any(&self, redirection: &Redirection) -> Result<Backend> {
        if let Some(chain) = other_rules::blocking_chain().await {
            bail!(
                "the nftables chain `{chain}` drops what containers send to the agent, and needs the rule `ct status dnat accept`"
            );
        }
        if other_rules::needs_input_rule().await {
            self.set_input_rules(redirection).await?;
        }
        if let Ok(owned) =
            self.set(Backend::OwnedTable(OwnedTable::start()?.into()), redirection).await
        {
            return Ok(owned);
        }
        let first = match self.set(Backend::Nftables, redirection).await {
            Ok(backend) => return Ok(backend),
            Err(error) => error,
        };
        let with_iptables = async {
            self.set_input_rules(redirection).await?;
            self.set(Backend::Iptables, redirection).await
        };
        with_iptables.await.or_else(|second| {
            bail!("the agent needs nftables or iptables, and neither works ({first}; {second})")
        })
    }

    async fn set(&self, mut backend: Backend, redirection: &Redirection) -> Result<Backend> {
        match &mut backend {
            Backend::OwnedTable(table) => table.load(&redirection.nft("flags owner;")).await?,
            Backend::Nftables => self.run("exec nft -f -", &redirection.nft("")).await?,
            Backend::Iptables => {
                // Appended, so that the engines' and kube-proxy's DNAT comes first.
                let [bridges, own] =
                    ["PREROUTING", "OUTPUT"].map(|chain| attach("nat", "-A", chain));
                let script = format!("{RESTORE} && {bridges} && {own}");
                self.run(&script, &redirection.iptables_nat()).await?;
            }
        }
        Ok(backend)
    }

    async fn set_input_rules(&self, redirection: &Redirection) -> Result<()> {
        let script = format!("{RESTORE} && {}", attach("filter", "-I", "INPUT"));
        self.run(&script, &redirection.iptables_filter()).await
    }

    async fn run(&self, script: &str, input: &str) -> Result<()> {
        let mut command = shell(script);
        // If this process is killed now, the watchdog waits for the command, and then undoes it.
        command.stdout(self.watchdog.try_clone()?);
        let output = output(command, input).await?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            bail!("{}", message.lines().next().unwrap_or("it printed nothing"));
        }
        Ok(())
    }
}

/// Removes whatever a gateway and its watchdog have left, if both were killed.
pub(super) async fn clean_up() -> Result<()> {
    output(shell(&[REMOVE_SCRIPT, UNMOUNT_SCRIPT].concat()), "").await.map(drop)
}

/// The command that makes one of iptables's own chains jump to ours, unless it does.
fn attach(table: &str, verb: &str, chain: &str) -> String {
    let (iptables, rule) =
        (format!("iptables -w -t {table}"), format!("{chain} -j CLEARWAY-{chain}"));
    format!("{{ {iptables} -C {rule} 2>/dev/null || {iptables} {verb} {rule}; }}")
}
