//! Applies a client's rules to one destination.

use super::address::{self, Reading, UrlQuirk};
use super::lookup::Variable;
use super::rules::{Cgi, NODE_SWITCH};
use super::{Destination, Dialect, java};
use crate::proxy::url::{ProxyUrl, ProxyUrlError};
use crate::proxy::vars::Vars;

/// What a client does, and what decided it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evaluation<'a> {
    /// Direct: no variable that it reads names a proxy.
    Unset,
    /// Direct: it reads the variables only when told to.
    NotSwitchedOn,
    /// Direct: this variable is empty, which it does not take for unset.
    Emptied(Variable<'a>),
    /// Direct: this variable tells it that it runs under CGI.
    OffUnderCgi(Variable<'a>),
    /// Direct, by its own rule.
    Loopback,
    /// Direct, by this entry of that list.
    Bypassed(Variable<'a>, &'a str),
    /// Direct: it silently drops the value.
    Dropped(Variable<'a>, UrlQuirk),
    /// With an error in place of the address where the client dials one that Clearway cannot.
    Proxy(Variable<'a>, Result<ProxyUrl, ProxyUrlError>),
    /// It fails over the value.
    Unusable(Variable<'a>, UrlQuirk),
    /// It fails, since this proxy variable may have come from a request's header.
    RefusedUnderCgi(Variable<'a>),
    /// It fails over this entry of that list.
    FatalEntry(Variable<'a>, &'a str),
}

impl Dialect {
    pub fn evaluate<'a>(self, vars: &'a Vars, to: &Destination) -> Evaluation<'a> {
        let rules = self.rules();
        if self == Self::Java {
            return java::rule(vars, to);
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
        match self.chosen(vars, to.is_https) {
            chosen @ (Evaluation::Proxy(..)
            | Evaluation::Unusable(..)
            | Evaluation::Dropped(..)) => {
                let is_spared = rules.spares_loopback && to.endpoint.is_loopback();
                if is_spared { Evaluation::Loopback } else { bypassed.unwrap_or(chosen) }
            }
            chosen => chosen,
        }
    }

    /// The bypass list that this client goes by.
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
            Reading::Fails(oddity) => Some(Evaluation::Unusable(variable, oddity)),
            _ => None,
        });
        unusable.or_else(|| {
            let list = self.list_in(vars)?;
            Some(Evaluation::FatalEntry(list, self.fatal_entry(list.value)?))
        })
    }

    /// The ruling for a host that nothing bypasses.
    fn chosen(self, vars: &Vars, is_https: bool) -> Evaluation<'_> {
        let rules = self.rules();
        let cgi = rules.cgi.and_then(|(name, effect)| Some((Variable::of(vars, name)?, effect)));
        let names = if is_https { rules.https } else { rules.http };
        let mut passed_over = None;
        for variable in rules.lookup.candidates(vars, names) {
            let is_upper_case_http = variable.name.eq_ignore_ascii_case("http_proxy")
                && !variable.name.ends_with("_proxy");
            let ruling = match cgi {
                _ if variable.value.is_empty() => Evaluation::Emptied(variable),
                Some((sign, Cgi::RefusesHttp)) if !is_https && !sign.value.is_empty() => {
                    return Evaluation::RefusedUnderCgi(variable);
                }
                Some((sign, Cgi::UsesNoProxy)) => return Evaluation::OffUnderCgi(sign),
                Some((sign, Cgi::SkipsUpperCaseHttp)) if is_upper_case_http => {
                    Evaluation::OffUnderCgi(sign)
                }
                _ => match address::read(self, variable.value, is_https) {
                    Reading::Uses(proxy) => return Evaluation::Proxy(variable, proxy),
                    Reading::Fails(oddity) => return Evaluation::Unusable(variable, oddity),
                    Reading::Drops(oddity) if rules.tries_the_next => {
                        Evaluation::Dropped(variable, oddity)
                    }
                    Reading::Drops(oddity) => return Evaluation::Dropped(variable, oddity),
                },
            };
            passed_over.get_or_insert(ruling);
        }
        passed_over.unwrap_or(Evaluation::Unset)
    }
}

fn has_node_switch(vars: &Vars) -> bool {
    let mut options = vars.get("NODE_OPTIONS").unwrap_or_default().split_whitespace();
    vars.get(NODE_SWITCH) == Some("1") || options.any(|option| option == "--use-env-proxy")
}
