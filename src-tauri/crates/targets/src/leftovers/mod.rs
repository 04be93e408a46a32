//! Recognises Clearway's own lines, files and values when the journal has no record of them.
//!
//! What counts as Clearway's comes from the targets' own plans, so nothing here lists a tool's keys.

mod copies;
mod keys;
mod patterns;
mod recognition;
mod registry;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::BTreeSet;

use clearway_core::Problem;
use clearway_core::proxy::ProxyUrl;
use clearway_core::settings::Target;
use clearway_edit::values::Format;
use clearway_edit::{Content, Edit, EditKind};
use serde::{Deserialize, Serialize};

use self::keys::KeyPatterns;
pub use self::patterns::{
    GUEST_LISTING_SCRIPT, in_guest, of_kubeconfig, of_plan, of_runtime, of_tools,
};
pub use self::recognition::Recognition;
use self::recognition::ours;

/// The addresses and lists that Clearway may have written, by which its changes are recognised. It holds no password.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecoveryHints {
    pub relay_ports: BTreeSet<u16>,
    /// The profiles' own, which tools get without the relay.
    pub proxies: Vec<ProxyUrl>,
    pub bypass: Vec<String>,
    /// The targets that Clearway has kept up to date until now.
    pub kept: Vec<Target>,
    pub network_services: Vec<String>,
}

/// How to recognise Clearway's part of one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub target: Target,
    /// Names the file, and the kind of edit that it gets.
    pub edit: Edit,
    rule: Rule,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Rule {
    /// The whole file is ours if it holds one of these.
    Generated(Vec<String>),
    /// The edit's own text.
    Text,
    Keys(Format, Box<KeyPatterns>),
    /// Windows's variables, with these relay ports.
    Registry(BTreeSet<u16>),
    Kubeconfig,
}

impl Pattern {
    /// `copies` are those of a lost journal.
    pub fn find(&self, now: &Content, copies: &[Vec<u8>]) -> Recognition {
        let Some(bytes) = now else { return Recognition::Nothing };
        let found = match &self.rule {
            Rule::Generated(marks) => Ok(self.generated(bytes, marks)),
            Rule::Text => self.text(now, copies),
            Rule::Keys(format, keys) => keys.find(&self.edit, *format, bytes, copies),
            Rule::Registry(ports) => registry::find(&self.edit, bytes, ports),
            Rule::Kubeconfig => Ok(copies::original_kubeconfig(bytes, copies)
                .map_or(Recognition::Nothing, |before| ours(self.edit.clone(), Some(before)))),
        };
        let name = self.edit.name();
        match found {
            Ok(Recognition::Unsure(problem)) => Recognition::Unsure(problem.in_file(&name)),
            Ok(recognition) => recognition,
            Err(problem) => Recognition::Blocked(problem.in_file(&name)),
        }
    }

    /// Whether it is about a file that Clearway writes whole.
    pub fn is_generated(&self) -> bool {
        matches!(self.rule, Rule::Generated(_))
    }

    /// Whether it is about Clearway's line in a start-up file.
    pub fn is_line(&self) -> bool {
        matches!(self.edit.action, EditKind::LastLine(_))
    }

    fn generated(&self, bytes: &[u8], marks: &[String]) -> Recognition {
        let text = String::from_utf8_lossy(bytes).into_owned();
        if !marks.iter().any(|mark| text.contains(mark)) {
            return Recognition::Nothing;
        }
        ours(Edit { action: EditKind::Generate { text }, ..self.edit.clone() }, None)
    }

    fn text(&self, now: &Content, copies: &[Vec<u8>]) -> Result<Recognition, Problem> {
        let rest = match self.edit.taken_out_of(now) {
            // A file that cannot be decoded was never written to.
            Err(_) if self.edit.decode(now).is_err() => return Ok(Recognition::Nothing),
            rest => rest?,
        };
        if rest == *now || now.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Recognition::Nothing);
        }
        // A copy also knows whether the last line was ended, and whether there was a file at all.
        let mut copies = copies.iter().cloned().map(Some);
        let has_copy = copies.clone().any(|copy| copy == *now);
        let is_original = |copy: &Content| {
            let [copy_text, rest] = [copy, &rest].map(|one| one.as_deref().unwrap_or_default());
            copy_text.trim_ascii_end() == rest.trim_ascii_end()
                && self.edit.apply(copy).is_ok_and(|again| again == *now)
        };
        let without_copy =
            || if has_copy { rest.clone() } else { rest.clone().or(Some(Vec::new())) };
        Ok(ours(self.edit.clone(), copies.find(is_original).unwrap_or_else(without_copy)))
    }
}

/// The relay's ports that one of Clearway's own scripts or `environment.d` files sets.
pub fn relay_ports_in(generated: &str) -> Vec<u16> {
    // A script also sets the user's own proxy on localhost, but then depends on no process.
    let is_for_the_relay = generated.contains("relay.pid");
    let lines = generated.lines().map(str::trim_start).filter(|line| {
        is_for_the_relay && line.starts_with("_clearway_set https_proxy ")
            || line.starts_with("https_proxy=")
    });
    let port = |line: &str| {
        let (_, rest) = line.split_once("127.0.0.1:")?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    lines.filter_map(port).collect()
}
