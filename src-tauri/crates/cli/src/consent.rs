//! Shows an action, asks, and carries it out.

use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::{Result, ensure};
use clearway_service::{Action, App};

use crate::arguments::Consent;
use crate::show;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Done {
    Written,
    /// The files were as planned already.
    NothingToWrite,
    /// A dry run, or the user said no.
    Withheld,
}

impl Consent {
    pub(crate) fn is_given(self) -> Result<bool> {
        Ok(!self.dry_run && (self.yes || agrees()?))
    }

    pub(crate) async fn carry_out(self, engine: &App, action: Action) -> Result<Done> {
        let preview = engine.preview(&action).await?;
        let writes = preview.changes_anything();
        if writes {
            show::preview(&preview, self.dry_run);
        }
        let withheld = if writes { !self.is_given()? } else { self.dry_run };
        let late = if withheld { Vec::new() } else { engine.perform(action).await? };
        let late = late.iter().filter(|note| !preview.notes.contains(note));
        preview.notes.iter().chain(late).for_each(show::line);
        if withheld {
            show::line("Nothing was written.");
        }
        Ok(match (withheld, writes) {
            (true, _) => Done::Withheld,
            (false, true) => Done::Written,
            (false, false) => Done::NothingToWrite,
        })
    }
}

fn agrees() -> Result<bool> {
    ensure!(
        stdin().is_terminal(),
        "nothing was written; agree with --yes, or run this in a terminal"
    );
    print!("Go ahead? [y/N] ");
    stdout().flush()?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
