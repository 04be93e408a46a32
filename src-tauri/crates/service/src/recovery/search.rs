//! Reads the files that patterns name, and collects what they find.

use clearway_core::Problem;
use clearway_edit::{Edit, FileState, Journal, JournalGaps, LeftoverChange, Restart};
use clearway_targets::leftovers::{Pattern, Recognition, RecoveryHints};

pub(super) struct Search<'j> {
    journal: &'j Journal,
    copies: Vec<Vec<u8>>,
    pub(super) hints: &'j RecoveryHints,
    /// Several sets of variables lead to most files.
    visited: Vec<Edit>,
    pub(super) found: Vec<LeftoverChange>,
    /// Why something of Clearway's may be left.
    pub(super) problems: Vec<Problem>,
    pub(super) notes: Vec<String>,
    /// Where the next Off has to look again.
    pub(super) gaps: JournalGaps,
}

impl<'j> Search<'j> {
    pub(super) fn new(journal: &'j Journal, hints: &'j RecoveryHints, gaps: JournalGaps) -> Self {
        Self {
            journal,
            copies: journal.orphaned_copies(),
            hints,
            visited: Vec::new(),
            found: Vec::new(),
            problems: Vec::new(),
            notes: Vec::new(),
            gaps,
        }
    }

    /// `restarts` are those that an undo of these files needs.
    pub(super) fn look_for(&mut self, patterns: &[Pattern], restarts: &[Restart]) {
        for pattern in patterns {
            let Pattern { target, edit, .. } = pattern;
            if self.visited.contains(edit) {
                continue;
            }
            self.visited.push(edit.clone());
            match self.journal.unrecorded(edit) {
                Ok(Some(look)) => self.recognise(pattern, look, restarts),
                Ok(None) => {}
                Err(error) if self.hints.kept.contains(target) => {
                    self.retry_later(pattern, error.into())
                }
                Err(error) => tracing::debug!(%error, "a target that is off cannot be searched"),
            }
        }
    }

    /// `is_likely` is whether Clearway has had anything to write there.
    pub(super) fn skip_guest(
        &mut self,
        name: &str,
        problem: &Problem,
        is_running: bool,
        is_likely: bool,
    ) {
        let text = format!(
            "The journal was damaged, and {name} could not be searched for Clearway's changes. Run this command again when Clearway can reach it. The error was: {problem}"
        );
        self.gaps.guests = true;
        self.gaps.running_guest |= is_running && is_likely;
        if is_likely {
            self.problems.push(Problem::new(text));
        } else {
            self.notes.push(text);
        }
    }

    fn recognise(&mut self, pattern: &Pattern, look: FileState, restarts: &[Restart]) {
        let (target, FileState { path: file, content: after, .. }) = (pattern.target, look);
        match pattern.find(&after, &self.copies) {
            Recognition::Nothing => {}
            Recognition::Ours { edit, before, may_have_replaced } => {
                self.notes.extend(may_have_replaced.then(|| format!(
                    "The journal has no copy of {}. If you had a proxy of your own there, set it again.",
                    edit.name().display()
                )));
                let (edit, restarts) = (*edit, restarts.to_vec());
                self.found.push(LeftoverChange { target, edit, file, before, after, restarts });
            }
            Recognition::Unsure(problem) => self.problems.push(problem),
            Recognition::Blocked(problem) => self.retry_later(pattern, problem),
        }
    }

    fn retry_later(&mut self, pattern: &Pattern, problem: Problem) {
        self.gaps.add(pattern.target, &pattern.edit.location);
        self.problems.push(problem);
    }
}
