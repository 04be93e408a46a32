//! Drafts a plan's edits, and the entry that records them.

use super::Origin;
use super::draft::Draft;
use super::index::{self, Entry, Step};
use crate::change::Change;
use crate::file::Content;
use crate::{Edit, Error, Plan};

impl Draft {
    pub(super) fn apply(&mut self, plan: &Plan, origin: Origin) -> Result<Option<Change>, Error> {
        (self.target, self.restarts) = (Some(plan.target), plan.restarts.clone());
        let mut steps = Vec::new();
        for edit in &plan.edits {
            let own = self.index.entries.iter_mut().filter(|entry| entry.target == plan.target);
            own.flat_map(|entry| &mut entry.steps).for_each(|step| step.edit.share_lists_of(edit));
            let file = self.file(&edit.path, edit)?;
            let (path, before) = (file.path.clone(), file.content.clone());
            let after = edit.apply(&self.release(plan, edit, before.clone())?)?;
            // A key that is released and then set again may only have moved.
            if after != before && !edit.reads_alike(&before, &after) {
                self.file(&path, edit)?.content.clone_from(&after);
                let (before, after) = (self.copies.add(&before), self.copies.add(&after));
                steps.push(Step { edit: edit.clone(), file: path, before, after });
            }
        }
        if self.changed().next().is_none() {
            return Ok(None);
        }
        self.check_writable()?;

        let automatic = origin == Origin::Automatic;
        let shared = automatic.then(|| self.shared_entry(plan, &steps)).flatten();
        let at = shared.unwrap_or_else(|| self.index.begin(&plan.title, plan.target, automatic));
        for step in steps {
            self.record(at, step)?;
        }
        self.redraw(at)?;
        let entry = &mut self.index.entries[at];
        entry.title.clone_from(&plan.title);
        entry.time = index::now();
        entry.restarts.retain(|old| !plan.restarts.iter().any(|new| new.what == old.what));
        entry.restarts.extend(plan.restarts.iter().cloned());
        Ok(Some(entry.change()))
    }

    /// The automatic entry that was the last to touch these files, so that the order of edits holds.
    fn shared_entry(&self, plan: &Plan, steps: &[Step]) -> Option<usize> {
        let entries = &self.index.entries;
        let at = entries.iter().rposition(|entry| steps.iter().any(|step| entry.touches(step)))?;
        (entries[at].automatic && entries[at].target == plan.target).then_some(at)
    }

    /// The file with its own values back in the keys that the target has set before, and sets no more.
    fn release(&self, plan: &Plan, edit: &Edit, mut content: Content) -> Result<Content, Error> {
        let entries = self.index.entries.iter().rev();
        let is_whole = plan.target.is_planned_whole() || edit.shares_a_list();
        let own = entries.filter(|entry| entry.target == plan.target && is_whole);
        let steps = own.flat_map(|entry| entry.steps.iter().rev());
        let mut later = Vec::new();
        for step in
            steps.filter(|step| (&step.edit.place, &step.edit.path) == (&edit.place, &edit.path))
        {
            if let Some(dropped) = step.edit.dropped_by(edit, &later) {
                // With nothing to compare, the revert goes key by key.
                content = dropped.revert(&self.copies.of(step)?.0, &None, &content)?.content;
            }
            later.push(&step.edit);
        }
        Ok(content)
    }

    fn record(&mut self, entry: usize, mut step: Step) -> Result<(), Error> {
        let missing = self.file(&step.file, &step.edit)?.missing_folders.clone();
        let Entry { steps, folders, .. } = &mut self.index.entries[entry];
        for folder in missing {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        if let Some(earlier) = steps.iter_mut().rfind(|earlier| earlier.spot() == step.spot())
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
