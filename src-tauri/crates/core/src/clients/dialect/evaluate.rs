//! Applies a client's rules to one destination.

use super::address::{self, Handling};
use super::lookup::Variable;
use super::rules::{Cgi, NODE_SWITCH};
use super::{Destination, Dialect, Evaluation, java};
use crate::proxy::Vars;

impl Dialect {
    /// What this client does with a request to `to`.
    pub fn evaluate<'a>(self, vars: &'a Vars, to: &Destination) -> Evaluation<'a> {
        let rules = self.rules();
        if self == Self::Java {
            return java::evaluate(vars, to);
        }
        if rules.needs_node_switch && !has_node_switch(vars) {
            return Evaluation::NotSwitchedOn;
        }
        let bypassed = self.bypassed(vars, to);
        // httpx stops reading at a `*`, before anything can fail.
        let stops_early =
            rules.fatal_entry.is_some() && matches!(bypassed, Some(Evaluation::Bypassed(_, "*")));
        if !stops_early && let Some(failure) = self.failure_at_start(vars) {
            return failure;
        }
        let selected = self.select_proxy(vars, to.is_https);
        match selected {
            Evaluation::Proxy(..) | Evaluation::Unusable(..) | Evaluation::Dropped(..) => {
                let is_exempt = rules.exempts_loopback && to.endpoint.is_loopback();
                if is_exempt { Evaluation::Loopback } else { bypassed.unwrap_or(selected) }
            }
            _ => selected,
        }
    }

    /// The bypass list that this client uses.
    pub fn list_in(self, vars: &Vars) -> Option<Variable<'_>> {
        let list = self.rules().lists.first()?;
        list.lookup.candidates(vars, list.names).into_iter().next()
    }

    fn bypassed<'a>(self, vars: &'a Vars, to: &Destination) -> Option<Evaluation<'a>> {
        self.rules().lists.iter().find_map(|list| {
            let variable = list.lookup.candidates(vars, list.names).into_iter().next()?;
            let entry = Some(variable.value).filter(|value| !value.is_empty());
            Some(Evaluation::Bypassed(variable, (list.matcher)(entry?, to)?))
        })
    }

    fn failure_at_start(self, vars: &Vars) -> Option<Evaluation<'_>> {
        let rules = self.rules();
        if !rules.reads_all_first {
            return None;
        }
        let all = [rules.http, rules.https].map(|names| rules.lookup.candidates(vars, names));
        let mut set = all.into_iter().flatten().filter(|variable| !variable.value.is_empty());
        let unusable = set.find_map(|variable| match address::read(self, variable.value, true) {
            Handling::Fails(quirk) => Some(Evaluation::Unusable(variable, quirk)),
            _ => None,
        });
        unusable.or_else(|| {
            let list = self.list_in(vars)?;
            Some(Evaluation::FatalEntry(list, self.fatal_entry(list.value)?))
        })
    }

    /// What it does for a host that is in no bypass list.
    fn select_proxy(self, vars: &Vars, is_https: bool) -> Evaluation<'_> {
        let rules = self.rules();
        let cgi = rules.cgi.and_then(|(name, effect)| Some((Variable::of(vars, name)?, effect)));
        let names = if is_https { rules.https } else { rules.http };
        let mut first_skipped = None;
        for variable in rules.lookup.candidates(vars, names) {
            let is_upper_case_http = variable.name.eq_ignore_ascii_case("http_proxy")
                && !variable.name.ends_with("_proxy");
            let skipped = match cgi {
                _ if variable.value.is_empty() => Evaluation::Emptied(variable),
                Some((marker, Cgi::RefusesHttp)) if !is_https && !marker.value.is_empty() => {
                    return Evaluation::RefusedUnderCgi(variable);
                }
                Some((marker, Cgi::UsesNoProxy)) => return Evaluation::OffUnderCgi(marker),
                Some((marker, Cgi::SkipsUpperCaseHttp)) if is_upper_case_http => {
                    Evaluation::OffUnderCgi(marker)
                }
                _ => match address::read(self, variable.value, is_https) {
                    Handling::Uses(proxy) => return Evaluation::Proxy(variable, proxy),
                    Handling::Fails(quirk) => return Evaluation::Unusable(variable, quirk),
                    Handling::Drops(quirk) if rules.tries_the_next => {
                        Evaluation::Dropped(variable, quirk)
                    }
                    Handling::Drops(quirk) => return Evaluation::Dropped(variable, quirk),
                },
            };
            first_skipped.get_or_insert(skipped);
        }
        first_skipped.unwrap_or(Evaluation::Unset)
    }
}

fn has_node_switch(vars: &Vars) -> bool {
    let mut options = vars.get("NODE_OPTIONS").unwrap_or_default().split_whitespace();
    vars.get(NODE_SWITCH) == Some("1") || options.any(|option| option == "--use-env-proxy")
}
