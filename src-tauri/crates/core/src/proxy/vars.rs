//! A process's environment variables.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

pub const HTTP_PROXY: [&str; 2] = ["http_proxy", "HTTP_PROXY"];
pub const HTTPS_PROXY: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
pub const ALL_PROXY: [&str; 2] = ["all_proxy", "ALL_PROXY"];
pub const NO_PROXY: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// A set of environment variables. Values may be secret, so `Debug` shows only the names.
#[derive(Clone, Default, Eq)]
pub struct Vars {
    all: BTreeMap<String, String>,
    /// The names as they were first set. Only Python tells two orders apart.
    order: Vec<String>,
    /// Then every name is kept in upper case.
    ignores_case: bool,
}

impl Vars {
    /// As Windows has them, where `no_proxy` and `NO_PROXY` are one variable.
    pub fn ignoring_case(self) -> Self {
        let mut vars = Self { ignores_case: true, ..Self::default() };
        self.in_order().for_each(|(name, value)| vars.set(name, value));
        vars
    }

    /// The value, counting an empty one as unset, as most clients do.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    pub fn raw(&self, name: &str) -> Option<&str> {
        self.all.get(&*self.stored_name(name)).map(String::as_str)
    }

    /// The first of `names` that has a value, with that value.
    pub fn first<'n>(&self, names: &[&'n str]) -> Option<(&'n str, &str)> {
        names.iter().find_map(|&name| Some((name, self.get(name)?)))
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        let name = self.stored_name(&name.into()).into_owned();
        if self.all.insert(name.clone(), value.into()).is_none() {
            self.order.push(name);
        }
    }

    pub fn unset(&mut self, name: &str) {
        let name = self.stored_name(name);
        self.all.remove(&*name);
        self.order.retain(|other| *other != name);
    }

    /// In the order that the process has them, whereas [`Self::iter`] sorts by name.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.order.iter().filter_map(|name| Some((name.as_str(), self.raw(name)?)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Every variable that names a proxy, in any letter case: `https_proxY` was meant as one too.
    pub fn proxies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.named_like(&[HTTPS_PROXY[0], HTTP_PROXY[0], ALL_PROXY[0]])
    }

    /// Every variable that holds a bypass list, in any letter case.
    pub fn bypass_lists(&self) -> impl Iterator<Item = (&str, &str)> {
        self.named_like(&[NO_PROXY[0]])
    }

    /// The same variables with no proxy and no bypass list.
    pub fn without_proxies(&self) -> Self {
        let mut rest = self.clone();
        self.proxies().chain(self.bypass_lists()).for_each(|(name, _)| rest.unset(name));
        rest
    }

    fn stored_name<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.ignores_case { name.to_uppercase().into() } else { name.into() }
    }

    fn named_like(&self, names: &'static [&'static str]) -> impl Iterator<Item = (&str, &str)> {
        names.iter().flat_map(|wanted| {
            self.iter()
                .filter(move |(name, value)| name.eq_ignore_ascii_case(wanted) && !value.is_empty())
        })
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Vars {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut vars = Self::default();
        pairs.into_iter().for_each(|(name, value)| vars.set(name, value));
        vars
    }
}

impl PartialEq for Vars {
    fn eq(&self, other: &Self) -> bool {
        self.all == other.all
    }
}

impl fmt::Debug for Vars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.all.keys()).finish()
    }
}
