//! Drafts a plan's edits, and the entry that records them.

use clearway_core::change::Change;

use super::Origin;
use super::draft::Draft;
use super::index::{Entry, Step};
use crate::{Error, Plan, file};

impl Draft {
    pub(super) fn apply(&mut self, plan: &Plan, origin: Origin) -> Result<Option<Change>, Error> {
        let mut steps = Vec::new();
        for edit in &plan.edits {
            let file = self.file(&edit.path, edit)?;
            let after = edit.apply(&file.content)?;
            if after != file.content {
                let (before, file) =
                    (std::mem::replace(&mut file.content, after.clone()), file.path.clone());
                let (before, after) = (self.copies.add(&before), self.copies.add(&after));
                steps.push(Step { edit: edit.clone(), file, before, after });
            }
        }
        if self.changed().next().is_none() {
            return Ok(None);
        }
        self.check_writable()?;

        let automatic = origin == Origin::Automatic;
        let shared = automatic.then(|| self.shared_entry(plan, &steps)).flatten();
        let at = shared.unwrap_or_else(|| self.new_entry(plan, automatic));
        for step in steps {
            self.record(at, step)?;
        }
        self.redraw(at)?;
        let entry = &mut self.index.entries[at];
        entry.title.clone_from(&plan.title);
        entry.time = format!("{:.0}", jiff::Timestamp::now());
        Ok(Some(entry.change()))
    }

    /// The automatic entry that was the last to touch these files, so that the order of edits holds.
    fn shared_entry(&self, plan: &Plan, steps: &[Step]) -> Option<usize> {
        let entries = &self.index.entries;
        let at =
            entries.iter().rposition(|entry| steps.iter().any(|step| entry.touches(&step.file)))?;
        (entries[at].automatic && entries[at].target == plan.target).then_some(at)
    }

    fn new_entry(&mut self, plan: &Plan, automatic: bool) -> usize {
        self.index.last_id = self.index.last_id.saturating_add(1);
        self.index.entries.push(Entry {
            id: self.index.last_id,
            time: String::new(),
            title: String::new(),
            target: plan.target,
            automatic,
            undone: false,
            diffs: Vec::new(),
            steps: Vec::new(),
            folders: Vec::new(),
        });
        self.index.entries.len() - 1
    }

    fn record(&mut self, entry: usize, mut step: Step) -> Result<(), Error> {
        let Entry { steps, folders, .. } = &mut self.index.entries[entry];
        for folder in file::missing_folders(&step.file) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        if let Some(earlier) = steps.iter_mut().rfind(|earlier| earlier.file == step.file)
            && let Some(both) = earlier.edit.then(&step.edit)
        {
            let (before, after) = self.copies.of(earlier)?;
            let (found, _) = self.copies.of(&step)?;
            // What others wrote between the two edits becomes part of what an undo returns to.
            if let Ok(original) = earlier.edit.revert(&before, &after, &found) {
                step.before = self.copies.add(&original.content);
                *earlier = Step { edit: both, ..step };
                return Ok(());
            }
        }
        steps.push(step);
        Ok(())
    }
}
