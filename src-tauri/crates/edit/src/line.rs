//! One line of ours at the end of a script.

use std::ops::Range;

use clearway_core::Problem;
use serde::{Deserialize, Serialize};

use crate::shell::ScriptLanguage;
use crate::text::{chomp, line_end};

/// Clearway's line at the end of a shell's start-up file.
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
    pub(crate) fn apply(&self, script: &str, shell: ScriptLanguage) -> Result<String, Problem> {
        if self.text.contains(['\n', '\r']) {
            return Err(Problem::new("the line to add names a path that holds a line break"));
        }
        let Some((range, line)) = self.marked(script).last() else {
            return Ok(self.append(script));
        };
        let (above, below) = (&script[..range.start], &script[range.end..]);
        let overridden =
            code_lines(below).any(|(_, later)| later.to_lowercase().contains(&self.overridden_by));
        if overridden && line == self.text && !shell.is_wrapped(above, below) {
            return Ok(self.append(&[above, below].concat()));
        }
        Ok(script.to_owned())
    }

    /// Removes the line from a script that has been edited since it was `before`. Where the user's own
    /// code needs a command in its place, it leaves one that does nothing.
    pub(crate) fn revert(
        &self,
        before: &str,
        script: &str,
        shell: ScriptLanguage,
    ) -> Result<String, Problem> {
        if self.marked(before).next().is_some() {
            return Ok(script.to_owned());
        }
        let mut rest = script.to_owned();
        for (range, line) in self.marked(script).collect::<Vec<_>>().into_iter().rev() {
            let Some((left, right)) = self.around(line) else {
                let message = "Clearway's line has been edited; remove it by hand and undo again";
                return Err(Problem::new(message).at_offset(script, range.start));
            };
            let (above, below) = (&rest[..range.start + left.len()], &rest[range.end..]);
            let shares_its_line = !left.trim().is_empty() || !right.is_empty();
            if shares_its_line || shell.needs_a_command(above, below) {
                let kept = [left, shell.no_op(above), right].concat();
                rest.replace_range(range.start..range.start + line.len(), &kept);
                continue;
            }
            let was_last = below.is_empty();
            rest.replace_range(range, "");
            if was_last && !before.is_empty() && !before.ends_with('\n') {
                rest.truncate(chomp(&rest).len());
            }
        }
        Ok(rest)
    }

    /// What the user has put on either side of our command. `None` if the command itself or its
    /// comment has been changed.
    fn around<'l>(&self, line: &'l str) -> Option<(&'l str, &'l str)> {
        let comment = self.text.rfind(" # ").unwrap_or(self.text.len());
        let (command, comment) = self.text.split_at(comment);
        let (left, right) = line.trim_end().strip_suffix(comment)?.split_once(command)?;
        (![left, right].iter().any(|side| side.contains(&self.marker))).then_some((left, right))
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
            ("if x; then\n. ours\nfi\nNO_PROXY=a\n", "if x; then\n. ours\nfi\nNO_PROXY=a\n"),
            ("x &&\n. ours\nNO_PROXY=a\n", "x &&\n. ours\nNO_PROXY=a\n"),
            ("x && . ours\nNO_PROXY=a\n", "x && . ours\nNO_PROXY=a\n"),
        ] {
            assert_eq!(line().apply(script, ScriptLanguage::Posix).unwrap(), expected);
            assert_eq!(line().apply(expected, ScriptLanguage::Posix).unwrap(), expected);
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
            assert_eq!(line().revert(before, now, ScriptLanguage::Posix).unwrap(), expected);
        }
    }

    #[test]
    fn leaves_a_command_only_where_one_is_needed() {
        for (now, expected) in [
            ("if x; then\n  . ours\nfi\n", "if x; then\n  :\nfi\n"),
            ("if x; then\r\n. ours\r\n. ours\r\nfi\r\n", "if x; then\r\n:\r\nfi\r\n"),
            ("if x; then\n  . ours\n  y\nfi\n", "if x; then\n  y\nfi\n"),
            ("if x; then\n  y\n  . ours\nfi\n", "if x; then\n  y\nfi\n"),
            ("if x; then . ours; fi\n", "if x; then :; fi\n"),
            ("for x in y; do z; done\n. ours\n", "for x in y; do z; done\n"),
            ("x &\n. ours\n", "x &\n"),
        ] {
            assert_eq!(line().revert("", now, ScriptLanguage::Posix).unwrap(), expected);
        }
    }

    #[test]
    fn stops_at_a_command_that_has_been_reworded() {
        assert_eq!(
            line().revert("", "x\nsource ours\n", ScriptLanguage::Posix).unwrap_err().line,
            Some(2)
        );
    }
}
