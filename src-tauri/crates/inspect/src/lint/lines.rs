//! The formats that set one variable a line: env files, shell exports, Dockerfiles and systemd units.

use std::sync::Arc;

use clearway_core::text::assignment;

use super::scope::{LintVariable, RunsOn, VariableSet, VariableValue};

/// What may stand before `NAME=value`.
const KEYWORDS: [&str; 7] = ["export ", "declare -x ", "set ", "SET ", "ENV ", "ARG ", "$env:"];
const UNIT_KEYS: [&str; 2] = ["Environment", "DefaultEnvironment"];
/// The letters that may follow `%` in a unit. With a digit, systemd drops the assignment.
const SPECIFIERS: &str = "aAbBCdDEfgGhHiIjJlLmMnNopPqsStTuUvVwWyY";

/// Where a text's lines are.
#[derive(Clone)]
pub(super) struct SourceLocation {
    pub(super) file: Arc<str>,
    pub(super) lines: Numbering,
}

#[derive(Clone, Copy)]
pub(super) enum Numbering {
    /// The text's first line has this number.
    From(usize),
    /// The text is quoted, or folded, so all of it is put down to one line.
    AllAt(usize),
    None,
}

impl SourceLocation {
    pub(super) fn line(&self, within: usize) -> Option<usize> {
        match self.lines {
            Numbering::From(first) => Some(first + within.saturating_sub(1)),
            Numbering::AllAt(line) => Some(line),
            Numbering::None => None,
        }
    }

    /// The place of a text that starts on line `within` of this one.
    pub(super) fn inner(&self, within: usize, keeps_lines: bool) -> Self {
        let lines = match (self.lines, self.line(within)) {
            (Numbering::From(_), Some(line)) if keeps_lines => Numbering::From(line),
            (_, line) => line.map_or(Numbering::None, Numbering::AllAt),
        };
        Self { lines, file: self.file.clone() }
    }

    pub(super) fn variable(&self, within: usize, name: &str, value: VariableValue) -> LintVariable {
        LintVariable {
            name: name.to_owned(),
            value,
            file: self.file.clone(),
            line: self.line(within),
        }
    }
}

pub(super) fn is_unit(text: &str) -> bool {
    text.lines().any(|line| {
        matches!(line.trim(), "[Service]" | "[Manager]")
            || line.split_once('=').is_some_and(|(key, _)| UNIT_KEYS.contains(&key.trim()))
    })
}

pub(super) fn read(text: &str, location: &SourceLocation, runs_on: RunsOn) -> VariableSet {
    let scope = VariableSet { runs_on, ..VariableSet::default() };
    if is_unit(text) { unit(text, location, scope) } else { env_file(text, location, scope) }
}

/// Whether the line is an assignment, which no YAML document starts with.
pub(super) fn assigns(line: &str) -> bool {
    assignment(without_keyword(line.trim()).1).is_some()
}

fn env_file(text: &str, location: &SourceLocation, mut scope: VariableSet) -> VariableSet {
    for (number, line) in joined(text, "") {
        let (has_keyword, rest) = without_keyword(&line);
        let words = shlex::split(rest).unwrap_or_default();
        let all_assign = words.iter().all(|word| word.contains('='));
        let mut set = |(name, value): (&str, &str)| {
            let value = VariableValue::Plain(value.to_owned());
            scope.variables.push(location.variable(number, name, value));
        };
        match (assignment(rest), words.as_slice()) {
            (Some(_), [_, _, ..]) if all_assign => {
                words.iter().filter_map(|word| assignment(word)).for_each(set);
            }
            (Some((name, value)), _) => set((name, &unquoted(value))),
            (None, [name, value]) if has_keyword && line.starts_with("ENV") => set((name, value)),
            (None, [word]) => assignment(word).into_iter().for_each(set),
            _ => {}
        }
    }
    scope
}

fn unit(text: &str, location: &SourceLocation, mut scope: VariableSet) -> VariableSet {
    let physical: Vec<_> = text.lines().collect();
    for (number, line) in joined(text, " ") {
        let Some((key, rest)) = line.split_once('=') else { continue };
        scope.is_partial |= key.trim() == "EnvironmentFile";
        if !UNIT_KEYS.contains(&key.trim()) {
            continue;
        }
        if rest.trim().is_empty() {
            scope.variables.clear();
        }
        let words = shlex::split(rest).unwrap_or_else(|| vec![rest.trim().replace('"', "")]);
        for (name, value) in words.iter().filter_map(|word| assignment(word)) {
            let start = format!("{name}=");
            let below = physical.iter().skip(number - 1).position(|line| line.contains(&start));
            let line = number + below.unwrap_or(0);
            scope.variables.push(location.variable(line, name, with_specifiers(value)));
        }
    }
    scope
}

fn with_specifiers(value: &str) -> VariableValue {
    let tails = || value.split("%%").flat_map(|piece| piece.split('%').skip(1));
    let is_unknown = |c: char| c.is_ascii_alphanumeric() && !SPECIFIERS.contains(c);
    if tails().any(|tail| tail.starts_with(is_unknown)) {
        VariableValue::Dropped(value.to_owned())
    } else if tails().any(|tail| tail.starts_with(|c| SPECIFIERS.contains(c))) {
        VariableValue::Unknown
    } else {
        VariableValue::Plain(value.replace("%%", "%"))
    }
}

/// The lines that are no comment, each with its number, and joined by `glue` where one ends in `\`.
fn joined(text: &str, glue: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut goes_on = false;
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        let cut = line.trim_end().strip_suffix('\\');
        let own = cut.unwrap_or(line.trim_end());
        match lines.last_mut() {
            Some((_, earlier)) if goes_on => earlier.extend([glue, own]),
            _ => lines.push((number, own.trim_start().to_owned())),
        }
        goes_on = cut.is_some();
    }
    lines
}

fn without_keyword(line: &str) -> (bool, &str) {
    let rest = KEYWORDS.iter().find_map(|keyword| line.strip_prefix(keyword));
    (rest.is_some(), rest.unwrap_or(line).trim_start())
}

/// A value without its quotes, or else without a comment or a command after it.
fn unquoted(value: &str) -> String {
    let value = value.trim();
    let quoted =
        ['"', '\''].into_iter().find_map(|mark| value.strip_prefix(mark)?.split_once(mark));
    match quoted {
        Some((inner, "")) => inner.to_owned(),
        Some((inner, _)) => {
            let word = shlex::Shlex::new(value).next();
            word.map_or_else(|| inner.to_owned(), |word| word.trim_end_matches(';').to_owned())
        }
        None => {
            let ends =
                [" #", "\t#", "; export ", " && "].into_iter().filter_map(|end| value.find(end));
            let value = value[..ends.min().unwrap_or(value.len())].trim_end();
            // In a URL, a space starts the command that the variable is set for.
            let word = value.split_whitespace().next().filter(|word| word.contains("://"));
            word.unwrap_or(value).to_owned()
        }
    }
}
