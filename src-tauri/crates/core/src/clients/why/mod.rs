//! What each client does with one URL, and how to make them agree.

mod agree;
mod step;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::agree::{Suggestion, UnfixedClient, VariableEdit};
use crate::clients::dialect::{Destination, Dialect, Evaluation, NODE_SWITCH, Variable, java};
use crate::proxy::bypass::BypassList;
use crate::proxy::vars::Vars;
use crate::redact::mask_text;
use crate::settings::{WebUrlError, web_url};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Why {
    pub url: String,
    /// How the clients split, in a sentence.
    pub summary: String,
    pub clients: Vec<ClientVerdict>,
    /// Null when they all take the wanted route already.
    pub change: Option<Suggestion>,
}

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

/// Unless told what is `wanted`, it goes by what the variables seem to mean.
pub fn why(vars: &Vars, url: &str, wanted: Option<WantedRoute>) -> Result<Why, WebUrlError> {
    let parsed = web_url(url)?;
    let to = Destination::as_typed(&parsed, url.trim());
    let clients: Vec<_> =
        Dialect::ALL.into_iter().map(|client| verdict(client, vars, &to)).collect();
    let wanted = wanted.unwrap_or_else(|| meant(vars, &to, &clients));
    Ok(Why {
        url: mask_text(parsed.as_str()),
        summary: summary(&clients),
        change: agree::smallest(vars, &to, wanted),
        clients,
    })
}

fn meant(vars: &Vars, to: &Destination, clients: &[ClientVerdict]) -> WantedRoute {
    let is_bypassed = |one: &ClientVerdict| one.route == ClientRoute::Direct && one.entry.is_some();
    let is_listed = meant_entry(vars, to).is_some() || clients.iter().any(is_bypassed);
    let has_proxy = clients.iter().any(|one| one.route == ClientRoute::Proxy)
        || clients.iter().any(|one| one.route == ClientRoute::Error)
            && vars.proxies().next().is_some();
    if is_listed || to.endpoint.is_loopback() || !has_proxy {
        WantedRoute::Direct
    } else {
        WantedRoute::Proxy
    }
}

/// The list and entry that a person would take to cover the destination.
fn meant_entry<'a>(vars: &'a Vars, to: &Destination) -> Option<(&'a str, String)> {
    vars.bypass_lists().find_map(|(name, list)| {
        Some((name, BypassList::parse(list).matching(&to.endpoint)?.to_string()))
    })
}

fn summary(clients: &[ClientVerdict]) -> String {
    let count = |route| clients.iter().filter(|one| one.route == route).count();
    let parts = [
        (count(ClientRoute::Direct), "goes direct", "go direct"),
        (count(ClientRoute::Proxy), "uses a proxy", "use a proxy"),
        (count(ClientRoute::Error), "fails", "fail"),
    ];
    let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
    let parts: Vec<_> =
        parts.map(|(count, one, many)| (count, if count == 1 { one } else { many })).collect();
    match parts[..] {
        [(count, verb)] => format!("All {count} clients {verb}."),
        _ => {
            let parts: Vec<_> =
                parts.iter().map(|(count, verb)| format!("{count} {verb}")).collect();
            format!("The clients disagree: {}.", parts.join(", "))
        }
    }
}

pub fn verdict(client: Dialect, vars: &Vars, to: &Destination) -> ClientVerdict {
    let ruling = client.evaluate(vars, to);
    let (variable, entry) = match ruling {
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
        route: ClientRoute::of(&ruling),
        variable: variable.map(|variable| variable.name.to_owned()),
        entry: entry.map(mask_text),
        proxy: match &ruling {
            Evaluation::Proxy(_, Ok(proxy)) => Some(proxy.to_string()),
            _ => None,
        },
        reason: reason(client, &ruling, vars, to),
    }
}

fn reason(client: Dialect, ruling: &Evaluation, vars: &Vars, to: &Destination) -> String {
    let shown = |entry: &str| mask_text(entry).replace(char::is_control, " ");
    match *ruling {
        Evaluation::Unset if client == Dialect::Java => {
            format!("it reads only -D{}.proxyHost, which is not set", to.scheme())
        }
        Evaluation::Unset if vars.proxies().next().is_none() => "no proxy is set".to_owned(),
        Evaluation::Unset => {
            format!("it reads only {}", client.proxy_variables(to.scheme()).join(", "))
        }
        Evaluation::NotSwitchedOn => format!("it ignores the variables without {NODE_SWITCH}=1"),
        Evaluation::Emptied(Variable { name, .. }) => {
            format!("{name} is empty, which it takes for no proxy")
        }
        Evaluation::OffUnderCgi(Variable { name, .. }) => {
            format!("{name} is set, so it distrusts the proxy variable")
        }
        Evaluation::RefusedUnderCgi(Variable { name, .. }) => {
            format!("it refuses {name} while REQUEST_METHOD is set")
        }
        Evaluation::Loopback => "it never proxies loopback".to_owned(),
        Evaluation::Bypassed(Variable { name, .. }, "") => {
            format!("a stray comma in {name} matches any name with a final dot")
        }
        Evaluation::Bypassed(Variable { name, .. }, entry) => {
            format!("{name} has `{}`", shown(entry))
        }
        Evaluation::FatalEntry(Variable { name, .. }, entry) => {
            format!("`{}` in {name} makes it fail every request", shown(entry))
        }
        Evaluation::Dropped(Variable { name, .. }, oddity) => {
            format!("it silently drops {name}: {oddity}")
        }
        Evaluation::Unusable(Variable { name, .. }, oddity) => {
            format!("it cannot use {name}: {oddity}")
        }
        Evaluation::Proxy(Variable { name, .. }, ref proxy) => {
            let at =
                proxy.as_ref().map_or("a proxy".to_owned(), |proxy| proxy.endpoint.to_string());
            let miss = near_miss(client, vars, to).map(|miss| format!("; {miss}"));
            format!("{name} names {at}{}", miss.unwrap_or_default())
        }
    }
}

/// Why an entry that was meant for the destination does not count for this client.
fn near_miss(client: Dialect, vars: &Vars, to: &Destination) -> Option<String> {
    let (holder, entry) = meant_entry(vars, to)?;
    let own = client.list_in(vars);
    let own_entry =
        own.and_then(|own| Some(BypassList::parse(own.value).matching(&to.endpoint)?.to_string()));
    Some(match (own, own_entry) {
        (Some(own), Some(entry)) if client.entry_for(&entry, to).is_some() => {
            format!("it does not split {} around `{}`", own.name, mask_text(&entry))
        }
        (Some(own), Some(entry)) => {
            format!("it does not take `{}` in {} for this host", mask_text(&entry), own.name)
        }
        (Some(own), None) => {
            format!("it reads {}, which lacks the `{}` of {holder}", own.name, mask_text(&entry))
        }
        (None, _) if client == Dialect::Java => {
            format!("it reads -D{}, not {holder}", java::NON_PROXY_HOSTS)
        }
        (None, _) if client.bypass_variables().is_empty() => "it reads no bypass list".to_owned(),
        (None, _) => format!("it does not read {holder}"),
    })
}

impl ClientRoute {
    fn of(ruling: &Evaluation) -> Self {
        match ruling {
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
