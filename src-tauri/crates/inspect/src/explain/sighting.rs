//! All that is kept of a log while it streams by.

use std::ops::Range;

use clearway_core::clients::dialect::Dialect;

use super::clue::{self, Clue};
use super::place::UserDirs;
use super::read::{Passage, Quote};
use super::secrets::Secrets;
use super::symptom::{self, Symptom};
use super::variables::Variables;

/// Of each symptom, the first few that differ are kept, and the latest.
const MAX_A_KIND: usize = 8;
/// A log that repeats one error without end costs no more than this for each passage.
const LOOKS_PER_PASSAGE: usize = 6;

/// One symptom, at one place in the log.
pub(super) struct Sighting {
    pub(super) symptom: Symptom,
    pub(super) quote: Quote,
    pub(super) places: UserDirs,
    clues: Vec<Clue>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub(super) sightings: Vec<Sighting>,
    pub(super) variables: Variables,
    pub(super) secrets: Secrets,
}

impl Notes {
    pub(super) fn take(&mut self, passage: &Passage) {
        self.variables.take(passage, &mut self.secrets);
        for (symptom, mut found) in symptom::find(&passage.dense) {
            let is_whole = |dense: &Range<usize>| passage.starts_a_word(dense.start);
            let first: Vec<_> =
                found.by_ref().filter(is_whole).take(LOOKS_PER_PASSAGE - 1).collect();
            for dense in first.into_iter().chain(found.last().filter(is_whole)) {
                // A wording may take in one letter past its end, which can be on the next line.
                let range = passage.locate(&(dense.start..dense.end - 1));
                let (places, clues) =
                    (UserDirs::near(passage, &range), clue::around(passage, &dense));
                let alike = || self.sightings.iter().filter(|seen| seen.symptom == symptom);
                if alike().any(|seen| seen.places == places && seen.clues == clues) {
                    continue;
                }
                if alike().count() == MAX_A_KIND
                    && let Some(latest) =
                        self.sightings.iter().rposition(|seen| seen.symptom == symptom)
                {
                    self.sightings.remove(latest);
                }
                let quote = passage.quote(&range, &mut self.secrets);
                self.sightings.push(Sighting { symptom, quote, places, clues });
            }
        }
    }
}

impl Sighting {
    pub(super) fn has(&self, clue: Clue) -> bool {
        self.clues.contains(&clue)
    }

    pub(super) fn client(&self) -> Option<Dialect> {
        self.clues.iter().find_map(|clue| match clue {
            Clue::Client(client) => Some(*client),
            _ => None,
        })
    }
}
