//! What one client does with a URL, with the reason in words.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::clients::dialect::{Destination, Dialect, Evaluation, NODE_SWITCH, java};
use crate::proxy::{BypassList, Vars};
use crate::redact::mask_text;

/// The route that one client takes, and what decided it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ClientVerdict {
    pub client: Dialect,
    pub title: String,
    pub route: ClientRoute,
    /// The variable that decided, if one did.
    pub variable: Option<String>,
    /// The entry of that variable's list that decided, if one did.
    pub entry: Option<String>,
    pub proxy: Option<String>,
    pub reason: String,
}

/// What a client does with a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum ClientRoute {
    Direct,
    Proxy,
    Error,
}

/// The route on which the clients should agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum WantedRoute {
    Direct,
    Proxy,
}

pub fn verdict(client: Dialect, vars: &Vars, to: &Destination) -> ClientVerdict {
    let evaluation = client.evaluate(vars, to);
    let (variable, entry) = match evaluation {
        Evaluation::Unset | Evaluation::NotSwitchedOn | Evaluation::Loopback => (None, None),
        Evaluation::Bypassed(list, entry) | Evaluation::FatalEntry(list, entry) => {
            (Some(list), Some(entry))
        }
        Evaluation::Emptied(variable)
        | Evaluation::OffUnderCgi(variable)
        | Evaluation::RefusedUnderCgi(variable)
        | Evaluation::Dropped(variable, _)
        | Evaluation::Unusable(variable, _)
        | Evaluation::Proxy(variable, _) => (Some(variable), None),
    };
    ClientVerdict {
        client,
        title: client.title().to_owned(),
        route: ClientRoute::of(&evaluation),
        variable: variable.map(|variable| variable.name.to_owned()),
        entry: entry.map(mask_text),
        proxy: match &evaluation {
            Evaluation::Proxy(_, Ok(proxy)) => Some(proxy.to_string()),
            _ => None,
        },
        reason: reason(client, &evaluation, vars, to),
    }
}

fn reason(client: Dialect, evaluation: &Evaluation, vars: &Vars, to: &Destination) -> String {
    use Evaluation::*;
    let shown = |entry: &str| mask_text(entry).replace(char::is_control, " ");
    match *evaluation {
        Unset if client == Dialect::Java => {
            format!("it reads only -D{}.proxyHost, which is not set", to.scheme())
        }
        Unset if vars.proxies().next().is_none() => "no proxy is set".to_owned(),
        Unset => {
            format!("it reads only {}", client.proxy_variables(to.scheme()).join(", "))
        }
        NotSwitchedOn => format!("it ignores the variables without {NODE_SWITCH}=1"),
        Emptied(variable) => {
            format!("{variable} is empty, so it uses no proxy")
        }
        OffUnderCgi(variable) => {
            format!("{variable} is set, so it ignores the proxy variable, as it would under CGI")
        }
        RefusedUnderCgi(variable) => {
            format!("it refuses {variable} while REQUEST_METHOD is set")
        }
        Loopback => "it never proxies loopback".to_owned(),
        Bypassed(variable, "") => {
            format!("a stray comma in {variable} matches any name with a final dot")
        }
        Bypassed(variable, entry) => {
            format!("{variable} has `{}`", shown(entry))
        }
        FatalEntry(variable, entry) => {
            format!("`{}` in {variable} makes it fail every request", shown(entry))
        }
        Dropped(variable, quirk) => {
            format!("it silently drops {variable}: {quirk}")
        }
        Unusable(variable, quirk) => {
            format!("it cannot use {variable}: {quirk}")
        }
        Proxy(variable, ref proxy) => {
            let at =
                proxy.as_ref().map_or("a proxy".to_owned(), |proxy| proxy.endpoint.to_string());
            let miss = why_not_bypassed(client, vars, to).map(|miss| format!("; {miss}"));
            format!("{variable} names {at}{}", miss.unwrap_or_default())
        }
    }
}

/// Why an entry that was intended for the destination does not count for this client.
fn why_not_bypassed(client: Dialect, vars: &Vars, to: &Destination) -> Option<String> {
    let (holder, entry) = intended_entry(vars, to)?;
    let own = client.list_in(vars);
    let own_entry = own.and_then(|own| matching(own.value, to));
    Some(match (own, own_entry) {
        (Some(own), Some(entry)) if client.entry_for(&entry, to).is_some() => {
            format!("it misses `{}` because of the separators in {own}", mask_text(&entry))
        }
        (Some(own), Some(entry)) => {
            format!("it does not match `{}` in {own} to this host", mask_text(&entry))
        }
        (Some(own), None) => {
            format!("it reads {own}, which lacks {holder}'s entry `{}`", mask_text(&entry))
        }
        (None, _) if client == Dialect::Java => {
            format!("it reads -D{}, not {holder}", java::NON_PROXY_HOSTS)
        }
        (None, _) if client.bypass_variables().is_empty() => "it reads no bypass list".to_owned(),
        (None, _) => format!("it does not read {holder}"),
    })
}

impl ClientRoute {
    pub(super) fn of(evaluation: &Evaluation) -> Self {
        match evaluation {
            Evaluation::Proxy(..) => Self::Proxy,
            Evaluation::Unusable(..)
            | Evaluation::RefusedUnderCgi(_)
            | Evaluation::FatalEntry(..) => Self::Error,
            _ => Self::Direct,
        }
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Proxy => "proxy",
            Self::Error => "error",
        }
    }
}

impl From<WantedRoute> for ClientRoute {
    fn from(wanted: WantedRoute) -> Self {
        match wanted {
            WantedRoute::Direct => Self::Direct,
            WantedRoute::Proxy => Self::Proxy,
        }
    }
}

/// The list and entry that the user intended for the destination, whether or not a client matches it.
pub(super) fn intended_entry<'a>(vars: &'a Vars, to: &Destination) -> Option<(&'a str, String)> {
    vars.bypass_lists().find_map(|(name, list)| Some((name, matching(list, to)?)))
}

fn matching(list: &str, to: &Destination) -> Option<String> {
    Some(BypassList::parse(list).matching(&to.endpoint)?.to_string())
}
