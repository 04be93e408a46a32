//! The slow questions, which run beside the loop and come back to it with their answers.

use std::future::pending;
use std::sync::Arc;

use clearway_core::proxy::vars::Vars;
use tokio::task::JoinSet;

use crate::{App, Snapshot};

#[derive(Default)]
pub(super) struct Scouts {
    terminal: JoinSet<Vars>,
    login_shell: JoinSet<bool>,
}

pub(super) enum Word {
    /// What a new terminal has.
    Terminal(Vars),
    /// The user's start-up files give other proxy variables than they did.
    LoginShellChanged,
}

impl Scouts {
    /// Drops the answer to an earlier such question.
    pub(super) fn ask_terminal(&mut self, engine: &App, snapshot: &Arc<Snapshot>) {
        let (terminal, snapshot) = (engine.terminal.clone(), snapshot.clone());
        self.terminal = JoinSet::new();
        self.terminal
            .spawn(async move { terminal.hooked().await.unwrap_or(snapshot.vars.clone()) });
    }

    pub(super) fn is_asking_terminal(&self) -> bool {
        !self.terminal.is_empty()
    }

    pub(super) fn ask_login_shell_again(&mut self, engine: &App) {
        let terminal = engine.terminal.clone();
        self.login_shell.spawn(async move { terminal.renew().await });
    }

    /// Cancel-safe.
    pub(super) async fn next(&mut self) -> Word {
        loop {
            tokio::select! {
                Some(Ok(vars)) = self.terminal.join_next() => return Word::Terminal(vars),
                Some(changed) = self.login_shell.join_next() => if changed.unwrap_or(false) {
                    return Word::LoginShellChanged;
                },
                else => pending().await,
            }
        }
    }
}
