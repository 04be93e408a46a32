//! Searches for the fewest edits that put the most clients on one route. Each try is judged by the
//! clients' own rules.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::step::{Step, candidates};
use super::{ClientRoute, WantedRoute, verdict};
use crate::clients::dialect::{Destination, Dialect, NODE_SWITCH, java};
use crate::proxy::vars::Vars;
use crate::redact::mask_java_options;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Suggestion {
    pub route: WantedRoute,
    /// None of them can be left out.
    pub edits: Vec<VariableEdit>,
    /// The clients that no edit brings round without harm to others.
    pub holdouts: Vec<UnfixedClient>,
}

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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct UnfixedClient {
    pub client: Dialect,
    pub reason: String,
}

struct Search<'a> {
    vars: Vars,
    to: &'a Destination,
    route: ClientRoute,
}

pub(super) fn smallest(vars: &Vars, to: &Destination, wanted: WantedRoute) -> Option<Suggestion> {
    let vars = vars.in_order().filter(|(name, _)| is_read(name)).collect();
    let search = Search { vars, to, route: wanted.into() };
    if search.agreeing(&[]).len() == Dialect::ALL.len() {
        return None;
    }
    let steps = search.pruned(search.climb(&candidates(&search.vars, to, wanted)));
    let (after, agreeing) = (search.after(&steps), search.agreeing(&steps));
    let holdouts = Dialect::ALL.into_iter().filter(|client| !agreeing.contains(client));
    let holdouts =
        holdouts.map(|client| UnfixedClient { client, reason: verdict(client, &after, to).reason });
    Some(Suggestion { route: wanted, edits: search.edits(&steps), holdouts: holdouts.collect() })
}

fn is_read(name: &str) -> bool {
    let others = [NODE_SWITCH, "NODE_OPTIONS", "REQUEST_METHOD", "GATEWAY_INTERFACE"];
    name.to_ascii_lowercase().ends_with("_proxy")
        || others.contains(&name)
        || java::OPTIONS.contains(&name)
}

impl Search<'_> {
    fn after(&self, steps: &[Step]) -> Vars {
        let mut vars = self.vars.clone();
        for step in steps {
            step.apply(&mut vars);
        }
        vars
    }

    fn agreeing(&self, steps: &[Step]) -> Vec<Dialect> {
        let vars = self.after(steps);
        let agrees =
            |client: &Dialect| ClientRoute::of(&client.evaluate(&vars, self.to)) == self.route;
        Dialect::ALL.into_iter().filter(agrees).collect()
    }

    /// Takes the step that wins most clients, or the best two where no single one wins any.
    fn climb(&self, candidates: &[Step]) -> Vec<Step> {
        let mut taken = Vec::new();
        loop {
            let now = self.agreeing(&taken).len();
            let with = |more: &[&Step]| taken.iter().chain(more.iter().copied()).cloned().collect();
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

    fn best(&self, tries: impl Iterator<Item = Vec<Step>>, to_beat: usize) -> Option<Vec<Step>> {
        if to_beat == Dialect::ALL.len() {
            return None;
        }
        let scored = tries.map(|steps| (self.agreeing(&steps).len(), steps));
        let better = scored.filter(|(count, _)| *count > to_beat);
        better.min_by_key(|(count, _)| std::cmp::Reverse(*count)).map(|(_, steps)| steps)
    }

    /// Without the steps that later ones have made needless.
    fn pruned(&self, mut steps: Vec<Step>) -> Vec<Step> {
        let reached = self.agreeing(&steps).len();
        for index in (0..steps.len()).rev() {
            let step = steps.remove(index);
            if self.agreeing(&steps).len() < reached {
                steps.insert(index, step);
            }
        }
        steps
    }

    /// One for each variable.
    fn edits(&self, steps: &[Step]) -> Vec<VariableEdit> {
        let (after, agreeing) = (self.after(steps), self.agreeing(steps));
        let (mut vars, mut edits) = (self.vars.clone(), Vec::<VariableEdit>::new());
        for step in steps {
            let (variable, action) = (&step.variable, step.apply(&mut vars));
            if let Some(edit) = edits.iter_mut().find(|edit| edit.variable == *variable) {
                edit.action = format!("{}, and {action}", edit.action);
                continue;
            }
            let others: Vec<_> =
                steps.iter().filter(|one| one.variable != *variable).cloned().collect();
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
