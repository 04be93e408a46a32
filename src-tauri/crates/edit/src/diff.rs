//! Shows a change to a file, with no secret and nothing that a terminal would act on.

use std::path::Path;
use std::time::Duration;

use clearway_core::change::FileDiff;
use clearway_core::secret::{MASK, mask_text};
use similar::TextDiff;

use crate::file::Content;
use crate::plan::{Action, Edit};
use crate::{mask, yaml};

const CONTEXT_LINES: usize = 2;
/// Past this the diff is still right, only not the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// For a file that is Clearway's own, and so not in the journal. `None` stands for no file.
pub fn of_own_file(path: &Path, before: &Content, after: &Content) -> FileDiff {
    diff(&Edit::new(path, Action::Generate { text: String::new() }), before, after)
}

pub(crate) fn diff(edit: &Edit, before: &Content, after: &Content) -> FileDiff {
    let path = printable(&edit.path.display().to_string()).replace('\n', "\\n");
    let name = |content: &Content| if content.is_some() { path.as_str() } else { "/dev/null" };
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(shown(edit, before), shown(edit, after))
        .unified_diff()
        .context_radius(CONTEXT_LINES)
        .header(name(before), name(after))
        .to_string();
    FileDiff { path, diff }
}

/// Secrets cannot be told from the rest in a file that does not parse, so all of that is masked.
fn shown(edit: &Edit, content: &Content) -> String {
    let masked = edit.decode(content).and_then(|text| match &edit.action {
        Action::Generate { .. } => Ok(mask_text(text.as_str())),
        Action::LastLine(line) => Ok(mask::script(text.as_str(), &text.spelling(&line.text))),
        Action::Yaml { .. } => yaml::masked(text.as_str()),
    });
    printable(masked.as_deref().unwrap_or(MASK))
}

fn printable(text: &str) -> String {
    let line_end = crate::text::line_end(text);
    let mut printable = String::with_capacity(text.len());
    for c in text.replace(line_end, "\n").replace("\r\n", "\n").chars() {
        match c.is_control() && !matches!(c, '\n' | '\t') {
            true => printable.extend(c.escape_default()),
            false => printable.push(c),
        }
    }
    printable
}
