//! Searches for the fewest edits that put the most clients on one route. Each combination is
//! tested against the clients' own rules.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::candidates::{CandidateEdit, candidates};
use super::verdict::{ClientRoute, WantedRoute, verdict};
use crate::clients::dialect::{Destination, Dialect, NODE_SWITCH, java};
use crate::proxy::Vars;
use crate::redact::mask_java_options;

/// The edits that put the most clients on one route.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Suggestion {
    pub route: WantedRoute,
    /// None of them can be left out.
    pub edits: Vec<VariableEdit>,
    /// The clients that no edit can fix without breaking others.
    pub holdouts: Vec<UnfixedClient>,
}

/// A suggested change to one environment variable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct VariableEdit {
    pub variable: String,
    /// What to do to it, such as `add 10.96.0.1`.
    pub action: String,
    /// Its new value with any password masked, or null to unset it.
    pub value: Option<String>,
    /// The clients that need this edit.
    pub clients: Vec<Dialect>,
}

/// A client that stays on another route after the suggested edits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct UnfixedClient {
    pub client: Dialect,
    pub reason: String,
}

struct EditSearch<'a> {
    vars: Vars,
    to: &'a Destination,
    route: ClientRoute,
}

pub(super) fn smallest(vars: &Vars, to: &Destination, wanted: WantedRoute) -> Option<Suggestion> {
    let vars = vars.in_order().filter(|(name, _)| is_read(name)).collect();
    let search = EditSearch { vars, to, route: wanted.into() };
    if search.agreeing(&[]).len() == Dialect::ALL.len() {
        return None;
    }
    let picked = search.pruned(search.greedy(&candidates(&search.vars, to, wanted)));
    let (after, agreeing) = (search.after(&picked), search.agreeing(&picked));
    let unfixed = Dialect::ALL.into_iter().filter(|client| !agreeing.contains(client));
    let unfixed =
        unfixed.map(|client| UnfixedClient { client, reason: verdict(client, &after, to).reason });
    Some(Suggestion { route: wanted, edits: search.edits(&picked), holdouts: unfixed.collect() })
}

fn is_read(name: &str) -> bool {
    let others = [NODE_SWITCH, "NODE_OPTIONS", "REQUEST_METHOD", "GATEWAY_INTERFACE"];
    name.to_ascii_lowercase().ends_with("_proxy")
        || others.contains(&name)
        || java::OPTIONS.contains(&name)
}

impl EditSearch<'_> {
    fn after(&self, picked: &[CandidateEdit]) -> Vars {
        let mut vars = self.vars.clone();
        for candidate in picked {
            candidate.apply(&mut vars);
        }
        vars
    }

    fn agreeing(&self, picked: &[CandidateEdit]) -> Vec<Dialect> {
        let vars = self.after(picked);
        let agrees =
            |client: &Dialect| ClientRoute::of(&client.evaluate(&vars, self.to)) == self.route;
        Dialect::ALL.into_iter().filter(agrees).collect()
    }

    /// Keeps adding the candidate that fixes the most clients, or the best pair if no single one fixes any.
    fn greedy(&self, candidates: &[CandidateEdit]) -> Vec<CandidateEdit> {
        let mut taken = Vec::new();
        loop {
            let now = self.agreeing(&taken).len();
            let with = |more: &[&CandidateEdit]| {
                taken.iter().chain(more.iter().copied()).cloned().collect()
            };
            let singles = candidates.iter().map(|one| with(&[one]));
            let pairs = candidates.iter().enumerate().flat_map(|(index, one)| {
                candidates[index + 1..].iter().map(move |other| with(&[one, other]))
            });
            match self.best(singles, now).or_else(|| self.best(pairs, now)) {
                Some(better) => taken = better,
                None => return taken,
            }
        }
    }

    fn best(
        &self,
        combinations: impl Iterator<Item = Vec<CandidateEdit>>,
        to_beat: usize,
    ) -> Option<Vec<CandidateEdit>> {
        if to_beat == Dialect::ALL.len() {
            return None;
        }
        let scored = combinations.map(|picked| (self.agreeing(&picked).len(), picked));
        let better = scored.filter(|(count, _)| *count > to_beat);
        better.min_by_key(|(count, _)| std::cmp::Reverse(*count)).map(|(_, picked)| picked)
    }

    /// Without the candidates that later ones have made unnecessary.
    fn pruned(&self, mut picked: Vec<CandidateEdit>) -> Vec<CandidateEdit> {
        let reached = self.agreeing(&picked).len();
        for index in (0..picked.len()).rev() {
            let candidate = picked.remove(index);
            if self.agreeing(&picked).len() < reached {
                picked.insert(index, candidate);
            }
        }
        picked
    }

    /// One for each variable.
    fn edits(&self, picked: &[CandidateEdit]) -> Vec<VariableEdit> {
        let (after, agreeing) = (self.after(picked), self.agreeing(picked));
        let (mut vars, mut edits) = (self.vars.clone(), Vec::<VariableEdit>::new());
        for candidate in picked {
            let (variable, action) = (&candidate.variable, candidate.apply(&mut vars));
            if let Some(edit) = edits.iter_mut().find(|edit| edit.variable == *variable) {
                edit.action = format!("{}, and {action}", edit.action);
                continue;
            }
            let others: Vec<_> =
                picked.iter().filter(|one| one.variable != *variable).cloned().collect();
            let without = self.agreeing(&others);
            edits.push(VariableEdit {
                variable: variable.clone(),
                action,
                value: after.raw(variable).map(mask_java_options),
                clients: agreeing.iter().copied().filter(|one| !without.contains(one)).collect(),
            });
        }
        edits
    }
}
