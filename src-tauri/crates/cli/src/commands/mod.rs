//! Each command: ask the engine, show the answer.

mod change;
mod clusters;
mod explain;
mod install;
mod report;
mod service;
mod sign_in;
mod tools;
mod trace;
mod variables;
mod why;

use anyhow::Result;
use clearway_service::clusters::bridge;
use clearway_service::{App, USUAL_TIMEOUT, daemon};

use crate::arguments::{Arguments, Command, Kube, Switch};
use crate::{Outcome, show};

pub(crate) async fn run(arguments: Arguments) -> Result<Outcome> {
    let timeout = arguments.timeout.unwrap_or(USUAL_TIMEOUT);
    let engine = &App::for_command(timeout)?;
    engine.repair().await.unwrap_or_else(show::warning);
    match arguments.command {
        Command::Status { containers, report } => {
            return report::status(engine, containers, report).await;
        }
        Command::Check { url, context, report } => {
            return report::check(engine, &url, context.as_deref(), report).await;
        }
        Command::Lint(options) => return clusters::lint(engine, options).await,
        Command::Cluster(command) => return clusters::cluster(engine, command).await,
        Command::Trace(options) => trace::trace(engine, options).await?,
        Command::Bridge(sockets) => bridge(&sockets.listen, &sockets.to, show::aside).await?,
        Command::Fix { route, consent } => return change::fix(engine, route, consent).await,
        Command::Explain { file, check, format } => {
            return explain::run(engine, file.as_deref(), check, format).await;
        }
        Command::Why { url, want, format } => why::run(engine, &url, want, format)?,
        Command::Detect(format) => report::detect(engine, format).await?,
        Command::History { diff, format } => report::history(engine, diff, format)?,
        Command::Kube(Kube::List(format)) => report::clusters(engine, format).await?,
        Command::Kube(Kube::Localhost { cluster, no_verify, consent }) => {
            change::localhost(engine, &cluster, !no_verify, consent).await?;
        }
        Command::Use { profile, consent } => change::pick(engine, profile, consent).await?,
        Command::Tools { switch: None, format } => tools::list(engine, format).await?,
        Command::Tools { switch: Some(Switch::On(tool)), .. } => {
            tools::switch(engine, tool, true).await?
        }
        Command::Tools { switch: Some(Switch::Off(tool)), .. } => {
            tools::switch(engine, tool, false).await?
        }
        Command::Trust { file, consent } => change::trust(engine, file.as_deref(), consent).await?,
        Command::Apply(consent) => change::apply(engine, consent).await?,
        Command::Undo { id, all, consent } => change::undo(engine, id, all, consent).await?,
        Command::Login { retry: true, .. } => sign_in::retry(engine).await?,
        Command::Login { profile, password_stdin, .. } => {
            sign_in::login(engine, profile, password_stdin).await?;
        }
        Command::Env { shell, format } => variables::env(engine, shell, format).await?,
        Command::Exec { command } => variables::exec(engine, &command).await?,
        Command::ConfirmProxy(consent) => sign_in::confirm_proxy(engine, consent).await?,
        Command::Pac { file, url, my_ip, format } => {
            report::pac(engine, &file, &url, my_ip, format).await?
        }
        Command::Report { output, consent } => {
            report::for_help_desk(engine, &output, consent).await?
        }
        Command::Start(consent) => service::start(engine, consent).await?,
        Command::Stop(ending) => service::stop(engine, ending).await?,
        Command::Restart => service::restart(engine).await?,
        Command::Listens { state, port } => return Ok(service::listens(&state, port).await),
        Command::Uninstall(ending) => install::uninstall(engine, ending).await?,
        Command::Generate { what } => install::generate(&what)?,
        #[cfg(windows)]
        Command::Path { all_users, remove } => {
            clearway_service::put_own_folder_on_path(all_users, !remove)?
        }
        Command::Distro(command) => install::distro(command).await?,
        Command::Daemon { restart: false } => daemon::run(timeout).await?,
        Command::Daemon { restart: true } if daemon::supervise(timeout).await? => {}
        Command::Daemon { restart: true } => return Ok(Outcome::CouldNot),
    }
    Ok(Outcome::Fine)
}
