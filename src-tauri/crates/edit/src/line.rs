//! One line of ours at the end of a script.

use std::ops::Range;

use clearway_core::problem::Problem;
use serde::{Deserialize, Serialize};

use crate::text::{Text, chomp, line_end};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastLine {
    pub text: String,
    /// A part of the text by which the line is still known after the user has reworded it.
    pub marker: String,
    /// The line moves back to the end only if a later one holds this lower-case word in any case.
    /// Installers append to these files all the time, and most of what they add does us no harm.
    pub overridden_by: String,
}

impl LastLine {
    pub(crate) fn spelled_for(&self, file: &Text) -> Self {
        Self {
            text: file.spelling(&self.text),
            marker: file.spelling(&self.marker),
            overridden_by: self.overridden_by.clone(),
        }
    }

    pub(crate) fn apply(&self, script: &str) -> Result<String, Problem> {
        if self.text.contains(['\n', '\r']) {
            return Err(Problem::new("the line to add names a path that holds a line break"));
        }
        let Some((range, line)) = self.marked(script).last() else {
            return Ok(self.append(script));
        };
        let overridden = code_lines(&script[range.end..])
            .any(|(_, later)| later.to_lowercase().contains(&self.overridden_by));
        Ok(match overridden && line == self.text {
            true => self.append(&without(script, range)),
            false => script.to_owned(),
        })
    }

    /// Removes the line from a script that has been edited since it was `before`.
    pub(crate) fn revert(&self, before: &str, script: &str) -> Result<String, Problem> {
        if self.marked(before).next().is_some() {
            return Ok(script.to_owned());
        }
        let mut rest = script.to_owned();
        for (range, line) in self.marked(script).collect::<Vec<_>>().into_iter().rev() {
            // Reworded or indented, it may be the only command of a block, which cannot be empty.
            if line != self.text {
                let message = "Clearway's line has been edited; remove it by hand and undo again";
                return Err(Problem::new(message).at_offset(script, range.start));
            }
            let was_last = range.end == rest.len();
            rest = without(&rest, range);
            if was_last && !before.is_empty() && !before.ends_with('\n') {
                rest.truncate(chomp(&rest).len());
            }
        }
        Ok(rest)
    }

    fn marked<'s>(&self, script: &'s str) -> impl Iterator<Item = (Range<usize>, &'s str)> {
        code_lines(script).filter(|(_, line)| line.contains(&self.marker))
    }

    /// The line always gets its line end, or the next `echo >>` would vanish into it.
    fn append(&self, script: &str) -> String {
        let end = if line_end(script) == "\r\n" { "\r\n" } else { "\n" };
        let unended = !script.is_empty() && !script.ends_with('\n');
        let continued = chomp(script).ends_with('\\');
        let gap = end.repeat(usize::from(unended) + usize::from(continued));
        format!("{script}{gap}{}{end}", self.text)
    }
}

/// Each line that is not a comment, with the range that takes in its line end too.
fn code_lines(script: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut start = 0;
    script.split_inclusive('\n').filter_map(move |line| {
        start += line.len();
        (!line.trim_start().starts_with('#')).then(|| (start - line.len()..start, chomp(line)))
    })
}

fn without(script: &str, range: Range<usize>) -> String {
    [&script[..range.start], &script[range.end..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line() -> LastLine {
        LastLine { text: ". ours".into(), marker: "ours".into(), overridden_by: "_proxy".into() }
    }

    #[test]
    fn ends_up_where_it_has_the_last_word() {
        for (script, expected) in [
            ("", ". ours\n"),
            ("a", "a\n. ours\n"),
            ("a\r\nb\r\n", "a\r\nb\r\n. ours\r\n"),
            ("a \\\n", "a \\\n\n. ours\n"),
            ("# . ours\n", "# . ours\n. ours\n"),
            (". ours\nalias a=b\n# no_proxy\n", ". ours\nalias a=b\n# no_proxy\n"),
            (". ours\nNO_PROXY=a\n", "NO_PROXY=a\n. ours\n"),
            ("x && . ours\nNO_PROXY=a\n", "x && . ours\nNO_PROXY=a\n"),
        ] {
            assert_eq!(line().apply(script).unwrap(), expected);
            assert_eq!(line().apply(expected).unwrap(), expected);
        }
    }

    #[test]
    fn leaves_what_others_wrote_since() {
        for (before, now, expected) in [
            ("a", "a\n. ours\nb\n", "a\nb\n"),
            ("a", "b\na\n. ours\n", "b\na"),
            ("a\n", "a\r\n. ours\r\n. ours\r\n", "a\r\n"),
            ("a\n", "a\n# . ours\n", "a\n# . ours\n"),
        ] {
            assert_eq!(line().revert(before, now).unwrap(), expected);
        }
    }

    #[test]
    fn does_not_empty_a_block() {
        assert_eq!(line().revert("", "if x; then\n  . ours\nfi\n").unwrap_err().line, Some(2));
    }
}
