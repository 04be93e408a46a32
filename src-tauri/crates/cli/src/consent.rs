//! Shows an offer, asks the user, and accepts it.

use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::{Result, ensure};
use clearway_service::api::{Offer, Session, changes};

use crate::arguments::Consent;
use crate::show;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Review {
    Written,
    /// The files were as planned already.
    NothingToWrite,
    /// A dry run, or the user said no.
    Declined,
}

impl Consent {
    pub(crate) fn is_given(self) -> Result<bool> {
        Ok(!self.dry_run && (self.yes || ask()?))
    }

    pub(crate) async fn review(self, session: &Session, offer: &Offer) -> Result<Review> {
        let (preview, has_changes) = (&offer.preview, offer.preview.changes_anything());
        if has_changes {
            show::preview(preview, self.dry_run);
        }
        if self.dry_run || has_changes && !self.is_given()? {
            preview.notes.iter().for_each(show::line);
            show::line("Nothing was written.");
            return Ok(Review::Declined);
        }
        let notes = changes::accept(session, offer.id).await?;
        clearway_core::unique([preview.notes.clone(), notes].concat()).iter().for_each(show::line);
        Ok(if has_changes { Review::Written } else { Review::NothingToWrite })
    }

    /// Does as much as the offer can, and fails if that is not all that was asked.
    pub(crate) async fn finish(
        self,
        session: &Session,
        offer: Offer,
        [written, unchanged]: [&str; 2],
    ) -> Result<()> {
        match (self.review(session, &offer).await?, offer.error) {
            (_, Some(problem)) => return Err(problem.into()),
            (Review::Written, None) => show::line(written),
            (Review::NothingToWrite, None) => show::line(unchanged),
            (Review::Declined, None) => {}
        }
        Ok(())
    }
}

fn ask() -> Result<bool> {
    ensure!(
        stdin().is_terminal(),
        "Nothing was written. Run this in a terminal, or agree with --yes."
    );
    print!("Go ahead? [y/N] ");
    stdout().flush()?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
