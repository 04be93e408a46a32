//! Which of several variables a client uses.

use std::fmt;

use crate::proxy::Vars;

/// An environment variable that is set, perhaps to an empty value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// The name that the client looked for, which differs only if it ignores letter case.
    pub read_as: &'static str,
    pub value: &'a str,
}

/// How a client chooses among variables that are set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lookup {
    /// An empty variable counts as unset.
    SkipsEmpty,
    /// A variable that is set, even to nothing, hides its other letter case.
    OnePerName,
    /// The first that is set, even to nothing, hides all the rest.
    FirstSet,
    /// Python's: the last that ends in `_proxy` as written, else the last with a value in any case.
    AnyCase,
}

impl Lookup {
    /// The variables that are left to choose from, best first.
    pub(super) fn candidates<'a>(
        self,
        vars: &'a Vars,
        names: &[&'static str],
    ) -> Vec<Variable<'a>> {
        let exact = |&name: &&'static str| Variable::of(vars, name);
        let mut found: Vec<_> = match self {
            Self::AnyCase => names.iter().filter_map(|name| in_any_case(vars, name)).collect(),
            _ => names.iter().filter_map(exact).collect(),
        };
        match self {
            Self::SkipsEmpty => found.retain(|variable| !variable.value.is_empty()),
            Self::FirstSet => found.truncate(1),
            Self::OnePerName | Self::AnyCase => {
                found.dedup_by(|next, kept| next.name.eq_ignore_ascii_case(kept.name));
            }
        }
        found
    }
}

fn in_any_case<'a>(vars: &'a Vars, read_as: &'static str) -> Option<Variable<'a>> {
    let spellings = || vars.in_order().rev().filter(|(name, _)| name.eq_ignore_ascii_case(read_as));
    let (name, value) = spellings()
        .find(|(name, _)| name.ends_with("_proxy"))
        .or_else(|| spellings().find(|(_, value)| !value.is_empty()))?;
    Some(Variable { name, read_as, value })
}

impl<'a> Variable<'a> {
    pub(super) fn of(vars: &'a Vars, name: &'static str) -> Option<Self> {
        Some(Self { name, read_as: name, value: vars.raw(name)? })
    }
}

impl fmt::Display for Variable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// The value may hold a password.
impl fmt::Debug for Variable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
