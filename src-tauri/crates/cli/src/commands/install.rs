//! The commands that installers and WSL distros run.

use std::io::{read_to_string, stdin, stdout};

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use clearway_service::api::Request;
use clearway_service::{App, Client, distro};

use super::service::{end, offer_restarts};
use crate::arguments::{Arguments, Distro, Ending};
use crate::consent::Done;

pub(super) async fn uninstall(engine: &App, ending: Ending) -> Result<()> {
    let was_running = Client::for_this_user()?.is_running().await;
    let action = engine.plan_uninstall(&engine.peek().await);
    let shortfall = action.shortfall();
    match ending.consent.carry_out(engine, action).await? {
        Done::Withheld if ending.consent.dry_run => offer_restarts(engine, ending).await.map(drop),
        Done::Withheld => Ok(()),
        Done::Written | Done::NothingToWrite => {
            end(engine, ending, was_running).await?;
            engine.check_all_undone()?;
            shortfall.map_or(Ok(()), |problem| Err(problem.into()))
        }
    }
}

pub(super) fn generate(what: &str) -> Result<()> {
    let mut command = Arguments::command();
    if what == "man" {
        return Ok(clap_mangen::Man::new(command).render(&mut stdout())?);
    }
    let shell: clap_complete::Shell = what.parse().map_err(|error: String| anyhow!(error))?;
    clap_complete::generate(shell, &mut command, "clearway", &mut stdout());
    Ok(())
}

pub(super) async fn distro(command: Distro) -> Result<()> {
    match command {
        Distro::Answer => println!("{}", distro::answer(&read_to_string(stdin())?).await?),
        Distro::Forward { port } => distro::forward(port).await?,
        Distro::Await { pid_file, host_program } => {
            distro::await_relay(&pid_file, &host_program).await
        }
        Distro::Wake => Client::for_this_user()?.call(&Request::Recheck { route: None }).await?,
    }
    Ok(())
}
