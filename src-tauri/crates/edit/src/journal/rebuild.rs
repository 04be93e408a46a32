//! Rebuilds the copies that a journal has lost.
//!
//! A copy's name is its SHA-256, so a guess at its bytes is either exactly right or not used.

use std::mem;

use clearway_core::Problem;

use super::copies::Copies;
use super::index::{EditRecord, Index};
use crate::change::FileDiff;
use crate::location::Files;
use crate::text::chomp;
use crate::{Content, Edit};

/// Drops each edit that cannot be undone any more, and notes the gap. Says whether anything was missing.
pub(super) fn copies(index: &mut Index, copies: &mut Copies, files: &Files) -> bool {
    let mut was_damaged = false;
    // Newest first, since what one edit found is often what the edit before it left.
    for entry in index.entries.iter_mut().rev() {
        for mut record in mem::take(&mut entry.records).into_iter().rev() {
            let is_whole = copies.of(&record).is_ok();
            was_damaged |= !is_whole;
            if is_whole || rebuild(&mut record, &entry.diffs, copies, files) {
                entry.records.insert(0, record);
            } else {
                index.gaps.add(entry.target, &record.edit.location);
            }
        }
    }
    was_damaged
}

fn rebuild(
    record: &mut EditRecord,
    diffs: &[FileDiff],
    copies: &mut Copies,
    files: &Files,
) -> bool {
    if let Some(id) = &record.after
        && let Ok(now) = files.read(&record.edit.location, &record.file)
    {
        copies.offer(id, now.content);
    }
    if let (Some(id), Ok(after @ Some(_))) = (&record.before, copies.get(&record.after)) {
        for guess in guesses(&record.edit, &after, diffs).unwrap_or_default() {
            copies.offer(id, Some(guess));
        }
    }
    let Ok(before) = copies.get(&record.before) else { return false };
    if copies.get(&record.after).is_err() {
        record.after = copies.add(&record.edit.apply(&before).unwrap_or_default());
    }
    true
}

/// What the file may have held before the edit made it `after`.
fn guesses(edit: &Edit, after: &Content, diffs: &[FileDiff]) -> Result<Vec<Vec<u8>>, Problem> {
    let text = edit.decode(after)?;
    // A diff does not show line ends.
    let each = |FileDiff { diff, .. }: &FileDiff| {
        ["\n", "\r\n"].map(|end| reversed(text.as_str(), diff, end))
    };
    let mut guesses: Vec<_> = diffs.iter().flat_map(each).flatten().collect();
    // If the edit only added lines, it may have ended a last line that the diff has masked.
    if let Ok(rest) = edit.taken_out_of(after).and_then(|rest| edit.decode(&rest)) {
        guesses.extend([rest.as_str(), chomp(rest.as_str())].map(str::to_owned));
    }
    Ok(guesses.iter().filter_map(|guess| text.encode(guess).ok()).collect())
}

/// The text from which a unified diff leads to `after`. Only removed lines are taken from the diff, so a
/// masked secret in any other line does no harm.
fn reversed(after: &str, diff: &str, line_end: &str) -> Option<String> {
    let lines: Vec<_> = after.split_inclusive('\n').collect();
    let (mut before, mut at) = (String::new(), 0);
    let mut rows = diff.lines().skip(2).peekable();
    while let Some(row) = rows.next() {
        let is_unended = rows.next_if(|next| next.starts_with('\\')).is_some();
        match row.split_at_checked(1)? {
            ("@", heading) => {
                let range = heading.split_once('+')?.1.split(' ').next()?;
                let start = range.split(',').next()?.parse::<usize>().ok()?.saturating_sub(1);
                before.extend(lines.get(at..start)?.iter().copied());
                at = start;
            }
            ("-", removed) => before.extend([removed, if is_unended { "" } else { line_end }]),
            ("+", _) => at += 1,
            _ => {
                before += lines.get(at)?;
                at += 1;
            }
        }
    }
    before.extend(lines.get(at..)?.iter().copied());
    Some(before)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_diff_leads_back(before in "([ab@+-]{0,2}\n){0,12}a?", after in "([ab@+-]{0,2}\n){0,12}a?") {
            let [old, new] = [&before, &after].map(|text| Some(text.clone().into_bytes()));
            let shown = crate::diff_of_own_file(Path::new("file"), &old, &new);
            prop_assert_eq!(reversed(&after, &shown.diff, "\n"), Some(before));
        }
    }
}
