//! The slow questions, which run beside the loop and come back to it with their answers.

use std::future::pending;
use std::net::IpAddr;
use std::sync::Arc;

use clearway_core::settings::Target;
use clearway_core::vars::Vars;
use clearway_edit::Plan;
use clearway_targets::runtimes::Site;
use tokio::task::JoinSet;

use super::upkeep::Upkeep;
use crate::{Engine, Observation};

#[derive(Default)]
pub(super) struct Scouts {
    terminal: JoinSet<Vars>,
    login_shell: JoinSet<bool>,
    guests: JoinSet<Vec<IpAddr>>,
    sites: JoinSet<Vec<Site>>,
    /// The plans that guests were last brought in line with, and the task that does so.
    kept: (Vec<(Plan, Option<String>)>, JoinSet<()>),
}

pub(super) enum Word {
    /// What a new terminal has.
    Terminal(Vars),
    /// The user's start-up files give other proxy variables than they did.
    LoginShellChanged,
    /// Where container engines run.
    Sites(Vec<Site>),
    /// Where VMs look for the relay.
    Guests(Vec<IpAddr>),
}

impl Scouts {
    /// Drops the answer to an earlier such question.
    pub(super) fn ask_terminal(&mut self, engine: &Engine, seen: &Arc<Observation>) {
        let (terminal, seen) = (engine.terminal.clone(), seen.clone());
        self.terminal = JoinSet::new();
        self.terminal.spawn(async move { terminal.hooked().await.unwrap_or(seen.vars.clone()) });
    }

    pub(super) fn is_asking_terminal(&self) -> bool {
        !self.terminal.is_empty()
    }

    pub(super) fn ask_login_shell_again(&mut self, engine: &Engine) {
        let terminal = engine.terminal.clone();
        self.login_shell.spawn(async move { terminal.renew().await });
    }

    /// Drops the answer to an earlier such question.
    pub(super) fn find_sites(&mut self, engine: &Engine, seen: &Arc<Observation>) {
        let (engine, seen) = (engine.clone(), seen.clone());
        self.sites = JoinSet::new();
        self.sites.spawn(async move { engine.find_sites(&seen).await });
    }

    pub(super) fn is_finding_sites(&self) -> bool {
        !self.sites.is_empty()
    }

    pub(super) fn ask_guests(
        &mut self,
        engine: &Engine,
        seen: &Arc<Observation>,
        sites: &[Site],
        port: u16,
    ) {
        let (engine, seen, sites) = (engine.clone(), seen.clone(), sites.to_vec());
        self.guests.spawn(async move { engine.relay_addresses(&seen, &sites, port).await });
    }

    /// Each file costs a round trip to its guest, so they are looked at only when a plan is new.
    pub(super) fn keep_engines(
        &mut self,
        engine: &Engine,
        seen: &Arc<Observation>,
        sites: &[Site],
    ) {
        let plans =
            if seen.keeps(Target::Engines) { seen.unattended_plans(sites) } else { Vec::new() };
        if plans != self.kept.0 {
            let (engine, seen) = (engine.clone(), seen.clone());
            self.kept = (plans.clone(), JoinSet::new());
            self.kept.1.spawn(async move { Upkeep::keep_engines(&engine, &seen, plans).await });
        }
    }

    /// Cancel-safe.
    pub(super) async fn next(&mut self) -> Word {
        loop {
            tokio::select! {
                Some(Ok(vars)) = self.terminal.join_next() => return Word::Terminal(vars),
                Some(Ok(sites)) = self.sites.join_next() => return Word::Sites(sites),
                Some(Ok(addresses)) = self.guests.join_next() => return Word::Guests(addresses),
                Some(changed) = self.login_shell.join_next() => if changed.unwrap_or(false) {
                    return Word::LoginShellChanged;
                },
                else => pending().await,
            }
        }
    }
}
